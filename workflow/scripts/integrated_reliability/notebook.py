"""The workflow's analysis as one function on arrays in memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from os import PathLike, fspath
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from integrated_reliability.analysis.pictures import (
    divides_twins,
    refuse_divided_twins,
    twins_in_features,
    twins_in_pixels,
)
from integrated_reliability.analysis.population import Population, SeedArrays
from integrated_reliability.analysis.predictions import predict
from integrated_reliability.analysis.registry import list_analyses
from integrated_reliability.analysis.score import Components, score_population
from integrated_reliability.analysis.scored import LayerScores, Pools
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import AnalysisOptions
from integrated_reliability.common.inspection import refuse
from integrated_reliability.common.schemas import resolve_options
from integrated_reliability.datasets.files.fixed_split import mark_test_trials, require_shown
from integrated_reliability.datasets.files.rdm_values import checked_rdms
from integrated_reliability.datasets.files.subject import REPEATED
from integrated_reliability.datasets.files.trials import image_groups
from integrated_reliability.datasets.normalise import as_float32
from integrated_reliability.errors import InputError, listing
from integrated_reliability.guards.codes import mask_codes
from integrated_reliability.guards.recordings import copied_subjects, refuse_copied_trials
from integrated_reliability.storage.predictions import Predictions
from integrated_reliability.storage.rdms import pack_rdms
from integrated_reliability.storage.responses import Responses
from integrated_reliability.tables.comparison import comparison_table
from integrated_reliability.tables.dimensions import dimension_table
from integrated_reliability.tables.estimate import as_floats
from integrated_reliability.tables.forecast import forecast_table, learning_table
from integrated_reliability.tables.means import with_means
from integrated_reliability.tables.pooled import gap_table, pooled_table
from integrated_reliability.tables.ranking import ranking_table

Seeds = Sequence[Mapping[str, ArrayLike]]
Labels = Sequence[object]
# The same for all subjects, or a dict with each subject's own.
SubjectLabels = Labels | Mapping[str, Labels]


@dataclass(frozen=True)
class Results:
    """The workflow's tables, each named as its file is.

    Attributes:
        predictions: by subject, population and layer, if they were asked for.
    """

    scores: list[LayerScores]
    options: AnalysisOptions
    predictions: dict[tuple[str, str, str], Predictions] = field(default_factory=dict)

    @cached_property
    def _pools(self) -> list[Pools]:
        return with_means(scored.pools for scored in self.scores)

    @cached_property
    def reliability(self) -> pd.DataFrame:
        """A row for each dimension."""
        return dimension_table(self.scores, self.options.verdicts)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """A row for each region, bin of ranks and layer."""
        return pooled_table(self._pools, self.options.verdicts)

    @cached_property
    def gap(self) -> pd.DataFrame:
        """Where the distance from r_xy to 1 goes."""
        return gap_table(self._pools)

    @cached_property
    def plan(self) -> pd.DataFrame:
        """Forecasts for more seeds, trials and images."""
        return forecast_table(self.scores, self.options.planner)

    @cached_property
    def learning(self) -> pd.DataFrame:
        """The score by the number of training images."""
        return learning_table(self.scores)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Paired differences between layers and populations."""
        return comparison_table(self._pools)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The populations in order, each with its best layer."""
        return ranking_table(self._pools)


def _seed(given: Mapping[str, ArrayLike], where: str) -> SeedArrays:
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
        layers[layer] = as_float32(values)[0]
    return SeedArrays(where, names, layers)


def _seeds(given: Seeds, where: str) -> list[SeedArrays]:
    if not (isinstance(given, Sequence) and given and all(hasattr(one, "keys") for one in given)):
        raise InputError(
            f"{where} must be a list with a dict for each seed: `image`, and its layers."
        )
    return [_seed(one, f"{where}[{number}]") for number, one in enumerate(given)]


def _populations(features: Seeds | Mapping[str, Seeds], name: str) -> dict[str, list[SeedArrays]]:
    # A dict with `image` is one seed that was not put in a list.
    if isinstance(features, Mapping) and features and "image" not in features:
        return {str(key): _seeds(seeds, f"features[{key!r}]") for key, seeds in features.items()}
    return {name: _seeds(features, "features")}  # type: ignore[arg-type]


def _labels(values: Labels, name: str, count: int, of: str) -> list[str]:
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} entries for {count} {of}. Give one for each.")
    return [str(value) for value in values]


def _groups(given: Labels, images: list[str]) -> list[str] | None:
    known = ["" if pd.isna(label) else label for label in given]
    places = (f"at position {position}" for position in range(len(images)))
    return image_groups(images, _labels(known, "groups", len(images), "trials"), "groups", places)


def _regions(given: Labels | Mapping[str, ArrayLike] | None, count: int) -> dict[str, np.ndarray]:
    if not isinstance(given, Mapping):
        labels = ["all"] * count if given is None else _labels(given, "regions", count, "channels")
        return {name: np.flatnonzero(np.equal(labels, name)) for name in sorted(set(labels))}
    regions = {}
    for name, members in given.items():
        chosen = np.asarray(members)
        # As positions, these would name one of two channels several times.
        if chosen.shape == (count,) and count > 2 and np.isin(chosen, (0, 1)).all():
            chosen = chosen.astype(bool)
        try:
            regions[str(name)] = np.unique(np.arange(count)[chosen])
        except IndexError as error:
            raise InputError(
                f"The region {name!r} does not fit {count} channels ({error}). "
                "Give its channels' positions from 0, or a mask."
            ) from error
    if not regions or not all(map(len, regions.values())):
        raise InputError("regions is empty, or has an empty region. Leave that out.")
    return regions


def _responses(
    responses: ArrayLike,
    labels: Mapping[str, Any],
    tested: list[str] | str | None,
    dataset: Mapping[str, Any],
) -> Responses:
    """Check one subject. `labels` has its `images`, `channels`, `groups` and `regions`.

    `dataset` has `synthetic`, `missing_values`, `real_values` and `allow_copies`.
    """
    values = as_floats(responses, "responses", ("trials", "channels"))
    trials, count = values.shape
    images = _labels(labels["images"], "images", trials, "trials")
    channels, groups = labels["channels"], labels["groups"]
    names = _labels(range(count) if channels is None else channels, "channels", count, "channels")
    # Codes are masked in place, and the array may be the caller's.
    values = values.copy() if len(dataset["missing_values"]) else values
    codes = {key: dataset[key] for key in ("missing_values", "real_values")}
    mask_codes(values, images, names, "responses", **codes)
    recorded = np.flatnonzero(~np.isnan(np.fmax.reduce(values, axis=1)))
    if not dataset["allow_copies"]:
        refuse_copied_trials(
            values if len(recorded) == trials else values[recorded],
            [images[trial] for trial in recorded],
            "responses",
            may_lack_noise=dataset["synthetic"],
        )
    is_test = None
    if tested is not None:
        chosen = None if tested == REPEATED else tested
        is_test = mark_test_trials(images, chosen, "test_images", recorded)
    return Responses(
        as_float32(values)[0],
        images,
        names,
        _regions(labels["regions"], count),
        groups=None if groups is None else _groups(groups, images),
        is_test=is_test,
        metadata={"synthetic": dataset["synthetic"]},
    )


def _rdms(
    rdms: ArrayLike,
    labels: Mapping[str, Any],
    tested: list[str] | str | None,
    dataset: Mapping[str, Any],
) -> Responses:
    """Check one subject's dissimilarity matrices, with the arguments of `_responses`."""
    images, groups = [str(name) for name in labels["images"]], labels["groups"]
    if any(given is not None for given in (labels["channels"], labels["regions"], tested)):
        raise InputError("channels, regions and test_images do not apply to rdms. Leave them out.")
    if not images or len(set(images)) < len(images):
        raise InputError("With rdms, images names the matrices' rows. Give each its own name.")
    values = as_floats(rdms, "rdms", None)
    values = np.where(np.isin(values, dataset["missing_values"]), np.nan, values)
    may_agree = dataset["synthetic"] or dataset["allow_copies"]
    return pack_rdms(
        checked_rdms(
            {"rdms": values}, len(images), synthetic=may_agree, rdm_values=dataset["rdm_values"]
        ),
        images,
        "all",
        None if groups is None else _labels(groups, "groups", len(images), "images"),
        {"synthetic": dataset["synthetic"]},
    )


