"""The one decomposition of a region, which serves `brain_pc` and every decoder."""

import numpy as np

from integrated_reliability.alignment.projection import Projection, project_channels
from integrated_reliability.alignment.ridge import Spectrum
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.alignment.trials import Trials, filled
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1


def decompose_region(trials: Trials, channels: np.ndarray) -> list[Projection]:
    """Decompose each fold's trial-averaged training responses, and score its single test trials.

    Returns:
        For each fold, a projection whose held-out scores are (repeats, test images, rank).
    """
    averages, _ = trials.averaged(channels)
    split = trials.split
    return [
        project_channels(
            filled(averages[split.training(fold)]), trials.single(split.testing(fold), channels)
        )
        for fold in range(split.count)
    ]


def decompose_regions(subject: Subject) -> dict[str, list[Projection]]:
    """Decompose each of a subject's regions."""
    regions = subject.responses.regions
    return {name: decompose_region(subject.trials, channels) for name, channels in regions.items()}


def write_components(path: FilePath, subject: Subject) -> None:
    """Decompose and store each of a subject's regions."""
    with container.create(path, "brain components", FORMAT_VERSION, {}) as file:
        container.write_names(file, "regions", subject.responses.regions)
        for region, channels in enumerate(subject.responses.regions.values()):
            for fold, projection in enumerate(decompose_region(subject.trials, channels)):
                file[f"{region}/{fold}/eigenvalues"] = projection.spectrum.eigenvalues
                file[f"{region}/{fold}/left"] = projection.spectrum.left
                file[f"{region}/{fold}/held_out"] = projection.held_out


def read_components(path: FilePath, limit: int | None = None) -> dict[str, list[Projection]]:
    """Read the folds of each region, with up to `limit` components."""
    with container.open_stored(path, "brain components", FORMAT_VERSION) as file:
        regions = {}
        for position, name in enumerate(container.read_names(file, "regions")):
            group = file[str(position)]
            regions[name] = [
                Projection(
                    Spectrum(fold["eigenvalues"][:limit], fold["left"][:, :limit]),
                    fold["held_out"][..., :limit],
                )
                for fold in (group[str(number)] for number in range(len(group)))
            ]
        return regions
