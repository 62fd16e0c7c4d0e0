"""Datasets of kind `demo`: files in NSD's layout, which rules generate."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.common.schemas import schema, with_defaults
from integrated_reliability.datasets.base import Needs, Params, RecordingSize
from integrated_reliability.datasets.demo.design import REPEATS, SIMILARITY, SUBJECTS
from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.base import NsdLayout
from integrated_reliability.networks.sources.base import ModelSource
from integrated_reliability.networks.sources.trained import Trained

# With fewer, a session's standard deviation is off by over 15%, and z-scoring adds that as noise.
_FEWEST_TRIALS_PER_SESSION = 20


class Demo(NsdLayout):
    """Its `entry` has the keys of kind `demo` too."""

    @classmethod
    def parse(cls, entry: Mapping[str, Any], downloads: str) -> "Demo":
        """Build it, with the place and the names of the files that demo.smk writes."""
        written = {
            "source": f"results/{entry['name']}/synthetic",
            "synthetic": True,
            "regions": list(SIMILARITY),
            "space": "func1pt8mm",
            "betas": "betas_fithrf",
            "zscore": True,
        }
        return cls(entry["name"], True, {**entry, **written}, downloads)

    def released_sessions(self, subject: str) -> int:
        """Count a subject's sessions. The last subject stops one early, as some of NSD's did."""
        return self.entry["sessions"] - (subject == release.subject_name(SUBJECTS))

    def size(self, subject: str) -> RecordingSize:
        """Count a subject's trials, and the images and voxels that were planned."""
        images = self.entry["own_images"] + self.entry["shared_images"]
        trials = REPEATS * images // self.entry["sessions"] * self.released_sessions(subject)
        return RecordingSize(trials, images, len(SIMILARITY) * self.entry["voxels"])

    def inspect(self, needs: Needs) -> Inspection:
        """Report the planned sizes and the planted truth."""
        found = Inspection()
        for subject in self.subjects:
            size = self.size(subject)
            found.findings.append(
                f"{subject} (synthetic): {size.trials:,} trials of up to {size.images:,} images, "
                f"{size.channels:,} voxels."
            )
        if REPEATS * size.images < _FEWEST_TRIALS_PER_SESSION * self.entry["sessions"]:
            found.problems.append(
                f"{self.name} would have sessions of under {_FEWEST_TRIALS_PER_SESSION} trials, "
                "too few to z-score. Lower `sessions`, or raise `own_images`."
            )
        population = self._modelled(needs.populations)
        truth = " and ".join(f"{value:g} in {region}" for region, value in SIMILARITY.items())
        found.findings.append(
            f"The true similarity to {population.layers[-1]} of {population.name} is {truth}."
        )
        return found

    def _modelled(self, populations: Iterable[ModelSource]) -> Trained:
        """Find the first population that trains on the demo's images, or make one up."""
        images = self.path("training-images.zip")
        for population in populations:
            if isinstance(population, Trained) and os.path.normpath(population.images) == images:
                return population
        entry = {"name": "a small ResNet with the default recipe", "train": {}}
        return Trained.parse(with_defaults(entry, schema("population")), "", "cpu")

    def settings(self, wildcards: Mapping[str, str], *keys: str) -> Params:
        """Give these keys of the entry, and the numbers of a job's subject and session."""
        numbers = {key: int(value) for key, value in wildcards.items() if key != "dataset"}
        return {key: self.entry[key] for key in keys} | numbers

    def teacher_params(self, populations: Iterable[ModelSource]) -> Params:
        """Give the teachers that population's recipe and last layer, but none of its seeds."""
        population = self._modelled(populations)
        pooling = population.pooling
        return {
            "teachers": self.entry["teachers"],
            "seed": self.entry["seed"],
            "recipe": population.recipe,
            "architecture": population.architecture,
            "layer": population.layers[-1],
            # Means on any grid hold the mean of the whole image, and teachers share that best.
            "pooling": {"grid": 1} | pooling if pooling["kind"] == "mean" else pooling,
            "preprocess": population.preprocess,
        }

    @property
    def teachers_cost(self) -> tuple[float, float]:
        """The MB and the minutes that training the teachers takes."""
        images = self.entry["training_images"]
        return 2000 + images / 100, 10 + self.entry["teachers"] * images / 2000

    @property
    def betas_memory_mb(self) -> float:
        """The peak of writing a session: four float64 volumes, each the size of 16 regions."""
        trials, images, _ = self.size("subj01")
        values = self.entry["voxels"] * (4 * 16 * trials / self.entry["sessions"] + 6 * images)
        return 400 + 8 * values / 1e6
