"""missed.tsv: the images with the largest reliable error of each region's best model."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import Pools
from integrated_reliability.stats.inference.missed import misses
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI
from integrated_reliability.tables.columns import order_effects
from integrated_reliability.tables.sketched import Reader, Sketched, best_models

# Images that are listed in each direction.
_LISTED = 8
_DIRECTIONS = {"under-predicted": 1, "over-predicted": -1}
_COLUMNS = [
    *("subject", "region", "window", "population", "layer", "direction", "rank", "image"),
    *("observed", "predicted", "error", "error_low", "error_high"),
    *("may_be_drift", "n_reliable", "n_stimuli", "synthetic"),
]


def _rows(pools: Pools, bins: Iterable[Reader]) -> Iterator[dict[str, Any]]:
    """Compare the mean response of a region, over its channels and bins, with the model's."""
    each, seeds = [], np.zeros(())
    for read in bins:
        sketch = read()
        channels = np.maximum(np.count_nonzero(sketch.brain.counts, axis=0), 1)
        each.append(sketch.brain.trials)
        seeds = seeds + sketch.seeds.sum(axis=1, dtype=np.float32) / channels
    # A bin without spikes has no z-scores, which must not cost the other bins their trials.
    trials = np.where(np.isnan(each).all(axis=0), np.nan, np.nansum(each, axis=0))
    repeats = np.isfinite(trials).sum(axis=0)
    if np.count_nonzero(repeats > 1) < FEWEST_STIMULI:
        return
    order, shown = order_effects(pools.rows), repeats > 0
    # Drift that r_yy has lost is still in the trials.
    doubt, drift = 1 - order.factors[0, 0] ** 2, np.fmax(order.removed_share[0], 0)
    found = misses(trials[:, shown], seeds[:, shown], doubt, drift)
    names, error = sketch.brain.names[shown], found.observed - found.predicted
    for direction, sign in _DIRECTIONS.items():
        least = sign * error - found.half_width
        reliable = [at for at in np.argsort(-least) if found.reliable[at] and sign * error[at] > 0]
        for rank, at in enumerate(reliable[:_LISTED], start=1):
            yield pools.key._asdict() | {
                "window": pools.window,
                "direction": direction,
                "rank": rank,
                "image": names[at],
                "observed": found.observed[at],
                "predicted": found.predicted[at],
                "error": error[at],
                "error_low": error[at] - found.half_width[at],
                "error_high": error[at] + found.half_width[at],
                "may_be_drift": least[at] <= 0,
                "n_reliable": len(reliable),
                "n_stimuli": len(names),
                "synthetic": pools.synthetic,
            }


def missed_table(
    sketched: Sketched, ranking: pd.DataFrame, baselines: Collection[str] = ()
) -> pd.DataFrame:
    """List them for each subject, with the model and layer that lead the `ranking`."""
    best = best_models(ranking, baselines)
    rows = (
        row
        for key, pools in sketched.pools.items()
        if key.basis == "channel" and key in sketched.bins
        if best[key._replace(subject="", population="", layer="")] == (key.population, key.layer)
        for row in _rows(pools, sketched.bins[key].values())
    )
    return pd.DataFrame(rows, columns=_COLUMNS)
