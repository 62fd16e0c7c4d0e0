"""pooled.tsv and gap.tsv: a row for each region, bin of ranks and layer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import Key, Pools
from integrated_reliability.common.analysis_settings import VerdictSettings
from integrated_reliability.stats.asymptote.powers import Powers
from integrated_reliability.stats.reliability.correlations import XX, XY, YY
from integrated_reliability.stats.reliability.intervals import ceiling, gradient, root
from integrated_reliability.stats.reliability.uncertainty import Error, Estimates, summarise
from integrated_reliability.tables.columns import order_effects, with_bounds
from integrated_reliability.tables.dimensions import SCORE_COLUMNS
from integrated_reliability.tables.groups import (
    NEW_SUBJECTS,
    new_subjects,
    with_counts,
    without_subjects,
)
from integrated_reliability.tables.stacking import joined, labelled
from integrated_reliability.tables.verdicts import reliability_rows

_LABELS = [*Key._fields, "window", "ranks", "n_dimensions"]
GAP_PARTS = ("brain_noise", "seed_variation", "fitting_error", "mismatch")


def _batches(pools: Sequence[Pools]) -> Iterator[tuple[Estimates, pd.DataFrame, list[Pools]]]:
    """Yield the pools that can be judged in one call.

    All layers, ranks and bins of one region and basis are a `family` of tests. Its window is apart,
    so that the number of bins does not weaken the headline.
    """
    families = defaultdict(list)
    for one in pools:
        families[one.key._replace(layer="", time=None), one.window].append(one)
    for _, run in groupby(families.values(), lambda own: (own[0].method, own[0].key.replicates)):
        batch = list(run)
        members = [one for own in batch for one in own]
        estimates = Estimates.concatenate([summarise(m.influence, m.folds) for m in members])
        sizes = [sum(len(one.rows) for one in own) for own in batch]
        rows = labelled([one.rows for one in members], members)
        yield estimates, rows.assign(family=np.repeat(range(len(batch)), sizes)), members


def pooled_table(pools: Sequence[Pools], settings: VerdictSettings) -> pd.DataFrame:
    """Tabulate pools. Correlations are averaged first and divided afterwards."""
    columns = [*_LABELS, *SCORE_COLUMNS, *NEW_SUBJECTS]
    tables = []
    for estimates, rows, members in _batches(pools):
        method, powers = members[0].method, Powers.concatenate([m.asymptotes for m in members])
        at_hand = replace(powers, estimates=without_subjects(powers.estimates))
        judged = reliability_rows(estimates, rows, method, settings, at_hand)
        further = new_subjects(estimates, rows, method, settings, powers)
        tables.append(judged.join(further).reindex(columns=columns))
    return with_counts(joined(tables, columns))


@np.errstate(divide="ignore", invalid="ignore")
def _gap_rows(estimates: Estimates, rows: pd.DataFrame) -> pd.DataFrame:
    """Split 1 - r_xy at the steps of 1, sqrt(r_yy), the ceiling, a right model's r_xy, and r_xy.

    A single network's ceiling is sqrt(r_yy): its seed variation is unknown, and part of `mismatch`.
    """
    single = np.isnan(estimates.values[:, XX])
    estimates = estimates.where_unknown(XX, single)
    r_xy, brain = estimates.values[:, XY], root(estimates.values[:, YY])
    integrated, slope = ceiling(estimates.values)
    control = rows["control"].to_numpy()
    levels = [np.ones_like(r_xy), brain, integrated, control * integrated, r_xy]
    slopes = [
        np.zeros_like(slope),
        gradient(0, 0, 1 / (2 * brain)),
        slope,
        control[:, None] * slope,
        gradient(0, levels[0], 0),
    ]
    of_control = Error(integrated * rows["control_error"].to_numpy(), np.full(len(r_xy), np.inf))
    # The three inner steps are proportional to sqrt(r_yy), which the trials' order may have moved.
    spanned = [levels[0], *(order_effects(rows).factors * own for own in levels[1:4]), r_xy]
    columns = {"r_xy": r_xy, "gap": 1 - r_xy}
    for step, name in enumerate(GAP_PARTS):
        error = estimates.error(slopes[step] - slopes[step + 1])
        half = (error + of_control if step >= 2 else error).half_width
        part = levels[step] - levels[step + 1]
        if name == "seed_variation":
            part[single] = np.nan
        ends = spanned[step] - spanned[step + 1]
        columns |= with_bounds(name, part, ends.min(axis=0) - half, ends.max(axis=0) + half)
    return rows[_LABELS].assign(**columns, synthetic=rows["synthetic"])


def gap_table(pools: Sequence[Pools]) -> pd.DataFrame:
    """Split each pool's distance from r_xy to 1 into four parts that sum to it."""
    return pd.concat(
        [_gap_rows(estimates, rows) for estimates, rows, _ in _batches(pools)], ignore_index=True
    )
