"""What holds for the subjects at hand, and what for new subjects.

A group's row takes its subjects as fixed, and their images and noise as sampled. How much more the
subjects differ than that explains is kept apart, as each score's `_excess` variance. It widens only
the interval for new subjects.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_SUBJECTS, Pools
from integrated_reliability.common.analysis_settings import VerdictSettings
from integrated_reliability.stats.asymptote.powers import PooledPowers, Powers
from integrated_reliability.stats.inference.differences import (
    SCORES,
    as_scores,
    instance_error,
)
from integrated_reliability.stats.inference.verdicts import (
    MISMATCH,
    NETWORK_MISMATCH,
    RELIABILITY_LIMITED,
    UNDETERMINED,
    Reason,
)
from integrated_reliability.stats.reliability.correlations import XY, Influence
from integrated_reliability.stats.reliability.uncertainty import Estimates
from integrated_reliability.tables.verdicts import reliability_rows

# With fewer, how subjects differ rests on two degrees of freedom or less.
FEWEST_SUBJECTS = 4
NEW_SUBJECTS = [f"new_subjects_{end}" for end in ("score", "low", "high", "verdict")]
# A verdict rests on the first of these that a row has.
JUDGED = ("asymptote", "brain_asymptote", "corrected", "brain_corrected")
_NEVER_JUDGED = [Reason.NO_REPEATS, Reason.NO_VALUES, Reason.NOT_A_TEST]
_EXCESS = [f"{name}_excess" for name in JUDGED[2:]]


def _excess(row: Influence) -> dict[str, np.ndarray]:
    """Give the variance that the `subjects` of some rows add to each corrected score."""
    excess = np.square(instance_error(as_scores(row).subjects).standard)
    return {f"{name}_excess": excess[:, SCORES.index(name)] for name in JUDGED[2:]}


def _subject_cells(rows: Influence) -> np.ndarray:
    """Turn a row for each subject into one row's influences, with the subjects as instances."""
    count, _, clusters = rows.stimuli.shape
    cells = rows.stimuli + rows.values[..., None] / clusters
    cells = np.nan_to_num(cells - cells.mean(axis=0)) / np.sqrt(count * (count - 1))
    return cells.transpose(1, 0, 2)[None]


def group_powers(mean: PooledPowers, subjects: Sequence[PooledPowers]) -> PooledPowers:
    """Add to the `mean` of subjects how they differ."""
    rows, _ = Influence.aligned([(one.influence, one.clusters) for one in subjects])
    return replace(mean, influence=replace(mean.influence, subjects=_subject_cells(rows)))


def group_labels(mean: Influence, rows: Influence) -> dict[str, float]:
    """Describe the `mean` of subjects, for each of whom `rows` has a row."""
    excess = _excess(replace(mean, subjects=_subject_cells(rows)))
    found = {name: float(variance[0]) for name, variance in excess.items()}
    return found | {"n_subjects": len(rows.values)}


def subjects_at_hand(pools: Pools) -> Pools:
    """Take subjects who are the replicates as fixed, and note by how much they differ."""
    if pools.key.replicates != "subjects":
        return pools
    fixed = replace(pools.influence, subjects=pools.influence.subjects[:, :, :0].copy())
    return replace(pools, rows=pools.rows.assign(**_excess(pools.influence)), influence=fixed)


def without_subjects(estimates: Estimates) -> Estimates:
    """Take the subjects as fixed in the estimates of single dimensions."""
    return replace(estimates, excess=estimates.excess * np.array([1, 0])[:, None, None])


def _with_new_subjects(estimates: Estimates, rows: pd.DataFrame, count: np.ndarray) -> Estimates:
    """Add the excess of these (rows,) numbers of subjects to the error of r_xy."""
    rows = rows.reindex(columns=_EXCESS)
    r_xx, _, r_yy = estimates.values.T
    added = np.where(
        r_xx > 0, rows["corrected_excess"] * r_xx * r_yy, rows["brain_corrected_excess"] * r_yy
    )
    excess, freedom = estimates.excess.copy(), estimates.freedom.copy()
    excess[:, 1, XY, XY] += np.nan_to_num(added)
    freedom[:, 2] = count - 1
    return replace(estimates, excess=excess, freedom=freedom)


def new_subjects(
    estimates: Estimates, rows: pd.DataFrame, method: str, settings: VerdictSettings, powers: Powers
) -> pd.DataFrame:
    """Judge rows again with the subjects as a sample, wherever they are enough."""
    counted = "n_brains" if rows["replicates"].iloc[0] == "subjects" else "n_subjects"
    count = rows.reindex(columns=[counted])[counted].to_numpy(float)
    enough = count >= FEWEST_SUBJECTS
    if not enough.any():
        return pd.DataFrame()
    widened = _with_new_subjects(estimates.rows(enough), rows[enough], count[enough])
    judged = reliability_rows(widened, rows[enough], method, settings, powers.rows(enough))
    which = judged[list(JUDGED)].notna().to_numpy().argmax(axis=1)
    low, high = (
        np.choose(which, [judged[name + end].to_numpy(float) for name in JUDGED])
        for end in ("_low", "_high")
    )
    columns = np.array(JUDGED)[which], low, high, judged["verdict"].to_numpy()
    return pd.DataFrame(dict(zip(NEW_SUBJECTS, columns, strict=True)), rows.index[enough])


def with_counts(pooled: pd.DataFrame) -> pd.DataFrame:
    """Count in each group's row, and in its reason, the verdicts that its subjects get alone."""
    same = ["region", "population", "layer", "basis", "time", "ranks"]
    is_group, verdict = pooled["subject"] == ALL_SUBJECTS, pooled["verdict"]
    counted = pooled[same].assign(
        n_subjects=1,
        n_judged=~pooled["reason_code"].isin(_NEVER_JUDGED),
        n_mismatch=verdict.isin([MISMATCH, NETWORK_MISMATCH]),
        n_reliability_limited=verdict == RELIABILITY_LIMITED,
    )
    sums = counted[~is_group & (pooled["n_dimensions"] > 0)].groupby(same, dropna=False).sum()
    counts = pooled[same].merge(sums.reset_index(), how="left").drop(columns=same)
    counts = counts.astype(float).where(is_group)
    judged = counts.pop("n_judged") > 0
    counts.loc[~judged, ["n_mismatch", "n_reliability_limited"]] = np.nan
    agreeing = counts["n_reliability_limited"].where(
        verdict == RELIABILITY_LIMITED, counts["n_mismatch"]
    )
    share = agreeing.map("{:.0f}".format) + " of " + counts["n_subjects"].map("{:.0f}".format)
    reason = pooled["reason"].mask(
        judged & (verdict != UNDETERMINED),
        pooled["reason"] + "; " + share + " subjects have this verdict on their own",
    )
    texts = {
        name: pooled[name].astype(object).fillna("")
        for name in ("new_subjects_score", "new_subjects_verdict")
    }
    return pooled.assign(reason=reason, **texts).join(counts)
