"""The workflow's analysis as one function on arrays in memory."""

from collections.abc import Mapping, Sequence
from itertools import product
from os import PathLike, fspath
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from integrated_reliability.analysis.other_subjects import OtherBrains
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
from integrated_reliability.analysis.scored import LayerScores
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import AnalysisOptions
from integrated_reliability.common.schemas import resolve_options
from integrated_reliability.datasets.files.fixed_split import require_shown
from integrated_reliability.datasets.files.subject import REPEATED, SubjectFiles
from integrated_reliability.datasets.time_bins import Times
from integrated_reliability.errors import InputError
from integrated_reliability.interactive.features import Seeds, read_features
from integrated_reliability.interactive.recordings import (
    Labels,
    TestSet,
    read_rdms,
    read_responses,
    read_subjects,
)
from integrated_reliability.interactive.results import Results
from integrated_reliability.stats.design.window import summary_times
from integrated_reliability.storage.predictions import Predictions

# The same for all subjects, or a dict with each subject's own.
SubjectLabels = Labels | Mapping[str, Labels]


def _test_set(given: Labels | None) -> TestSet:
    if isinstance(given, str) and given != REPEATED:
        raise InputError(f"test_images is {given!r}. Pass a list of names, or {REPEATED!r}.")
    return given if given is None or isinstance(given, str) else [str(name) for name in given]


def _require_choice(name: str, value: object, *choices: str) -> None:
    if value is not None and value not in choices:
        raise InputError(
            f"{name} cannot be {value!r}. Pass {' or '.join(map(repr, choices))}, or leave it out."
        )


def _twin_sets(
    first: SeedArrays | None, stimuli: str | PathLike[str] | None, twins: str | None
) -> list[list[str]]:
    if stimuli is not None and twins != "apart":
        return twins_in_pixels(fspath(stimuli))
    if first is None or twins != "together":
        return []
    return twins_in_features(first.images, first.layers.values())


