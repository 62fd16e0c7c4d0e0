"""The decompositions of a region, which serve `brain_pc` and every decoder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import h5py
import numpy as np

from integrated_reliability.alignment.projection import Projection, project_channels
from integrated_reliability.alignment.ridge import Spectrum
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.alignment.trials import TrialMeans, Trials, filled
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 2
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
        nearby: each fold's scores of `Trials.nearby`, like its test trials'; none without drift.
    """

    folds: Sequence[Projection]
    halves: Sequence[TrialMeans]
    nearby: Sequence[np.ndarray] = ()

    @property
    def nearby_folds(self) -> list[Projection]:
        """The folds, with the neighbours in place of the test trials."""
        pairs = zip(self.folds, self.nearby, strict=False)
        return [replace(fold, held_out=scores) for fold, scores in pairs]


def _cross(
    trials: Trials, channels: np.ndarray, images: np.ndarray, fitted: np.ndarray
) -> TrialMeans:
    """Score the trials of `images` on the PCs of the trial means `fitted`, and average them."""
    rows = trials.rows[:, images]
    sets = [trials.values[np.ix_(rows[rows >= 0], channels)].astype(np.float32, copy=False)]
    neighbours = trials.drift.neighbours if trials.drift.is_certain else None
    if neighbours:
        sets.append(neighbours.responses(trials.values, rows[rows >= 0], channels))
    held_out = np.stack(sets) if neighbours else sets[0][None]
    scores = project_channels(fitted, held_out, _MOST_CROSSED).held_out
    by_image = np.full((len(sets), *rows.shape, scores.shape[-1]), np.nan, np.float32)
    by_image[:, rows >= 0] = scores
    means = TrialMeans.of(by_image[0])
    if neighbours:
        return means.with_drift(by_image[0], by_image[1], neighbours.weights(rows))
    return means


def decompose_region(trials: Trials, channels: np.ndarray) -> RegionComponents:
    """Decompose the trial means of each fold's training images, and of each half."""
    averages, split = trials.averaged(channels)[0], trials.split
    folds, nearby = [], []
    for fold in range(split.count):
        single = trials.single(split.testing(fold), channels)
        others = trials.nearby(split.testing(fold), channels)
        held_out = single if others is None else np.concatenate([single, others])
        projection = project_channels(filled(averages[split.training(fold)]), held_out)
        folds.append(replace(projection, held_out=projection.held_out[: len(single)]))
        if others is not None:
            nearby.append(projection.held_out[len(single) :])
    halves = [
        _cross(trials, channels, own, filled(averages[other]))
        for own, other in (split.halves, split.halves[::-1])
    ]
    return RegionComponents(folds, halves, nearby)


def decompose_regions(subject: Subject) -> dict[str, RegionComponents]:
    """Decompose each of a subject's regions."""
    regions = subject.responses.regions
    return {name: decompose_region(subject.trials, channels) for name, channels in regions.items()}


def write_components(path: FilePath, subject: Subject) -> None:
    """Decompose and store each of a subject's regions."""
    with container.create(path, "brain components", FORMAT_VERSION, {}) as file:
        container.write_names(file, "regions", subject.responses.regions)
        for region, channels in enumerate(subject.responses.regions.values()):
            components = decompose_region(subject.trials, channels)
            for fold, projection in enumerate(components.folds):
                file[f"{region}/{fold}/eigenvalues"] = projection.spectrum.eigenvalues
                file[f"{region}/{fold}/left"] = projection.spectrum.left
                file[f"{region}/{fold}/held_out"] = projection.held_out
            for fold, scores in enumerate(components.nearby):
                file[f"nearby/{region}/{fold}"] = scores
            for half, means in enumerate(components.halves):
                for name, values in vars(means).items():
                    file[f"halves/{region}/{half}/{name}"] = values


def _numbered(group: h5py.Group) -> list[h5py.Group]:
    return [group[str(number)] for number in range(len(group))]


def read_components(path: FilePath, limit: int | None = None) -> dict[str, RegionComponents]:
    """Read each region, with up to `limit` components. Version 1 has no halves."""
    with container.open_stored(path, "brain components", FORMAT_VERSION) as file:
        return {
            name: RegionComponents(
                [
                    Projection(
                        Spectrum(fold["eigenvalues"][:limit], fold["left"][:, :limit]),
                        fold["held_out"][..., :limit],
                    )
                    for fold in _numbered(file[str(region)])
                ],
                [
                    TrialMeans(**{key: values[:, :limit] for key, values in half.items()})
                    for half in _numbered(file.get(f"halves/{region}", {}))
                ],
                [scores[..., :limit] for scores in _numbered(file.get(f"nearby/{region}", {}))],
            )
            for region, name in enumerate(container.read_names(file, "regions"))
        }
