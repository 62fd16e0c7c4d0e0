"""The config keys that shape an analysis, typed. The config's schema has their defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class AnalysisSettings:
    """The `analysis` keys: how models and brains are aligned and scored."""

    seed: int
    folds: int
    components: int
    reference_seeds: int
    control: bool
    least_readout_exponent: float
    rsa_distance: str
    rsa_comparison: str


@dataclass(frozen=True)
class VerdictSettings:
    """The `verdicts` keys: how scores become verdicts."""

    margin: float
    false_discovery_rate: float
    summary_window: Sequence[float] | None = None


@dataclass(frozen=True)
class PlannerSettings:
    """The `planner` keys: the experiments to forecast for."""

    seeds: tuple[int, ...]
    trials: tuple[int, ...]
    image_multiples: tuple[float, ...]


@dataclass(frozen=True)
class AnalysisOptions:
    """All of them. `dataclasses.asdict` gives the plain data that a rule's params need."""

    bases: tuple[str, ...]
    analysis: AnalysisSettings
    verdicts: VerdictSettings
    planner: PlannerSettings

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """Take the keys from a config that is validated and has its defaults."""
        return cls(
            tuple(config["bases"]),
            AnalysisSettings(**config["analysis"]),
            VerdictSettings(**config["verdicts"]),
            PlannerSettings(**{key: tuple(counts) for key, counts in config["planner"].items()}),
        )
