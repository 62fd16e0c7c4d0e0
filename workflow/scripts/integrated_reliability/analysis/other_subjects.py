"""`baseline/other-subjects`: the other subjects' mean responses take the place of seeds.

Each region and time bin is predicted from the same of the others, so each is a population of its
own, with one layer.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from integrated_reliability.analysis.pooling import spanning_seeds
from integrated_reliability.analysis.population import Population, SeedArrays
from integrated_reliability.analysis.registry import BASES, Analysis
from integrated_reliability.analysis.score import score_population
from integrated_reliability.analysis.scored import LayerScores, SubjectSummary
from integrated_reliability.analysis.subject import Subject, positions
from integrated_reliability.common.analysis_settings import AnalysisSettings
from integrated_reliability.datasets.split import split_images
from integrated_reliability.errors import InputError
from integrated_reliability.stats.asymptote.bracket import FEWEST_STIMULI
from integrated_reliability.stats.design.shared_order import shared_noise, signal_and_noise
from integrated_reliability.stats.design.trials import filled
from integrated_reliability.stats.fit.gram import InnerProducts
from integrated_reliability.stats.geometry.given import GivenMatrices
from integrated_reliability.stats.geometry.measures import Measure
from integrated_reliability.storage.image_names import fitting_names
from integrated_reliability.storage.rdms import holds_rdms, unpack_rdms
from integrated_reliability.storage.responses import Responses

LAYER = "same region"
# Each other subject has this share of the scored images at least. Its mean fills the rest, which
# lowers its r_xy by up to 2.5%, and r_xx in step.
_SEEN = 0.95
# Shared noise of this share would raise the score by as much as those gaps lower it.
_NEGLIGIBLE = 0.05


def _in_other(names: Sequence[str], other: Subject) -> np.ndarray:
    """Give each image's position in another subject's split, or -1 if it has no response there."""
    fits = fitting_names(
        *([name.removesuffix("/") for name in own] for own in (names, other.split.names))
    )
    found = np.array([own[0] if len(own) == 1 else -1 for own in fits])
    # Two images that fit one name of the other's cannot be told apart.
    found[np.bincount(found + 1)[found + 1] > 1] = -1
    if not holds_rdms(other.responses):
        found[other.trials.rows[0, found] < 0] = -1
    return found


def _on_shared_images(subject: Subject, seen: np.ndarray, settings: AnalysisSettings) -> Subject:
    """Drop images until each other subject has nearly all. `seen` is (others, images)."""
    split, kept = subject.split, np.ones(seen.shape[1], bool)
    while kept.sum() >= FEWEST_STIMULI:
        parts = [own for own in (kept, kept & (split.folds >= 0)) if own.any()]
        shares = np.min([seen[:, own].mean(axis=1) for own in parts], axis=0)
        if shares.min() >= _SEEN:
            break
        kept &= seen[shares.argmin()]
    else:
        raise InputError(
            f"{subject.name!r} has only {kept.sum()} images in common with all the subjects who "
            f"would predict it; {FEWEST_STIMULI} are needed. Make a dataset of each group of "
            "subjects who saw the same images, or remove baseline/other-subjects."
        )
    if kept.all():
        return subject
    # A fixed test set may be all that subjects share, as in NSD, so folds are dealt anew.
    names, clusters = (np.array(own)[kept].tolist() for own in (split.names, split.clusters))
    labels = Responses(np.empty((len(names), 0)), names, [], {}, clusters)
    split = replace(split_images(labels, settings.folds, settings.seed), clusters=clusters)
    return replace(subject, split=split, anchor=split)


@dataclass(frozen=True)
class _Region:
    """One region and time bin of a subject. `images` has positions in its split, or -1."""

    subject: Subject
    region: str
    position: int
    images: np.ndarray

    @cached_property
    def _columns(self) -> np.ndarray:
        responses = self.subject.responses
        return responses.region_columns()[self.region, responses.bins[self.position]]

    def patterns(self) -> np.ndarray:
        """Give (images, channels that vary) mean responses, z-scored over trials, with no gaps."""
        trials = self.subject.trials
        rows = np.where(self.images >= 0, trials.rows[:, self.images], -1)
        own = replace(trials, rows=rows, may_be_in_time=False).means(self._columns)
        varies = np.fmax.reduce(own.values) > np.fmin.reduce(own.values)
        own = own.columns(varies)
        means = filled(own.values)
        means = means - means.mean(axis=0)
        return means / np.sqrt((own.counts * means**2 + own.scatter).sum(0) / own.counts.sum(0))

    def cells(self, measure: Measure) -> np.ndarray:
        """Give its (images, images) dissimilarities; NaN where unknown."""
        responses, seen = self.subject.responses, self.images >= 0
        if holds_rdms(responses):
            order = np.array(positions(self.subject.split.names, responses.channels))
            given = GivenMatrices(unpack_rdms(responses, self.position), order, order, measure)
            cells = given.mean_cells(self.images)
        else:
            cells = measure.cells(InnerProducts.of(self.patterns()))
        return np.where(seen & seen[:, None], cells, np.float32("nan"))

    def noise(self) -> np.ndarray:
        """Give its `signal_and_noise`."""
        return signal_and_noise(self.subject.trials, self.images, self._columns)


def _refuse_shared_noise(own: _Region, others: Sequence[_Region]) -> None:
    subject, products = own.subject, own.noise()
    for other in others:
        share = shared_noise(products, other.noise(), subject.split.cluster_numbers)
        if share > _NEGLIGIBLE:
            raise InputError(
                f"In {own.region!r}, about {share:.0%} of what {subject.name!r} and "
                f"{other.subject.name!r} have in common is noise, as when both had one order of "
                "trials. One would predict the other's drift, which no model can. If each run has "
                "images of its own, give the runs as `group`. Or set `allow_shared_noise: true` "
                "for baseline/other-subjects, and read its scores as too high."
            )


def _doubting_the_gain(scores: LayerScores) -> LayerScores:
    """Let the interval of `asymptote` reach down to that of `brain_asymptote`.

    The estimate restores what the seeds' PCs lack in common. A brain has dimensions of its own,
    which mix into its PCs although a fit can leave them out, and then that is too much.
    """
    return spanning_seeds(scores, np.ones(len(scores.dimensions)), np.ones(len(scores.pools.rows)))


@dataclass(frozen=True)
class OtherBrains:
    """All subjects of a dataset, as a population that predicts each from the rest.

    Attributes:
        allow_shared_noise: whether to go on although two subjects' noise agrees.
    """

    name: str
    subjects: Mapping[str, Subject]
    allow_shared_noise: bool = False

    def _population(
        self, own: _Region, others: list[_Region], measure: Measure
    ) -> Population | None:
        as_rdms = any(holds_rdms(one.subject.responses) for one in (own, *others))
        if not (as_rdms or self.allow_shared_noise):
            _refuse_shared_noise(own, others)
        seeds = {}
        for other in others:
            values = other.cells(measure) if as_rdms else other.patterns()
            if np.isfinite(values).any():
                name = other.subject.name
                seeds[name] = SeedArrays(name, own.subject.split.names, {LAYER: values})
                seeds[name].descriptions[LAYER] = "another subject's " + (
                    "dissimilarities" if as_rdms else "mean responses"
                )
        if not seeds:
            return None
        # Every subject has a place, so that it is the same seed in a mean over the subjects.
        opened = {name: seeds.get(name, next(iter(seeds.values()))).on for name in self.subjects}
        synthetic = any(other.subject.responses.metadata.get("synthetic") for other in others)
        return Population(self.name, opened, synthetic, counted=list(seeds), holds_rdms=as_rdms)

    def _parts(self, name: str, settings: AnalysisSettings) -> Iterator[tuple[Subject, Population]]:
        """Yield each region and time bin of a subject that another has, and those who have it."""
        subject, whole = self.subjects[name], self.subjects[name].responses
        others = [
            other
            for key, other in self.subjects.items()
            if key != name
            and other.responses.region_columns().keys() & whole.region_columns()
            and np.sum(_in_other(subject.split.names, other) >= 0) >= FEWEST_STIMULI
        ]
        if not others:
            raise InputError(
                f"No other subject has one of the regions and time bins of {name!r}, and "
                f"{FEWEST_STIMULI} of its images. Use the same names for all subjects, or remove "
                "baseline/other-subjects."
            )
        seen = np.array([_in_other(subject.split.names, other) >= 0 for other in others])
        subject = _on_shared_images(subject, seen, settings)
        images = [_in_other(subject.split.names, other) for other in others]
        for region, time in whole.region_columns():
            position = whole.bins.index(time)
            sources = [
                _Region(other, region, other.responses.bins.index(time), own)
                for other, own in zip(others, images, strict=True)
                if region in other.responses.regions and time in other.responses.bins
            ]
            own = _Region(subject, region, position, np.arange(len(subject.split.names)))
            if population := self._population(own, sources, Measure(settings.rsa_distance)):
                part = replace(
                    whole.one_bin(position),
                    regions={region: whole.regions[region]},
                    times=None if time is None else np.array([time]),
                )
                yield replace(subject, responses=part), population

    def score(
        self, analyses: Sequence[Analysis], settings: AnalysisSettings
    ) -> dict[Analysis, tuple[list[LayerScores], SubjectSummary]]:
        """Do as `score_population` does.

        Between subjects there are no rows, since each would be set against itself. Nor are there
        in a basis that is no test of a model.
        """
        if len(self.subjects) < 2:
            raise InputError("baseline/other-subjects needs two subjects. Add one, or remove it.")
        found: dict[Analysis, list[LayerScores]] = {analysis: [] for analysis in analyses}
        for name in self.subjects:
            own = [
                (who, basis) for who, basis in analyses if who == name and BASES[basis].tests_model
            ]
            for part, population in self._parts(name, settings) if own else ():
                for key, (scores, _) in score_population(
                    own, {name: part}, population, settings
                ).items():
                    found[key] += map(_doubting_the_gain, scores)
        return {key: (scores, SubjectSummary([], {})) for key, scores in found.items()}
