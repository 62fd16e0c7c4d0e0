"""A time-resolved experiment with known truth."""

from dataclasses import replace

import numpy as np

from integrated_reliability.simulation.experiment import Experiment, Recording, simulate_experiment


def bump(times: np.ndarray, onset: float, peak: float) -> np.ndarray:
    """Give an amplitude that is 0 until `onset`, rises to 1 at `peak`, and then falls slowly."""
    late = np.maximum(times - onset, 0) / (peak - onset)
    return late**2 * np.exp(2 * (1 - late))


def in_time(
    signal: np.ndarray, amplitude: np.ndarray, memory: float, rng: np.random.Generator
) -> np.ndarray:
    """Give (trials, channels, time): a (trials, channels) signal that comes and goes, and noise.

    The noise has a variance of 1, of which half is common to all channels, as in EEG. `memory` is
    its correlation between neighbouring samples.
    """
    values, noise = np.empty((len(amplitude), *signal.shape), np.float32), np.zeros(signal.shape)
    for sample, size in enumerate(amplitude):
        own = rng.standard_normal((len(signal), signal.shape[1] + 1), np.float32)
        fresh = (own[:, 1:] + own[:, :1]) / np.sqrt(2)
        noise = memory * noise + np.sqrt(1 - memory**2) * fresh if sample else fresh
        values[sample] = size * signal + noise
    return values.transpose(1, 2, 0)


def simulate_time_course(
    design: Experiment, amplitude: np.ndarray, memory: float, seed: int, subjects: int = 1
) -> Recording:
    """Draw an experiment `in_time`. The design's `r_yy` holds where the (time,) amplitude is 1."""
    made = simulate_experiment(replace(design, r_yy=1), seed, subjects)
    rng, size = np.random.default_rng([seed, 1]), np.sqrt(design.r_yy / (1 - design.r_yy))
    responses = [in_time(signal, size * amplitude, memory, rng) for signal in made.responses]
    return replace(made, responses=responses)
