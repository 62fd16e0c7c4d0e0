"""The estimator for arrays that are already aligned."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from integrated_reliability.common.analysis_settings import VerdictSettings
from integrated_reliability.errors import InputError
from integrated_reliability.stats.inference.verdicts import NOTHING_FITTED
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI, Stimuli
from integrated_reliability.stats.reliability.statistics import Aligned, correlate_dimensions
from integrated_reliability.tables.verdicts import reliability_rows


def as_floats(values: ArrayLike, name: str, axes: Sequence[str] | None) -> np.ndarray:
    """Check an array of numbers with these axes, or any; masked values become NaN."""
    try:
        masked: np.ma.MaskedArray = np.ma.asanyarray(values)
    except ValueError as error:
        raise InputError(f"{name} is ragged. Pad what is missing with NaN.") from error
    if masked.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {masked.dtype} values. Pass real numbers.")
    if axes is not None and (masked.ndim != len(axes) or masked.size == 0):
        raise InputError(f"{name} has shape {masked.shape}. Pass ({', '.join(axes)}).")
    precision = np.float32 if masked.dtype == np.float32 else np.float64
    array = np.asarray(np.ma.filled(masked.astype(precision, copy=False), np.nan))
    if (
        array.size
        and np.isinf([np.fmin.reduce(array, axis=None), np.fmax.reduce(array, axis=None)]).any()
    ):
        raise InputError(f"{name} holds infinite values. Use NaN for what is missing.")
    return array


def estimate(
    models: ArrayLike,
    brains: ArrayLike,
    *,
    replicates: Literal["trials", "subjects"] = "trials",
    groups: Sequence[object] | None = None,
    margin: float = 0.9,
    false_discovery_rate: float = 0.05,
) -> pd.DataFrame:
    """Estimate reliabilities, similarity and verdicts for each dimension.

    The verdicts take the arrays as they are, with a control of 1. If the models were fitted to the
    brain, fitting error would pass for mismatch: use `analyse`, which removes it.

    Args:
        models: (seeds, stimuli, dimensions).
        brains: (trials or subjects, stimuli, dimensions). NaN marks a missing trial.
        replicates: with `subjects`, intervals also allow for subjects who differ in quality.
        groups: (stimuli,) labels of stimuli that were sampled together, such as views of an object.
        margin: the share of the ceiling that counts as reaching it.
        false_discovery_rate: across dimensions, for each kind of verdict.

    Returns:
        A row for each dimension, in order.
    """
    axes = ("instances", "stimuli", "dimensions")
    aligned = Aligned(as_floats(models, "models", axes), as_floats(brains, "brains", axes))
    _, length, dimensions = aligned.models.shape
    if aligned.brains.shape[1:] != (length, dimensions):
        raise InputError(
            f"models have {length} stimuli and {dimensions} dimensions, but brains have "
            f"{aligned.brains.shape[1]} and {aligned.brains.shape[2]}. Align them first."
        )
    if length < FEWEST_STIMULI:
        raise InputError(f"{length} stimuli are too few; pass at least {FEWEST_STIMULI}.")
    clusters = tuple(map(str, range(length) if groups is None else groups))
    if len(clusters) != length:
        raise InputError(f"groups has {len(clusters)} labels for {length} stimuli. Give one each.")
    if replicates not in ("trials", "subjects"):
        raise InputError(f"replicates is {replicates!r}. Pass 'trials' or 'subjects'.")
    if not (0 < margin <= 1 and 0 < false_discovery_rate < 1):
        raise InputError("margin and false_discovery_rate are shares. Pass values between 0 and 1.")
    statistics = correlate_dimensions(
        [aligned], Stimuli((length,), clusters), {}, subjects=replicates == "subjects"
    )
    labels = pd.DataFrame(vars(statistics.counts) | vars(statistics.order)).assign(
        control=1.0, control_error=0.0, features="as aligned"
    )
    settings = VerdictSettings(margin, false_discovery_rate)
    rows = reliability_rows(statistics.estimates, labels, NOTHING_FITTED, settings)
    return rows.drop(
        columns=["features", "drift", *rows.filter(regex="asymptote|exponent|to_settle")]
    )
