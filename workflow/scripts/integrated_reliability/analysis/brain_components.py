"""The decompositions of a region, which serve `brain_pc` and every decoder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product, zip_longest

import h5py
import numpy as np

from integrated_reliability.analysis.scored import Site
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.stats.blocks import LazyMatrix, SelectedRows
from integrated_reliability.stats.design.trials import TrialMeans, Trials
from integrated_reliability.stats.fit.channel_components import (
    gap_loadings,
    leading_scores,
    project_channels,
)
from integrated_reliability.stats.fit.projection import AnyProjection, Projection, ReducedProjection
from integrated_reliability.stats.fit.ridge import Spectrum
from integrated_reliability.stats.fit.tridiagonal import Tridiagonal
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 4
# Twice the paper's 512. Later PCs get no asymptote, which bounds the stored size.
_MOST_CROSSED = 1024


@dataclass(frozen=True)
class RegionComponents:
    """The PCs of one region.

    Attributes:
        folds: the PCs of each fold's training means, with its single test trials' scores as
            (repeats, test images, rank).
        halves: for each of `Split.halves`, its scores on the PCs of the other half. PCs lean
            towards the noise that they were fitted to, so power must be measured on other images.
        gaps: (images, channels) the trial means of the channels that lack some images.
        loadings: for each half, their (channels, rank) weights in the PCs that it is scored on.
        nearby: each fold's scores of `Trials.nearby`, like its test trials'; none without drift.
    """

    folds: Sequence[AnyProjection]
    halves: Sequence[TrialMeans]
    gaps: np.ndarray
    loadings: Sequence[np.ndarray]
    nearby: Sequence[np.ndarray] = ()

    @property
    def nearby_folds(self) -> list[AnyProjection]:
        """The folds, with the neighbours in place of the test trials."""
        pairs = zip(self.folds, self.nearby, strict=False)
        return [replace(fold, held_out=scores) for fold, scores in pairs]

    def leading(self, limit: int) -> tuple[list[Projection], list[np.ndarray]]:
        """Give `folds` and `nearby` on the leading PCs that all folds have."""
        count, folds, nearby = min(limit, *(fold.rank for fold in self.folds)), [], []
        for fold, others in zip_longest(self.folds, self.nearby):
            held_out = fold.held_out if others is None else np.concatenate([fold.held_out, others])
            both = replace(fold, held_out=held_out).leading(count)
            folds.append(replace(both, held_out=both.held_out[: len(fold.held_out)]))
            if others is not None:
                nearby.append(both.held_out[len(fold.held_out) :])
        return folds, nearby


def _cross(
    trials: Trials, channels: np.ndarray, images: np.ndarray, fitted: LazyMatrix
) -> tuple[TrialMeans, Spectrum]:
    """Score the trials of `images` on the PCs of the trial means `fitted`, and average them."""
    rows = trials.rows[:, images]
    neighbours = trials.drift.neighbours if trials.drift.is_certain else None

    def held_out(run: slice) -> np.ndarray:
        own = trials.gather(rows[rows >= 0], channels[run])
        if not neighbours:
            return own[None]
        return np.stack([own, neighbours.responses(trials.values, rows[rows >= 0], channels[run])])

    projection = leading_scores(fitted, held_out, _MOST_CROSSED)
    scores = projection.held_out
    by_image = np.full((len(scores), *rows.shape, scores.shape[-1]), np.nan, np.float32)
    by_image[:, rows >= 0] = scores
    means = TrialMeans.of(by_image[0])
    if neighbours:
        means = means.with_drift(by_image[0], by_image[1], neighbours.weights(rows))
    return means, projection.spectrum


def _test_trials(
    trials: Trials, channels: np.ndarray, images: np.ndarray, run: slice
) -> np.ndarray:
    """Give (repeats, images, channels) trials, followed by their neighbours if anything drifts."""
    single, others = trials.single(images, channels[run]), trials.nearby(images, channels[run])
    return single if others is None else np.concatenate([single, others])


def decompose_region(trials: Trials, channels: np.ndarray) -> RegionComponents:
    """Decompose the trial means of each fold's training images, and of each half."""
    averages, split, repeats = trials.averaged(channels)[0], trials.split, trials.scored_repeats
    # An image or a channel without any value is no gap.
    missing = np.isnan(averages)
    missing = missing[~missing.all(axis=1)]
    gaps = averages[:, missing.any(axis=0) & ~missing.all(axis=0)]
    halves, loadings, folds, nearby = [], [], [], []
    # The halves first, since they leave less behind.
    for own, other in (split.halves, split.halves[::-1]):
        means, spectrum = _cross(trials, channels, own, SelectedRows(averages, other))
        halves.append(means)
        loadings.append(gap_loadings(gaps[other], spectrum))
    for fold in range(split.count):
        projection = project_channels(
            SelectedRows(averages, split.training(fold)),
            partial(_test_trials, trials, channels, split.testing(fold)),
        )
        folds.append(replace(projection, held_out=projection.held_out[:repeats]))
        if trials.drift.neighbours:
            nearby.append(projection.held_out[repeats:])
    return RegionComponents(folds, halves, gaps, loadings, nearby)


