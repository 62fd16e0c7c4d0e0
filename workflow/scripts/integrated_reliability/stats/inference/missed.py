"""The stimuli on which a model errs in every repeat, and with every seed."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from integrated_reliability.stats.inference.verdicts import discoveries
from integrated_reliability.stats.reliability.uncertainty import LEVEL
from integrated_reliability.stats.rows import RowArrays


@dataclass(frozen=True)
class Misses(RowArrays):
    """Each (stimuli,), in standard deviations of the observed response.

    Attributes:
        reliable: whether the error holds across repeats, at a false discovery rate of 5%.
        half_width: of the error's interval, which allows for that selection and for drift.
    """

    observed: np.ndarray
    predicted: np.ndarray
    half_width: np.ndarray
    reliable: np.ndarray


@np.errstate(divide="ignore", invalid="ignore")
def misses(trials: np.ndarray, seeds: np.ndarray, shared_noise: float) -> Misses:
    """Compare a response with its predictions, after undoing the shrinkage of the fit.

    Args:
        trials: (repeats, stimuli), NaN where missing. Every stimulus has at least one.
        seeds: (seeds, stimuli) held-out predictions in any unit.
        shared_noise: the share of the repeats' agreement that may be drift.
    """
    counts = np.isfinite(trials).sum(axis=0)
    observed = np.nansum(trials, axis=0) / counts
    scatter, freedom = np.nansum(np.square(trials - observed), axis=0), counts - 1
    observed -= observed.mean()
    mean = seeds.mean(axis=0) - seeds.mean()
    slope = max(mean @ observed / max(mean @ mean, 1e-30), 0)
    # A few repeats may agree by luck, and strong responses are often noisier. So take the largest
    # of a stimulus's own noise, the usual one, and a line's at the observed and predicted levels.
    own, levels = scatter / freedom, np.array([observed, slope * mean])
    rise, usual = np.polyfit(observed, np.nan_to_num(own), 1, w=np.sqrt(freedom))
    noise = np.fmax(own, usual + (rise * levels).max(axis=0, initial=0)) / counts
    drift, variance = shared_noise * max(observed.var() - noise.mean(), 0), noise
    if len(seeds) > 1:
        variance = noise + slope**2 * seeds.var(axis=0, ddof=1) / len(seeds)
    sizes = np.abs(observed - slope * mean) / np.sqrt(variance)
    reliable = discoveries(2 * special.stdtr(freedom.sum(), -sizes), sizes > 0, 1 - LEVEL)
    # Intervals of the chosen few must be wider, by the same share as their threshold.
    tail = (1 - LEVEL) / 2 * max(reliable.sum(), 1) / len(sizes)
    quantile = -special.stdtrit(freedom.sum(), tail)
    half, unit = quantile * np.sqrt(variance + drift), observed.std()
    return Misses(observed / unit, slope * mean / unit, half / unit, reliable)
