"""Datasets of kind `demo`: files in NSD's layout, which rules generate."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.common.schemas import schema, with_defaults
from integrated_reliability.datasets.base import Needs, Params, RecordingSize
from integrated_reliability.datasets.demo.design import REPEATS, SIMILARITY, SUBJECTS
from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.base import NsdLayout
from integrated_reliability.networks.sources.base import ModelSource
from integrated_reliability.networks.sources.registry import parse_population
from integrated_reliability.networks.sources.trained import Trained

# With fewer, a session's standard deviation is off by over 15%, and z-scoring adds that as noise.
_FEWEST_TRIALS_PER_SESSION = 20


@dataclass(frozen=True)
class Demo(NsdLayout):
    """The further fields are the config's keys; `planned_sessions` is its `sessions`."""

    own_images: int
    shared_images: int
    planned_sessions: int
    voxels: int
    training_images: int
    teachers: int
    seed: int

    @classmethod
    def parse(cls, entry: Mapping[str, Any], downloads: str) -> "Demo":
        """Build it, with the place and the names of the files that demo.smk writes."""
        return cls(
            name=entry["name"],
            synthetic=True,
            source=f"results/{entry['name']}/synthetic",
            subject_names=tuple(map(release.subject_name, entry["subjects"])),
            regions=tuple(SIMILARITY),
            space="func1pt8mm",
            betas="betas_fithrf",
            zscore=True,
            own_images=entry["own_images"],
            shared_images=entry["shared_images"],
            planned_sessions=entry["sessions"],
            voxels=entry["voxels"],
            training_images=entry["training_images"],
            teachers=entry["teachers"],
            seed=entry["seed"],
        )

    def released_sessions(self, subject: str) -> int:
        """Count a subject's sessions. The last subject stops one early, as some of NSD's did."""
        stops_early = subject == release.subject_name(SUBJECTS)
        return self.planned_sessions - 1 if stops_early else self.planned_sessions

    def size(self, subject: str) -> RecordingSize:
        """Count a subject's trials, and the images and voxels that were planned."""
        images = self.own_images + self.shared_images
        trials = REPEATS * images // self.planned_sessions * self.released_sessions(subject)
        return RecordingSize(trials, images, len(SIMILARITY) * self.voxels)

    def inspect(self, needs: Needs) -> Inspection:
        """Report the planned sizes and the planted truth."""
        found = Inspection()
        for subject in self.subjects:
            size = self.size(subject)
            found.findings.append(
                f"{subject} (synthetic): {size.trials:,} trials of up to {size.images:,} images, "
                f"{size.channels:,} voxels."
            )
        if REPEATS * size.images < _FEWEST_TRIALS_PER_SESSION * self.planned_sessions:
            found.problems.append(
                f"{self.name} would have sessions of under {_FEWEST_TRIALS_PER_SESSION} trials, "
                "too few to z-score. Lower `sessions`, or raise `own_images`."
            )
        with found.collecting():
            population = self._modelled(needs.populations)
            whose = population.name if population else "a small ResNet with the default recipe"
            truth = " and ".join(f"{value:g} in {region}" for region, value in SIMILARITY.items())
            layer = self.teacher_params(needs.populations)["layer"]
            found.findings.append(f"The true similarity to {layer} of {whose} is {truth}.")
        return found

    def _modelled(self, populations: Iterable[ModelSource]) -> Trained | None:
        """Find the first population that trains on the demo's images."""
        images = self.path("training-images.zip")
        for population in populations:
            if isinstance(population, Trained) and os.path.normpath(population.images) == images:
                return population
        return None

    def teacher_params(self, populations: Iterable[ModelSource]) -> Params:
        """Give the teachers that population's recipe and last layer, but none of its seeds."""
        population = self._modelled(populations) or _default_population()
        pooling = population.pooling
        return {
            "teachers": self.teachers,
            "seed": self.seed,
            "recipe": population.recipe,
            "architecture": population.architecture,
            "layer": population.layers[-1],
            # Means on any grid hold the mean of the whole image, and teachers share that best.
            "pooling": {"grid": 1} | pooling if pooling["kind"] == "mean" else pooling,
            "preprocess": population.preprocess,
        }

    @property
    def betas_memory_mb(self) -> float:
        """The peak of writing a session: four float64 volumes, each the size of 16 regions."""
        trials, images, _ = self.size("subj01")
        values = self.voxels * (4 * 16 * trials / self.planned_sessions + 6 * images)
        return 400 + 8 * values / 1e6


def _default_population() -> Trained:
    entry = with_defaults(
        {"name": "teachers", "train": {"images": "cifar10"}}, schema("population")
    )
    population = parse_population(entry, downloads="", device="cpu")
    assert isinstance(population, Trained)
    return population
