"""Bias and coverage of the corrected CKA and RSA, with images, seeds and channels drawn anew."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from integrated_reliability.analysis.basis import Inputs
from integrated_reliability.analysis.geometry import Geometry
from integrated_reliability.analysis.population import Population, SeedArrays
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import AnalysisOptions
from integrated_reliability.common.schemas import resolve_options
from integrated_reliability.stats.fit.gram import InnerProducts
from integrated_reliability.stats.geometry.measures import CKA, Measure
from integrated_reliability.stats.reliability.intervals import Scores
from integrated_reliability.stats.reliability.uncertainty import Estimates
from integrated_reliability.storage.responses import Responses
from integrated_reliability.tables.columns import score_columns
from integrated_reliability.validation.arrays import coverage
from integrated_reliability.validation.evidence import Evidence

_IMAGES, _UNITS, _FACTORS = 20_000, 600, 30
_UNITS_OF_A_SEED = 100
# The truth is a mean over this many samples of so many images, which fixes it to about 0.003.
_TRUE_DRAWS, _TRUE_IMAGES = 100, 400


class GeometryDesign(NamedTuple):
    """One experiment. `r_yy` is each channel's. The last repeat has `last` of the images."""

    images: int
    channels: int
    seeds: int = 5
    repeats: int = 3
    r_yy: float = 0.3
    last: float = 1.0

    def __str__(self) -> str:
        return (
            f"{self.images} images, {self.channels} channels, {self.seeds} seeds, "
            f"{self.repeats - 1 + self.last:g} repeats, r_yy {self.r_yy}"
        )


@dataclass(frozen=True)
class World:
    """A model's (images, units) and a region's z-scored (images, channels), for many images."""

    name: str
    units: np.ndarray
    channels: np.ndarray

    @classmethod
    def planted(cls, overlap: float, *, rectified: bool) -> "World":
        """Mix factors of falling variance. The brain's correlate with the model's by `overlap`."""
        rng = np.random.default_rng(0)
        model, foreign = rng.standard_normal((2, _IMAGES, _FACTORS), np.float32)
        weights = rng.standard_normal((2, _FACTORS, _UNITS), np.float32)
        weights /= np.sqrt(np.arange(1, _FACTORS + 1))[:, None]
        units = model @ weights[0]
        channels = (overlap * model + (1 - overlap**2) ** 0.5 * foreign) @ weights[1]
        if rectified:
            units, channels = np.maximum(units, 0), np.maximum(channels, 0)
        name = f"{'rectified' if rectified else 'Gaussian'}, overlap {overlap}"
        return cls(name, units, (channels - channels.mean(axis=0)) / channels.std(axis=0))

    def sample(self, design: GeometryDesign, rng: np.random.Generator) -> list[np.ndarray]:
        """Give the channels without noise, and then each seed: a sample of the model's units."""
        images = rng.choice(len(self.units), design.images, replace=False)
        sizes = [(self.channels, design.channels), *design.seeds * [(self.units, _UNITS_OF_A_SEED)]]
        return [
            values[np.ix_(images, rng.integers(values.shape[1], size=count))]
            for values, count in sizes
        ]

    def truth(self, measure: Measure, channels: int) -> float:
        """Give r_xy / sqrt(r_xx) without noise, for samples of this many channels."""
        rng, images, products = np.random.default_rng(0), np.arange(_TRUE_IMAGES), np.zeros(2)
        for _ in range(_TRUE_DRAWS):
            brain, one, other = (
                measure.standardise(measure.cells(InnerProducts.of(own)), images, images).scores
                for own in self.sample(GeometryDesign(_TRUE_IMAGES, channels, seeds=2), rng)
            )
            products += np.vdot(one, other), np.vdot(one + other, brain) / 2
        r_xx, r_xy = products / (_TRUE_DRAWS * _TRUE_IMAGES * (_TRUE_IMAGES - 1))
        return float(r_xy / np.sqrt(r_xx))


def _experiments(
    world: World, measure: Measure, design: GeometryDesign, draws: int
) -> Iterator[Estimates]:
    rng, names = np.random.default_rng(1), [f"{image:04}" for image in range(design.images)]
    settings = AnalysisOptions.of(resolve_options({})).analysis
    shown = np.arange(round(design.images * (design.repeats - 1 + design.last))) % design.images
    channels = np.arange(design.channels)
    for _ in range(draws):
        signal, *seeds = world.sample(design, rng)
        noise = rng.standard_normal((len(shown), design.channels), np.float32)
        values = design.r_yy**0.5 * signal[shown] + (1 - design.r_yy) ** 0.5 * noise
        responses = Responses(
            values, [names[image] for image in shown], list(map(str, channels)), {"all": channels}
        )
        subject = Subject.prepare("planted", responses, responses, settings.folds, settings.seed)
        layers = [SeedArrays("planted", names, {"layer": seed}) for seed in seeds]
        features = Population.in_memory("planted", layers).on(names)
        basis = Geometry(measure, Inputs(subject, features, {}, settings))
        yield next(basis.measure(features.layer("layer"))).statistics.estimates


def evidence_in(
    world: World, measure: Measure, design: GeometryDesign, draws: int
) -> Iterator[Evidence]:
    """Give the coverage and the bias of the corrected score in one case."""
    estimates = Estimates.concatenate(list(_experiments(world, measure, design, draws)))
    table = pd.DataFrame(score_columns(Scores.of(estimates, np.full(draws, design.repeats))))
    truth, basis = world.truth(measure, design.channels), "CKA" if measure == CKA else "RSA"
    case = f"{basis} ({measure.name}), {world.name}, {design}"
    yield Evidence(case, "corrected", *coverage(table, "corrected", truth), 0.92, 0.97)
    yield Evidence(case, "bias", table["corrected"].mean() - truth, draws, -0.02, 0.02)


def geometry_coverage() -> Iterator[Evidence]:
    """Cover each measure at 92 images, and the default ones up to 1,000."""
    right, partly = World.planted(1, rectified=False), World.planted(0.8, rectified=True)
    default = Measure("correlation")
    cases = [
        (right, CKA, GeometryDesign(92, 300, r_yy=0.15), 400),
        (partly, default, GeometryDesign(92, 100), 400),
        (right, Measure("squared_euclidean"), GeometryDesign(92, 50, seeds=3), 400),
        (partly, Measure("euclidean", ranked=True), GeometryDesign(92, 100, last=0.5), 400),
        (partly, Measure("cosine", ranked=True), GeometryDesign(92, 100, repeats=2), 400),
        (partly, CKA, GeometryDesign(1000, 50, seeds=3, repeats=2), 150),
        (right, default, GeometryDesign(1000, 50, seeds=3, repeats=2), 150),
    ]
    for case in cases:
        yield from evidence_in(*case)