def _subjects(
    read: Callable[..., Responses],
    responses: Mapping[str, ArrayLike],
    labels: Mapping[str, Any],
    tested: list[str] | str | None,
    dataset: Mapping[str, Any],
) -> dict[str, Responses]:
    """Check several subjects. A dict of `labels` whose keys name subjects is one by subject."""
    if not responses:
        raise InputError("responses is empty. Give a (trials, channels) array for each subject.")
    by_subject = set()
    for key, given in labels.items():
        if isinstance(given, Mapping) and (key != "regions" or given.keys() & responses.keys()):
            if given.keys() != responses.keys():
                raise InputError(
                    f"{key} has the subjects {listing(given)}, but responses has "
                    f"{listing(responses)}. Give both the same."
                )
            by_subject.add(key)
    subjects = {}
    for name, values in responses.items():
        own = {key: given[name] if key in by_subject else given for key, given in labels.items()}
        try:
            subjects[str(name)] = read(values, own, tested, dataset)
        except InputError as error:
            raise InputError(f"Subject {name!r}: {error}") from error
    if len(subjects) > 1 and not dataset["allow_copies"]:
        refuse(list(copied_subjects((name, r.values, r.images) for name, r in subjects.items())))
    return subjects


def _test_set(given: Labels | None) -> list[str] | str | None:
    if isinstance(given, str) and given != REPEATED:
        raise InputError(f"test_images is {given!r}. Pass a list of names, or {REPEATED!r}.")
    return given if given is None or isinstance(given, str) else [str(name) for name in given]