def analyse_all(
    features: Seeds | Mapping[str, Seeds | str],
    responses: ArrayLike | Mapping[str, ArrayLike] | None = None,
    images: SubjectLabels = (),
    *,
    rdms: ArrayLike | Mapping[str, ArrayLike] | None = None,
    rdm_values: Literal["similarities", "dissimilarities"] | None = None,
    channels: SubjectLabels | None = None,
    regions: SubjectLabels | Mapping[str, Any] | None = None,
    groups: SubjectLabels | None = None,
    axes: Sequence[str] = (),
    times: Times | Mapping[str, Times] | None = None,
    window: Sequence[float] | None = None,
    bin_width: float | None = None,
    reliability: ArrayLike | Mapping[str, ArrayLike] | None = None,
    test_images: Labels | None = None,
    stimuli: str | PathLike[str] | None = None,
    twins: Literal["together", "apart"] | None = None,
    drift: Literal["remove"] | None = None,
    predictions: bool = False,
    baselines: Sequence[str] = (),
    missing_values: Sequence[float] = (),
    real_values: Sequence[float] = (),
    joint: bool = False,
    allow_copies: bool = False,
    allow_shared_noise: bool = False,
    subject: str = "subject",
    population: str = "population",
    synthetic: bool = False,
    **options: Any,
) -> Results:
    """Align and score subjects against populations, as the workflow does.

    With several subjects, `images`, `channels`, `regions`, `groups`, `times` and `reliability` may
    each be a dict by subject.

    Args:
        features: for each seed, `image` (names) and an (images, units) array for each layer, such
            as an opened .npz file. Or a dict with such a list for each population, or
            "baseline/other-subjects" in its place.
        responses: (trials, channels), or (trials, channels, time) with `times`. They are used as
            they are; NaN marks what is missing. Or a dict with such an array for each subject.
        images: (trials,) the name of the image in each trial, or of a folder of images.
        rdms: in place of `responses`, for `bases=["rsa"]`: a dissimilarity matrix for each session,
            square or condensed, or a dict of them by subject. `images` and `groups` then label
            the matrices' rows.
        rdm_values: what the cells of `rdms` are, where they behave as similarities.
        channels: (channels,) names; by default their positions from 0.
        regions: (channels,) each one's region, or a dict with each region's positions or mask.
        groups: (trials,) images with the same label stay in one fold.
        axes: those of `responses`, if they are in another order; or of `rdms` with a time axis.
        times: each sample's time in ms, or {"start": first, "step": step}.
        window: the start and the stop, in ms, of the samples to use. Alone, it makes one bin.
        bin_width: the ms over which samples are averaged.
        reliability: (channels,) that of responses that are already averaged over repeats.
        test_images: the names of a fixed test set, in place of folds; or "repeated", for the
            images that have repeats.
        stimuli: the folder, zip or array file of the images, in whose pixels twins are found.
        twins: whether near twins stay in one fold, as for a config's dataset.
        drift: "remove" vouches that the order was random and that responses do not overlap.
        predictions: also keep the held-out predictions of every channel.
        baselines: the populations that `added` sets every other against, however many there are.
        missing_values: codes for missing data among the responses, such as -9999.
        real_values: values that look like such a code, but were measured.
        joint: also fit all of each population's layers at once, as the layer `joint`.
        allow_copies: trials, matrices, subjects or seeds that agree to within rounding were
            measured separately.
        allow_shared_noise: score "baseline/other-subjects" although subjects' noise agrees.
        subject: the tables' label for a single subject.
        population: the tables' label for a single population.
        synthetic: marks the tables, and so the figures.
        **options: `bases`, `analysis`, `verdicts` and `planner`, as in a config.
    """
    chosen = AnalysisOptions.of(resolve_options(options))
    _require_choice("twins", twins, "together", "apart")
    _require_choice("drift", drift, "remove")
    _require_choice("rdm_values", rdm_values, "similarities", "dissimilarities")
    labels: dict[str, Any] = {
        "images": images,
        "channels": channels,
        "regions": regions,
        "groups": groups,
    }
    labels |= {"times": times, "reliability": reliability}
    dataset = SubjectFiles(
        subject,
        "responses" if rdms is None else "rdms",
        trials="images",
        axes=list(axes),
        window=[] if window is None else list(window),
        bin_width=bin_width,
        rdm_values=rdm_values or "",
        missing_values=missing_values,
        real_values=real_values,
        allow_copies=allow_copies,
        synthetic=synthetic,
    )
    tested = _test_set(test_images)
    given, read = (responses, read_responses) if rdms is None else (rdms, read_rdms)
    if given is None or not (responses is None or rdms is None):
        raise InputError("Pass either responses or rdms.")
    if isinstance(given, Mapping):
        recordings = read_subjects(read, given, labels, tested, dataset)
    else:
        recordings = {subject: read(given, labels, tested, dataset)}
    if isinstance(tested, list):
        # By the labels, since the recordings have lost the trials without any value.
        shown = images.values() if isinstance(images, Mapping) else [images]
        require_shown(tested, ([str(name) for name in own] for own in shown), "test_images")
    populations = read_features(features, population)
    for name in baselines:
        _require_choice("baselines", name, *populations)
    firsts = [seeds[0] for seeds in populations.values() if seeds]
    sets = _twin_sets(next(iter(firsts), None), stimuli, twins)
    first, analysis = next(iter(recordings.values())), chosen.analysis
    if first.times is not None and len(first.times) > 1:
        summary_times(first.times.tolist(), chosen.verdicts.summary_window)
    keys = {"together": twins == "together", "remove_drift": drift == "remove"}
    subjects = {
        name: Subject.prepare(name, own, first, analysis.folds, analysis.seed, sets, **keys)
        for name, own in recordings.items()
    }
    if stimuli is None and firsts:
        for split in {tuple(one.split.clusters): one.split for one in subjects.values()}.values():
            seeds = (seed.on(split.names) for seed in firsts)
            refuse_divided_twins((divides_twins(split, map(s.lazy, s)) for s in seeds), twins)
    models = [
        Population.in_memory(name, seeds, allow_copies, joint)
        if seeds
        else OtherBrains(name, subjects, allow_shared_noise)
        for name, seeds in populations.items()
    ]
    networks = [one for one in models if isinstance(one, Population)]
    predicted = _predict_all(subjects, networks) if predictions else {}
    baselines = [*baselines, *(one.name for one in models if isinstance(one, OtherBrains))]
    if not (scores := _score_all(subjects, models, chosen)):
        raise InputError("These bases give no score for these models. Add 'channel' to `bases`.")
    return Results(scores, chosen, predicted, baselines)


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
    subjects: Mapping[str, Subject],
    populations: Sequence[Population | OtherBrains],
    options: AnalysisOptions,
) -> list[LayerScores]:
    """Run the jobs that the workflow would, in the order of its tables."""
    analyses = list_analyses(list(subjects), options.bases)
    components: dict[str, Components] = {}
    found = (
        one.score(analyses, options.analysis)
        if isinstance(one, OtherBrains)
        else score_population(analyses, subjects, one, options.analysis, components=components)
        for one in populations
    )
    return [scored for own in found for scores, _ in own.values() for scored in scores]


def analyse(
    features: Seeds | Mapping[str, Seeds | str],
    responses: ArrayLike | Mapping[str, ArrayLike] | None = None,
    images: SubjectLabels = (),
    **options: Any,
) -> pd.DataFrame:
    """Give the table that the workflow writes as reliability.tsv. `analyse_all` has the options."""
    return analyse_all(features, responses, images, **options).reliability
