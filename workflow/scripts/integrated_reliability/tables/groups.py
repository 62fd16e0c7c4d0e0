"""What holds for the subjects at hand, and what for new subjects.

A group's row takes its subjects as fixed, and their images and noise as sampled. How much more the
subjects differ than that explains is kept apart, as each score's `_excess` variance. It widens only
the interval for new subjects.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from integrated_reliability.analysis.scored import ALL_SUBJECTS, Pools
from integrated_reliability.control import powers
from integrated_reliability.reliability.correlations import Influence
from integrated_reliability.reliability.uncertainty import LEVEL
from integrated_reliability.tables.differences import (
    BRAIN_CORRECTED,
    SCORES,
    as_scores,
    instance_error,
)
from integrated_reliability.tables.verdicts import (
    MISMATCH,
    NETWORK_MISMATCH,
    RELIABILITY_LIMITED,
    UNDETERMINED,
)

# With fewer, how subjects differ rests on two degrees of freedom or less.
FEWEST_SUBJECTS = 4
_COUNTS = ["n_subjects", "n_mismatch", "n_reliability_limited"]
GROUP_COLUMNS = [*_COUNTS, *(f"new_subjects_{end}" for end in ("score", "low", "high", "verdict"))]
# A verdict rests on the first of these that a row has.
_JUDGED = ("asymptote", "brain_asymptote", "corrected", "brain_corrected")
EXCESS_COLUMNS = [f"{name}_excess" for name in _JUDGED]


def _excess(row: Influence) -> dict[str, np.ndarray]:
    """Give the variance that the `subjects` of some rows add to each corrected score."""
    excess = np.square(instance_error(as_scores(row).subjects).standard)
    return {f"{name}_excess": excess[:, SCORES.index(name)] for name in _JUDGED[2:]}


def _subject_cells(rows: Influence) -> np.ndarray:
    """Turn a row for each subject into one row's influences, with the subjects as instances."""
    count, _, clusters = rows.stimuli.shape
    cells = rows.stimuli + rows.values[..., None] / clusters
    cells = np.nan_to_num(cells - cells.mean(axis=0)) / np.sqrt(count * (count - 1))
    return cells.transpose(1, 0, 2)[None]


@np.errstate(divide="ignore", invalid="ignore")
def _error_correlations(rows: Influence) -> np.ndarray:
    """Give (subjects, subjects) correlations of the sampling errors of their asymptotes.

    They are those of the brain-corrected score, whose square is the same ratio with held-out
    residuals. Subjects share images but not noise. A correlation that is unknown counts as 1.
    """
    influence = as_scores(rows).stimuli[:, BRAIN_CORRECTED].astype(float)
    influence /= np.linalg.norm(influence, axis=1, keepdims=True)
    return np.clip(np.nan_to_num(influence @ influence.T, nan=1), 0, 1)


@np.errstate(divide="ignore", invalid="ignore")
def _group_powers(rows: Influence, labels: pd.DataFrame) -> dict[str, float]:
    """Give the variances of the subjects' mean powers, and the excess of their squared asymptotes.

    Doubts about the method, and the choice of seeds, are common to all subjects. The rest averages
    out as far as their errors are uncorrelated.
    """
    if "signal" not in labels:
        return {}
    own = {name: labels[name].to_numpy(float) for name in powers.COLUMNS}
    count, signal, correlations = len(labels), own["signal"], _error_correlations(rows)
    of_signal = own["signal_variance"] - own["signal_common"]
    found, shares_kept = {}, []
    for name, part in powers.PARTS.items():
        share = own[part].mean() / signal.mean()
        of_part = own[f"{part}_variance"] - own[f"{part}_common"]
        covariance = own[f"{part}_covariance"]
        errors = np.sqrt(np.maximum(of_part - 2 * share * covariance + share**2 * of_signal, 0))
        kept = errors @ correlations @ errors / count / (errors @ errors)
        by_chance = (1 - kept) * np.mean(errors**2) / (count - 1)
        between = np.var(own[part] - share * signal, ddof=1) / count
        found[f"{name}_excess"] = np.maximum(between - by_chance, 0) / signal.mean() ** 2
        shares_kept.append(kept)
    # One factor for all, or the variances and covariances would no longer fit together.
    kept = np.nan_to_num(np.fmax(*shares_kept), nan=1)
    for part in ("signal", *powers.PARTS.values()):
        common = own[f"{part}_common"].mean()
        found[f"{part}_variance"] = common + kept * (own[f"{part}_variance"].mean() - common)
    return found | {
        f"{part}_covariance": kept * own[f"{part}_covariance"].mean()
        for part in powers.PARTS.values()
    }


