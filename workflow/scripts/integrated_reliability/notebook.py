"""The workflow's analysis as one function on arrays in memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from integrated_reliability.alignment.brain_components import decompose_region
from integrated_reliability.alignment.conditioning import as_float32
from integrated_reliability.alignment.population import Population
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.alignment.twins import twins_in_features
from integrated_reliability.analysis.brain_pc import score_brain_pcs
from integrated_reliability.analysis.channel import score_channels
from integrated_reliability.analysis.model_pc import score_model_pcs
from integrated_reliability.analysis.scored import Pools, Scored
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.config import Settings, resolve_options
from integrated_reliability.reliability.estimate import as_floats
from integrated_reliability.storage.image_names import match_names
from integrated_reliability.storage.responses import Responses
from integrated_reliability.tables.comparison import comparison_table
from integrated_reliability.tables.dimensions import dimension_table
from integrated_reliability.tables.plan import plan_table
from integrated_reliability.tables.pooled import gap_table, pooled_table
from integrated_reliability.tables.pooling import with_wider_pools

SeedFeatures = Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Results:
    """The workflow's five tables, each named as its file is."""

    scores: list[Scored]
    settings: Settings

    @cached_property
    def _pools(self) -> list[Pools]:
        return with_wider_pools(scored.pools for scored in self.scores)

    @cached_property
    def reliability(self) -> pd.DataFrame:
        """A row for each dimension."""
        return dimension_table(self.scores, **self.settings["verdicts"])

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """A row for each region, bin of ranks and layer."""
        return pooled_table(self._pools, **self.settings["verdicts"])

    @cached_property
    def gap(self) -> pd.DataFrame:
        """Where the distance from r_xy to 1 goes."""
        return gap_table(self._pools)

    @cached_property
    def plan(self) -> pd.DataFrame:
        """Forecasts for more seeds and trials."""
        return plan_table(self.scores, **self.settings["planner"])

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Paired differences between layers."""
        return comparison_table(self._pools)


class _Seed:
    """One seed's layers, on all of its images or on a selection."""

    def __init__(self, where: str, images: list[str], layers: Mapping[str, np.ndarray]) -> None:
        self.where, self.images, self.layers = where, images, layers

    def __getitem__(self, layer: str) -> np.ndarray:
        return self.layers[layer]

    def __iter__(self) -> Iterator[str]:
        return iter(self.layers)

    def on(self, images: Sequence[str]) -> "_Seed":
        rows = match_names(images, self.images, self.where)
        layers = {name: values[rows] for name, values in self.layers.items()}
        return _Seed(self.where, [self.images[row] for row in rows], layers)


def _seed(given: SeedFeatures, where: str) -> _Seed:
    if "image" not in given or len(given) < 2:
        raise InputError(f"{where} needs `image`, the name of each row, and at least one layer.")
    names = [str(name) for name in np.asarray(given["image"]).tolist()]
    layers = {}
    for layer in (name for name in given if name != "image"):
        values = as_floats(given[layer], f"{where}[{layer!r}]", ("images", "units"))
        if len(values) != len(names):
            raise InputError(
                f"{where}[{layer!r}] has {len(values)} rows for {len(names)} images. "
                "Pass (images, units)."
            )
        layers[layer] = as_float32(values)
    return _Seed(where, names, layers)


def _seeds(features: Sequence[SeedFeatures]) -> list[_Seed]:
    if not (
        isinstance(features, Sequence) and features and all(hasattr(f, "keys") for f in features)
    ):
        raise InputError(
            "features must be a list with a dict for each seed: `image`, and its layers."
        )
    return [_seed(given, f"features[{seed}]") for seed, given in enumerate(features)]


def _labels(values: Sequence[object], name: str, count: int, of: str) -> list[str]:
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} entries for {count} {of}. Give one for each.")
    return [str(value) for value in values]


def analyse_all(
    features: Sequence[SeedFeatures],
    responses: ArrayLike,
    images: Sequence[object],
    *,
    channels: Sequence[object] | None = None,
    groups: Sequence[object] | None = None,
    test_images: Sequence[object] | None = None,
    subject: str = "subject",
    population: str = "population",
    synthetic: bool = False,
    **options: Any,
) -> Results:
    """Align and score one subject against one population, as the workflow does.

    Args:
        features: for each seed, `image` (names) and an (images, units) array for each layer, such
            as an opened .npz file.
        responses: (trials, channels), used as they are; NaN marks what is missing.
        images: (trials,) the name of the image in each trial.
        channels: (channels,) names; by default their positions from 0.
        groups: (trials,) images with the same label stay in one fold.
        test_images: a fixed test set, in place of folds.
        subject: a label for the tables.
        population: a label for the tables.
        synthetic: marks the tables, and so the figures.
        **options: `bases`, `analysis`, `verdicts` and `planner`, as in a config.
    """
    settings = resolve_options(options)
    values = as_float32(as_floats(responses, "responses", ("trials", "channels")))
    shown = _labels(images, "images", len(values), "trials")
    count = values.shape[1]
    is_test = None
    if test_images is not None:
        distinct = np.unique(shown)
        chosen = match_names([str(name) for name in test_images], distinct.tolist(), "images")
        is_test = np.isin(shown, distinct[chosen])
    recorded = Responses(
        values,
        shown,
        _labels(range(count) if channels is None else channels, "channels", count, "channels"),
        {"all": np.arange(count)},
        groups=None if groups is None else _labels(groups, "groups", len(values), "trials"),
        is_test=is_test,
        metadata={"synthetic": synthetic},
    )
    analysis = settings["analysis"]
    seeds = _seeds(features)
    twins = twins_in_features(seeds[0].images, seeds[0].layers.values())
    prepared = Subject.prepare(
        subject, recorded, recorded, analysis["folds"], analysis["seed"], twins
    )

    def on(images: Sequence[str]) -> dict[str, _Seed]:
        return {str(number): seed.on(images) for number, seed in enumerate(seeds)}

    return Results(_score(prepared, population, on, settings), settings)


def _score(subject: Subject, name: str, population: Population, settings: Settings) -> list[Scored]:
    analysis, bases = settings["analysis"], settings["bases"]
    shared = {"seed": analysis["seed"], "control": analysis["control"]}
    regions = {
        region: decompose_region(subject.trials, channels)
        for region, channels in subject.responses.regions.items()
        if bases != ["channel"]
    }
    scores: list[Scored] = []
    for basis in bases:
        if basis == "channel":
            scores += score_channels(subject, name, population, **shared)
            continue
        arguments = (subject, regions, name, population)
        if basis == "brain_pc":
            scores += score_brain_pcs(*arguments, **shared, components=analysis["components"])
        else:
            options = {key: value for key, value in analysis.items() if key != "folds"}
            scores += score_model_pcs(subject, regions, name, population, **options)[0]
    return scores


def analyse(
    features: Sequence[SeedFeatures], responses: ArrayLike, images: Sequence[object], **options: Any
) -> pd.DataFrame:
    """Give the table that the workflow writes as reliability.tsv. `analyse_all` has the options."""
    return analyse_all(features, responses, images, **options).reliability
