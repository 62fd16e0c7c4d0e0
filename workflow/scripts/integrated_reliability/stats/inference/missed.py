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
def misses(trials: np.ndarray, seeds: np.ndarray, doubt: float, drift: float = 0) -> Misses:
    """Compare a response with its predictions, after undoing the shrinkage of the fit.

    Args:
        trials: (repeats, stimuli), NaN where missing. Every stimulus has at least one.
        seeds: (seeds, stimuli) held-out predictions in any unit.
        doubt: the share of the repeats' agreement that may be drift.
        drift: the share that is known to be.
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
    agreement = max(observed.var() - noise.mean(), 0)
    variance = noise + drift * agreement
    if len(seeds) > 1:
        variance += slope**2 * seeds.var(axis=0, ddof=1) / len(seeds)
    errors = np.sqrt([variance, variance + doubt * agreement])
    reliable, beyond_doubt = (
        discoveries(2 * special.stdtr(freedom.sum(), -sizes), sizes > 0, 1 - LEVEL)
        for sizes in np.abs(observed - slope * mean) / errors
    )
    # Intervals of the chosen few must be wider, by the same share as their threshold.
    tail = (1 - LEVEL) / 2 * max(beyond_doubt.sum(), 1) / len(observed)
    half, unit = -special.stdtrit(freedom.sum(), tail) * errors[1], observed.std()
    return Misses(observed / unit, slope * mean / unit, half / unit, reliable)
