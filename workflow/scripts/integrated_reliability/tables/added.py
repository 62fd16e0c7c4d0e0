"""added.tsv: the share of reliable variance that each model adds to another."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import Key, Pools
from integrated_reliability.stats.inference.added import (
    Gain,
    Residual,
    SeedProducts,
    WeighedBrain,
    residual,
)
from integrated_reliability.stats.reliability.correlations import XY, YY
from integrated_reliability.stats.reliability.pools import is_clear
from integrated_reliability.tables.best_layer import for_fitting, halves
from integrated_reliability.tables.columns import order_effects
from integrated_reliability.tables.means import grouped
from integrated_reliability.tables.sketched import Sketched, best_models

# With more models, each is set only against the best and the baselines.
_ALL_PAIRS = 5
_SCORES = ("added", "added_low", "added_high")
_COLUMNS = [
    *("subject", "region", "basis", "replicates", "window", "population", "beyond", *_SCORES),
    *("layer", "beyond_layer", "n_models", "n_models_beyond"),
    *("beyond_is_best", "beyond_is_baseline", "synthetic"),
]
# A population and one of its layers; and the same of two populations.
_Layer = tuple[str, str]
_Layers = tuple[_Layer, _Layer]
_Row = dict[str, Any]


def _pairs(names: Sequence[str], best: str, baselines: Collection[str]) -> list[tuple[str, str]]:
    return [
        (a, b)
        for a, b in permutations(names, 2)
        if len(names) <= _ALL_PAIRS or best in (a, b) or b in baselines
    ]


class _Models:
    """The models of one subject or group that were scored on the same stimuli."""

    def __init__(self, pools: Sequence[Pools]) -> None:
        self.key = pools[0].key
        self._pools = {(one.key.population, one.key.layer): one for one in pools}
        self.names = list(dict.fromkeys(name for name, _ in self._pools))
        self._signs = halves(pools[0].clusters)[:, 0]
        # A corrected score needs both reliabilities, clearly above zero.
        self._clear = {
            layer: one.influence
            for layer, one in self._pools.items()
            if is_clear(one.influence)[0] and one.influence.values[0, YY] > 0
        }
        self._chosen = {name: self._choose(name) for name in self.names}

    def _choose(self, name: str) -> list[_Layer]:
        """For each half, give the layer that scores highest on the other. They share r_yy."""
        rows = {layer: row for layer, row in self._clear.items() if layer[0] == name}
        return [
            max(rows, key=lambda at: rows[at].values[0, XY] - rows[at].stimuli[0, XY] @ signs)
            for signs in (self._signs, -self._signs)
            if rows
        ]

    def candidates(self, a: str, b: str) -> list[tuple[_Layers, ...]]:
        """Pair A's layer in each half with B's best, and with B's layer of the same name.

        Different layers of one recipe do add to each other, and luck may favour one in each model.
        """
        own, namesakes = self._chosen[a], [(b, layer) for _, layer in self._chosen[a]]
        both = (tuple(zip(own, one, strict=False)) for one in (self._chosen[b], namesakes))
        known = (one for one in both if one and all(pair[1] in self._clear for pair in one))
        return list(dict.fromkeys(known))

    def _added(self, chosen: Sequence[_Layers], residuals: dict[_Layers, Residual]) -> _Row:
        gains = [
            Gain.of(residuals[pair], self._clear[pair[0]], self._pools[pair[0]].clusters)
            for pair in dict.fromkeys(chosen)
        ]
        gain = Gain.of_halves(gains, self._signs) if gains[1:] else gains[0]
        pools = self._pools[chosen[0][0]]
        found = order_effects(pools.rows).widen(gain.interval(for_fitting(pools)), power=-2)
        row = dict(zip(_SCORES, np.minimum(found, 1)[:, 0], strict=True))
        for side, (layer, seeds) in enumerate([("layer", ""), ("beyond_layer", "_beyond")]):
            row[layer] = ", ".join(dict.fromkeys(pair[side][1] for pair in chosen))
            row[f"n_models{seeds}"] = self._pools[chosen[0][side]].rows["n_models"].iloc[0]
        return row

    def row(self, a: str, b: str, residuals: dict[_Layers, Residual]) -> _Row:
        """Give the gain beyond the candidate that leaves A the least, and the lowest bound."""
        both = [one for (name, _), one in self._pools.items() if name in (a, b)]
        row = self.key._asdict() | {"population": a, "beyond": b, "window": both[0].window}
        row |= {"layer": "", "beyond_layer": "", "synthetic": any(one.synthetic for one in both)}
        known = (chosen for chosen in self.candidates(a, b) if residuals.keys() >= set(chosen))
        if found := [self._added(chosen, residuals) for chosen in known]:
            row |= min(found, key=lambda one: one["added"])
            row["added_low"] = min(one["added_low"] for one in found)
        return row


def _residuals(sketched: Sketched, key: Key, pairs: Collection[_Layers]) -> dict[_Layers, Residual]:
    """Give those of the subject and region in `key`, with one bin in memory at a time.

    A pair counts the bins that both have: the other subjects have none where they are silent.
    """
    bins = {
        (name, layer): sketched.bins.get(key._replace(population=name, layer=layer), {})
        for pair in pairs
        for name, layer in pair
    }
    found = defaultdict(list)
    for time in dict.fromkeys(time for own in bins.values() for time in own):
        sketches = {layer: own[time]() for layer, own in bins.items() if time in own}
        brains = (one.brain for one in sketches.values())
        region = WeighedBrain(min(brains, key=lambda one: len(one.mean)))
        seeds = {layer: SeedProducts(one, region) for layer, one in sketches.items()}
        for a, b in pairs:
            if a in seeds and b in seeds:
                found[a, b].append(residual(seeds[a], seeds[b]))
    return {pair: Residual.mean(each) for pair, each in found.items()}


def _rows(
    sketched: Sketched, pools: Sequence[Pools], best: str, baselines: Collection[str]
) -> Iterator[_Row]:
    """Compare the models of one region and basis, in each subject and then in their group."""
    alike = defaultdict(list)
    for one in pools:
        alike[one.key.subject, *one.clusters].append(one)
    everyone = list(map(_Models, alike.values()))
    pairs = {models: _pairs(models.names, best, baselines) for models in everyone}
    wanted = {
        models: [one for pair in own for chosen in models.candidates(*pair) for one in chosen]
        for models, own in pairs.items()
    }
    groups = [one for one in everyone if one.key not in sketched.bins]
    shared = dict.fromkeys(layers for group in groups for layers in wanted[group])
    each: dict[_Layers, list[Residual]] = defaultdict(list)
    for models in everyone:
        if models in groups:
            found = {layers: Residual.mean(own) for layers, own in each.items()}
        else:
            own = [pair for pair in shared if all(name in models.names for name, _ in pair)]
            found = _residuals(sketched, models.key, dict.fromkeys([*own, *wanted[models]]))
            for layers in shared.keys() & found.keys():
                each[layers].append(found[layers])
        for a, b in pairs[models]:
            marks = {"beyond_is_best": b == best, "beyond_is_baseline": b in baselines}
            yield models.row(a, b, found) | marks


def added_table(
    sketched: Sketched, ranking: pd.DataFrame, baselines: Collection[str] = ()
) -> pd.DataFrame:
    """Set the populations of one dataset against each other. `ranking` names the best."""
    best = best_models(ranking, baselines)
    regions = grouped(sketched.pools.values(), subject="", population="", layer="")
    rows = (
        row
        for key, pools in regions.items()
        for row in _rows(sketched, pools, best[key][0], baselines)
    )
    return pd.DataFrame(rows, columns=_COLUMNS)
