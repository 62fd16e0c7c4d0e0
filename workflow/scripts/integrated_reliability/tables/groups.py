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
from integrated_reliability.pipeline.analysis_settings import VerdictSettings
from integrated_reliability.reliability.correlations import XY, Influence
from integrated_reliability.reliability.uncertainty import LEVEL, Estimates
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
    reliability_rows,
)

# With fewer, how subjects differ rests on two degrees of freedom or less.
FEWEST_SUBJECTS = 4
NEW_SUBJECTS = [f"new_subjects_{end}" for end in ("score", "low", "high", "verdict")]
# A verdict rests on the first of these that a row has.
_JUDGED = ("asymptote", "brain_asymptote", "corrected", "brain_corrected")
_EXCESS = [f"{name}_excess" for name in _JUDGED]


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
    """Give the variances of the subjects' mean powers, and the excess variance of each part.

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
        found[f"{name}_excess"] = np.maximum(between - by_chance, 0)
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


def without_subjects(estimates: Estimates) -> Estimates:
    """Take the subjects as fixed in the estimates of single dimensions."""
    return replace(estimates, excess=estimates.excess * np.array([1, 0])[:, None, None])


def _with_new_subjects(
    estimates: Estimates, rows: pd.DataFrame, count: np.ndarray
) -> tuple[Estimates, pd.DataFrame]:
    """Add the excess of these (rows,) numbers of subjects to the errors of r_xy and the powers."""
    rows = rows.reindex(columns=rows.columns.union([*powers.COLUMNS, *_EXCESS], sort=False))
    r_xx, _, r_yy = estimates.values.T
    added = np.where(
        r_xx > 0, rows["corrected_excess"] * r_xx * r_yy, rows["brain_corrected_excess"] * r_yy
    )
    excess, freedom = estimates.excess.copy(), estimates.freedom.copy()
    excess[:, 1, XY, XY] += np.nan_to_num(added)
    freedom[:, 2] = count - 1
    # The powers' intervals take normal quantiles.
    student = special.stdtrit(count - 1, (1 + LEVEL) / 2) / special.ndtri((1 + LEVEL) / 2)
    for name, part in powers.PARTS.items():
        rows[f"{part}_variance"] += student**2 * rows[f"{name}_excess"]
    return replace(estimates, excess=excess, freedom=freedom), rows


def new_subjects(
    estimates: Estimates, rows: pd.DataFrame, method: str, settings: VerdictSettings
) -> pd.DataFrame:
    """Judge a family of rows again with the subjects as a sample, wherever they are enough."""
    counted = "n_brains" if rows["replicates"].iloc[0] == "subjects" else "n_subjects"
    count = rows.reindex(columns=[counted])[counted].to_numpy(float)
    enough = count >= FEWEST_SUBJECTS
    if not enough.any():
        return pd.DataFrame()
    widened = _with_new_subjects(estimates.rows(enough), rows[enough], count[enough])
    judged = reliability_rows(*widened, method, settings)
    which = judged[list(_JUDGED)].notna().to_numpy().argmax(axis=1)
    low, high = (
        np.choose(which, [judged[name + end].to_numpy(float) for name in _JUDGED])
        for end in ("_low", "_high")
    )
    columns = np.array(_JUDGED)[which], low, high, judged["verdict"].to_numpy()
    return pd.DataFrame(dict(zip(NEW_SUBJECTS, columns, strict=True)), rows.index[enough])


def with_counts(pooled: pd.DataFrame) -> pd.DataFrame:
    """Count in each group's row, and in its reason, the verdicts that its subjects get alone."""
    same = ["region", "population", "layer", "basis", "ranks"]
    is_group, verdict = pooled["subject"] == ALL_SUBJECTS, pooled["verdict"]
    counted = pooled[same].assign(
        n_subjects=1,
        n_mismatch=verdict.isin([MISMATCH, NETWORK_MISMATCH]),
        n_reliability_limited=verdict == RELIABILITY_LIMITED,
    )
    sums = counted[~is_group & (pooled["n_dimensions"] > 0)].groupby(same).sum()
    counts = pooled[same].join(sums, on=same).drop(columns=same).astype(float).where(is_group)
    agreeing = counts["n_reliability_limited"].where(
        verdict == RELIABILITY_LIMITED, counts["n_mismatch"]
    )
    share = agreeing.map("{:.0f}".format) + " of " + counts["n_subjects"].map("{:.0f}".format)
    reason = pooled["reason"].mask(
        counts["n_subjects"].notna() & (verdict != UNDETERMINED),
        pooled["reason"] + "; " + share + " subjects have this verdict on their own",
    )
    texts = {
        name: pooled[name].astype(object).fillna("")
        for name in ("new_subjects_score", "new_subjects_verdict")
    }
    return pooled.assign(reason=reason, **texts).join(counts)