def decompose_regions(subject: Subject) -> dict[Site, RegionComponents]:
    """Decompose each of a subject's regions, in each bin of time."""
    sites = subject.responses.region_columns()
    return {site: decompose_region(subject.trials, columns) for site, columns in sites.items()}


def _write_fold(group: h5py.Group, fold: AnyProjection) -> None:
    arrays = dict(vars(fold.spectrum if isinstance(fold, Projection) else fold.reduced))
    group.update({f"panels/{at}": panel for at, panel in enumerate(arrays.pop("panels", ()))})
    group.update(arrays, held_out=fold.held_out)


def _read_fold(group: h5py.Group) -> AnyProjection:
    eigenvalues, held_out = group["eigenvalues"][()], group["held_out"][()]
    if "left" in group:
        return Projection(Spectrum(eigenvalues, group["left"][()]), held_out)
    panels = [panel[()] for panel in _numbered(group["panels"])]
    reduced = Tridiagonal(eigenvalues, group["diagonal"][()], group["beside"][()], panels)
    return ReducedProjection(reduced, held_out)


def write_components(path: FilePath, subject: Subject) -> None:
    """Decompose and store each of a subject's regions."""
    with container.create(path, "brain components", FORMAT_VERSION, {}) as file:
        container.write_names(file, "regions", subject.responses.regions)
        if subject.responses.times is not None:
            file["times"] = subject.responses.times
        for region, channels in enumerate(subject.responses.region_columns().values()):
            components = decompose_region(subject.trials, channels)
            for fold, projection in enumerate(components.folds):
                _write_fold(file.create_group(f"{region}/{fold}"), projection)
            for fold, scores in enumerate(components.nearby):
                file[f"nearby/{region}/{fold}"] = scores
            file[f"gaps/{region}"] = components.gaps
            for half, means in enumerate(components.halves):
                file[f"loadings/{region}/{half}"] = components.loadings[half]
                for name, values in vars(means).items():
                    file[f"halves/{region}/{half}/{name}"] = values


def _numbered(group: h5py.Group) -> list[h5py.Group]:
    return [group[str(number)] for number in range(len(group))]


def read_components(path: FilePath) -> dict[Site, RegionComponents]:
    """Read each site. Version 1 has no halves, version 2 no gaps, and version 3 no times."""
    with container.open_stored(path, "brain components", FORMAT_VERSION) as file:
        times = file["times"][()].tolist() if "times" in file else [None]
        return {
            site: RegionComponents(
                [_read_fold(fold) for fold in _numbered(file[str(region)])],
                [
                    TrialMeans(**{key: values[()] for key, values in half.items()})
                    for half in _numbered(file.get(f"halves/{region}", {}))
                ],
                file.get(f"gaps/{region}", np.empty((0, 0)))[()],
                [weights[()] for weights in _numbered(file.get(f"loadings/{region}", {}))],
                [scores[()] for scores in _numbered(file.get(f"nearby/{region}", {}))],
            )
            for region, site in enumerate(product(container.read_names(file, "regions"), times))
        }
