"""A config, parsed once into typed objects."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Self

from integrated_reliability.common.analysis_settings import AnalysisOptions
from integrated_reliability.common.inspection import Inspection, refuse
from integrated_reliability.common.schemas import DESIGN_KEYS, Config, resolve_options
from integrated_reliability.datasets.base import Dataset, Needs
from integrated_reliability.datasets.registry import parse_dataset
from integrated_reliability.networks.sources.base import ModelSource
from integrated_reliability.networks.sources.registry import parse_population


@dataclass(frozen=True)
class Study:
    """What is compared with what, and how. Parsing it reads none of the user's data.

    Attributes:
        options: the keys `bases`, `analysis`, `verdicts` and `planner`.
        figures: that section as plain data, which only the drawing jobs parse.
        simulation: likewise, for the job that simulates.
        config: all that it was parsed from, for the record in provenance.json.
    """

    datasets: Mapping[str, Dataset]
    populations: Mapping[str, ModelSource]
    downloads: str
    device: str
    options: AnalysisOptions
    figures: Config
    simulation: Config
    config: Config

    @classmethod
    def of(cls, config: Config, downloads: str | None = None) -> Self:
        """Parse a resolved config. `downloads` is another path to its folder for downloads."""
        folder, found = downloads or config["downloads"], Inspection()
        populations = {}
        for entry in config["populations"]:
            with found.collecting():
                populations[entry["name"]] = parse_population(entry, folder, config["device"])
        refuse(found.problems)
        entries = ({k: v for k, v in e.items() if k not in DESIGN_KEYS} for e in config["datasets"])
        return cls(
            datasets={entry["name"]: parse_dataset(entry, folder) for entry in entries},
            populations=populations,
            downloads=folder,
            device=config["device"],
            options=AnalysisOptions.of(config),
            figures=config["figures"],
            simulation=config["simulation"],
            config=config,
        )

    @property
    def baselines(self) -> list[str]:
        """Name the populations that are no networks."""
        return [name for name, source in self.populations.items() if source.is_baseline]

    def population_params(self, population: str) -> Config:
        """Describe a population to the jobs that score it."""
        source = self.populations[population]
        keys = ("name", "seeds", "synthetic", "allow_copies", "joint")
        return {key: getattr(source, key) for key in keys}

    @cached_property
    def _default_analysis(self) -> Config:
        return dict(resolve_options({})["analysis"])

    def analysis_params(self, *ignored: str) -> Config:
        """Give the `analysis` keys, with defaults for those whose change must not rerun a job.

        `folds` is always among those, since a job takes its folds from `split_params`.
        """
        defaults = {key: self._default_analysis[key] for key in ("folds", *ignored)}
        return asdict(self.options.analysis) | defaults

    @property
    def needs_images(self) -> bool:
        """Whether some network has to be shown the stimuli."""
        return self.needs.images

    @property
    def needs(self) -> Needs:
        """What the study wants from each dataset."""
        analysis = self.options.analysis
        return Needs(
            list(self.populations.values()), self.options.bases, analysis.folds, analysis.seed
        )
