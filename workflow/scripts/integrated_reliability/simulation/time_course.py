"""A time-resolved experiment with known truth."""

from dataclasses import replace

import numpy as np

from integrated_reliability.simulation.experiment import Experiment, Recording, simulate_experiment


def bump(times: np.ndarray, onset: float, peak: float) -> np.ndarray:
    """Give an amplitude that is 0 until `onset`, rises to 1 at `peak`, and then falls slowly."""
    late = np.maximum(times - onset, 0) / (peak - onset)
    return late**2 * np.exp(2 * (1 - late))


def simulate_time_course(
    design: Experiment, amplitude: np.ndarray, memory: float, seed: int, subjects: int = 1
) -> Recording:
    """Draw responses as (trials, channels, time).

    Args:
        design: its `r_yy` holds where the amplitude is 1.
        amplitude: (time,) that of the signal.
        memory: the correlation of the noise between neighbouring samples. Half of its variance is
            common to all channels, as in EEG.
        seed: of the draws.
        subjects: each has its own readout and noise.
    """
    made = simulate_experiment(replace(design, r_yy=1), seed, subjects)
    rng, responses = np.random.default_rng([seed, 1]), []
    for signal in made.responses:
        values = np.empty((len(amplitude), *signal.shape), np.float32)
        noise = np.zeros(signal.shape)
        for sample, size in enumerate(amplitude):
            own = rng.standard_normal((len(signal), design.channels + 1), np.float32)
            fresh = (own[:, 1:] + own[:, :1]) / np.sqrt(2)
            noise = memory * noise + np.sqrt(1 - memory**2) * fresh if sample else fresh
            values[sample] = size * np.sqrt(design.r_yy / (1 - design.r_yy)) * signal + noise
        responses.append(values.transpose(1, 2, 0))
    return replace(made, responses=responses)
