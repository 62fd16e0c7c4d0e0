"""What added.tsv and missed.tsv start from: the best models, and the ranked layers' sketches."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, Key, LayerScores, Pools
from integrated_reliability.stats.design.window import summary_times
from integrated_reliability.stats.inference.sketches import Sketch
from integrated_reliability.tables.means import scored_ranks

# All of a large dataset's sketches would not fit into memory, so each is read when it is needed.
Reader = Callable[[], Sketch]


def best_models(ranking: pd.DataFrame, baselines: Collection[str]) -> dict[Key, tuple[str, str]]:
    """Give each ranking's best population and its layer: a baseline only if all of them are."""
    rows = ranking.assign(is_baseline=ranking["population"].isin(baselines))
    return {
        Key("", row.region, "", "", row.basis, row.replicates): (row.population, row.layer)
        for row in rows.sort_values(["is_baseline", "rank"], ascending=False).itertuples()
    }


@dataclass(frozen=True)
class Sketched:
    """A dataset's layers, by keys without a time.

    Attributes:
        pools: of the subjects and their group, in the bases that have sketches.
        bins: a subject's sketch of each bin in the window, or the only one, by its time.
    """

    pools: dict[Key, Pools]
    bins: dict[Key, dict[float | None, Reader]]

    @classmethod
    def of(
        cls, pools: Iterable[Pools], sketches: Mapping[Key, Reader], window: Sequence[float] | None
    ) -> Self:
        """Take pools `with_means`, and the config's `summary_window`."""
        times = {key.time for key in sketches if key.time is not None}
        inside = {None, *(summary_times(times, window) if len(times) > 1 else times)}
        bins: dict[Key, dict[float | None, Reader]] = defaultdict(dict)
        for key, read in sketches.items():
            if key.time in inside:
                bins[key._replace(time=None)][key.time] = read
        bases = {key.basis for key in bins}
        layers = [one for one in pools if one.key.basis in bases and one.key.layer != ALL_LAYERS]
        ranked = [one for one in layers if one.window] or layers
        found = [replace(one, key=one.key._replace(time=None)) for one in ranked]
        return cls({one.key: one for one in found if scored_ranks(one)}, dict(bins))

    @classmethod
    def in_memory(
        cls, pools: Iterable[Pools], scores: Iterable[LayerScores], window: Sequence[float] | None
    ) -> Self:
        """Take the sketches that `scores` hold."""
        held = {one.pools.key: partial(replace, one.sketch) for one in scores if one.sketch}
        return cls.of(pools, held, window)