def group_labels(mean: Influence, rows: Influence, labels: pd.DataFrame) -> dict[str, float]:
    """Describe the `mean` of subjects, for each of whom `rows` and `labels` have a row."""
    excess = _excess(replace(mean, subjects=_subject_cells(rows)))
    found = {name: float(variance[0]) for name, variance in excess.items()}
    return found | _group_powers(rows, labels) | {"n_subjects": len(labels)}


def subjects_at_hand(pools: Pools) -> Pools:
    """Take subjects who are the replicates as fixed, and note by how much they differ."""
    if pools.key.replicates != "subjects":
        return pools
    fixed = replace(pools.influence, subjects=pools.influence.subjects[:, :, :0].copy())
    return replace(pools, rows=pools.rows.assign(**_excess(pools.influence)), influence=fixed)


def _own_verdicts(pooled: pd.DataFrame) -> pd.DataFrame:
    """Count, for each row, the verdicts in the same row of single subjects."""
    same = ["region", "population", "layer", "basis", "ranks"]
    own = pooled[(pooled["subject"] != ALL_SUBJECTS) & (pooled["n_dimensions"] > 0)]
    counted = own[same].assign(
        n_subjects=1,
        n_mismatch=own["verdict"].isin([MISMATCH, NETWORK_MISMATCH]),
        n_reliability_limited=own["verdict"] == RELIABILITY_LIMITED,
    )
    counts = pooled[same].join(counted.groupby(same).sum(), on=same)[_COUNTS]
    return counts.astype(float).where(pooled["subject"] == ALL_SUBJECTS)


def _for_new_subjects(pooled: pd.DataFrame, margin: float) -> pd.DataFrame:
    """Widen the interval of the score that each verdict rests on."""
    which = pooled[list(_JUDGED)].notna().to_numpy().argmax(axis=1)
    names = np.array(_JUDGED, object)[which]
    value, low, high, excess = (
        np.choose(which, [pooled[name + end].to_numpy(float) for name in _JUDGED])
        for end in ("", "_low", "_high", "_excess")
    )
    # An asymptote's errors are even on the scale of its square.
    squared = np.isin(names, list(powers.PARTS))
    value, low, high = (np.where(squared, x * np.abs(x), x) for x in (value, low, high))
    count = np.where(pooled["replicates"] == "subjects", pooled["n_brains"], pooled["n_subjects"])
    count = count.astype(float)
    half = special.stdtrit(count - 1, (1 + LEVEL) / 2) * np.sqrt(excess)
    low, high = value - np.hypot(value - low, half), value + np.hypot(high - value, half)
    low, high = (np.where(squared, powers.signed_root(x), x) for x in (low, high))
    verdict = pooled["verdict"].where((high < margin) | (low > margin), UNDETERMINED)
    columns = dict(zip(GROUP_COLUMNS[3:], (names, low, high, verdict), strict=True))
    enough = pd.Series((count >= FEWEST_SUBJECTS) & np.isfinite(value + excess), pooled.index)
    table = pd.DataFrame(columns, pooled.index).where(enough)
    return table.fillna({"new_subjects_score": "", "new_subjects_verdict": ""})


def with_group_columns(pooled: pd.DataFrame, margin: float) -> pd.DataFrame:
    """Put GROUP_COLUMNS in place of a pooled table's EXCESS_COLUMNS."""
    pooled = pooled.join(_own_verdicts(pooled))
    decided = pooled["n_subjects"].notna() & (pooled["verdict"] != UNDETERMINED)
    agreeing = pooled["n_reliability_limited"].where(
        pooled["verdict"] == RELIABILITY_LIMITED, pooled["n_mismatch"]
    )
    pooled.loc[decided, "reason"] = [
        f"{reason}; {count:.0f} of {subjects:.0f} subjects have this verdict on their own"
        for reason, count, subjects in zip(
            pooled["reason"][decided], agreeing[decided], pooled["n_subjects"][decided], strict=True
        )
    ]
    return pooled.join(_for_new_subjects(pooled, margin)).drop(columns=EXCESS_COLUMNS)