def _require_choice(name: str, value: object, *choices: str) -> None:
    if value is not None and value not in choices:
        raise InputError(
            f"{name} cannot be {value!r}. Pass {' or '.join(map(repr, choices))}, or leave it out."
        )


def _twin_sets(
    first: SeedArrays, stimuli: str | PathLike[str] | None, twins: str | None
) -> list[list[str]]:
    if stimuli is not None and twins != "apart":
        return twins_in_pixels(fspath(stimuli))
    return twins_in_features(first.images, first.layers.values()) if twins == "together" else []


def analyse_all(
    features: Seeds | Mapping[str, Seeds],
    responses: ArrayLike | Mapping[str, ArrayLike] | None = None,
    images: SubjectLabels = (),
    *,
    rdms: ArrayLike | Mapping[str, ArrayLike] | None = None,
    rdm_values: Literal["similarities", "dissimilarities"] | None = None,
    channels: SubjectLabels | None = None,
    regions: SubjectLabels | Mapping[str, Any] | None = None,
    groups: SubjectLabels | None = None,
    test_images: Labels | None = None,
    stimuli: str | PathLike[str] | None = None,
    twins: Literal["together", "apart"] | None = None,
    drift: Literal["remove"] | None = None,
    predictions: bool = False,
    missing_values: Sequence[float] = (),
    real_values: Sequence[float] = (),
    allow_copies: bool = False,
    subject: str = "subject",
    population: str = "population",
    synthetic: bool = False,
    **options: Any,
) -> Results:
    """Align and score subjects against populations, as the workflow does.

    With several subjects, `images`, `channels`, `regions` and `groups` may each be a dict by
    subject.

    Args:
        features: for each seed, `image` (names) and an (images, units) array for each layer, such
            as an opened .npz file. Or a dict with such a list for each population.
        responses: (trials, channels), used as they are; NaN marks what is missing. Or a dict with
            such an array for each subject.
        images: (trials,) the name of the image in each trial.
        rdms: in place of `responses`, for `bases=["rsa"]`: a dissimilarity matrix for each session,
            square or condensed, or a dict of them by subject. `images` and `groups` then label
            the matrices' rows.
        rdm_values: what the cells of `rdms` are, where they behave as similarities.
        channels: (channels,) names; by default their positions from 0.
        regions: (channels,) each one's region, or a dict with each region's positions or mask.
        groups: (trials,) images with the same label stay in one fold.
        test_images: the names of a fixed test set, in place of folds; or "repeated", for the
            images that have repeats.
        stimuli: the folder, zip or array file of the images, in whose pixels twins are found.
        twins: whether near twins stay in one fold, as for a config's dataset.
        drift: "remove" vouches that the order was random and that responses do not overlap.
        predictions: also keep the held-out predictions of every channel.
        missing_values: codes for missing data among the responses, such as -9999.
        real_values: values that look like such a code, but were measured.
        allow_copies: trials, matrices, subjects or seeds that agree to within rounding were
            measured separately.
        subject: the tables' label for a single subject.
        population: the tables' label for a single population.
        synthetic: marks the tables, and so the figures.
        **options: `bases`, `analysis`, `verdicts` and `planner`, as in a config.
    """
    chosen = AnalysisOptions.of(resolve_options(options))
    _require_choice("twins", twins, "together", "apart")
    _require_choice("drift", drift, "remove")
    _require_choice("rdm_values", rdm_values, "similarities", "dissimilarities")
    labels = {"images": images, "channels": channels, "regions": regions, "groups": groups}
    dataset: dict[str, Any] = {
        "synthetic": synthetic,
        "missing_values": missing_values,
        "real_values": real_values,
    }
    dataset |= {"allow_copies": allow_copies, "rdm_values": rdm_values or ""}
    tested = _test_set(test_images)
    given, read = (responses, _responses) if rdms is None else (rdms, _rdms)
    if given is None or not (responses is None or rdms is None):
        raise InputError("Pass either responses or rdms.")
    if isinstance(given, Mapping):
        recordings = _subjects(read, given, labels, tested, dataset)
    else:
        recordings = {subject: read(given, labels, tested, dataset)}
    if isinstance(tested, list):
        require_shown(tested, (own.images for own in recordings.values()), "test_images")
    populations = _populations(features, population)
    sets = _twin_sets(next(iter(populations.values()))[0], stimuli, twins)
    first, analysis = next(iter(recordings.values())), chosen.analysis
    keys = {"together": twins == "together", "remove_drift": drift == "remove"}
    subjects = {
        name: Subject.prepare(name, own, first, analysis.folds, analysis.seed, sets, **keys)
        for name, own in recordings.items()
    }
    if stimuli is None:
        for split in {tuple(one.split.clusters): one.split for one in subjects.values()}.values():
            seeds = (seed.on(split.names) for seed, *_ in populations.values())
            refuse_divided_twins((divides_twins(split, map(s.lazy, s)) for s in seeds), twins)
    models = [
        Population.in_memory(name, seeds, allow_copies) for name, seeds in populations.items()
    ]
    predicted = _predict_all(subjects, models) if predictions else {}
    return Results(_score_all(subjects, models, chosen), chosen, predicted)


def _predict_all(
    subjects: Mapping[str, Subject], populations: Sequence[Population]
) -> dict[tuple[str, str, str], Predictions]:
    found = {}
    for subject, population in product(subjects.values(), populations):
        observed, layers = predict(subject, population)
        for layer, seeds, values in layers:
            own = Predictions(np.array(list(values)), list(seeds), observed)
            found[subject.name, population.name, layer] = own
    return found


def _score_all(
    subjects: Mapping[str, Subject], populations: Sequence[Population], options: AnalysisOptions
) -> list[LayerScores]:
    """Run the jobs that the workflow would, in the order of its tables."""
    analyses = list_analyses(list(subjects), options.bases)
    components: dict[str, Components] = {}
    found = (
        score_population(analyses, subjects, one, options.analysis, components=components)
        for one in populations
    )
    return [scored for own in found for scores, _ in own.values() for scored in scores]


def analyse(
    features: Seeds | Mapping[str, Seeds],
    responses: ArrayLike | Mapping[str, ArrayLike] | None = None,
    images: SubjectLabels = (),
    **options: Any,
) -> pd.DataFrame:
    """Give the table that the workflow writes as reliability.tsv. `analyse_all` has the options."""
    return analyse_all(features, responses, images, **options).reliability
