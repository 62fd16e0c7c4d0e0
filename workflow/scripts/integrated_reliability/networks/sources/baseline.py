"""One deterministic model with no weights, against which networks are set."""

# The base classes document the methods.
# ruff: noqa: D102

from typing import Any

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.errors import listing
from integrated_reliability.networks.catalogue import BASELINE_KEYS, BASELINES
from integrated_reliability.networks.sources.base import Entry, Params
from integrated_reliability.networks.sources.network import NetworkSource


class Baseline(NetworkSource):
    """`baseline/pixels` or `baseline/gabor`."""

    kind = "baseline"
    description = "is a baseline"
    keys = ("architecture", "preprocess")
    is_baseline = True

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return entry.get("architecture") in BASELINES

    def __post_init__(self) -> None:
        stated = [k for k, value in self.entry.get("preprocess", {}).items() if value is not False]
        if fixed := [key for key in stated if key not in BASELINE_KEYS]:
            raise self.refusal(
                f"is a baseline, whose {listing(fixed)} under `preprocess` is fixed. Remove it."
            )

    @property
    def layers(self) -> list[str]:
        return [self.model.removeprefix("baseline/")]

    @property
    def seeds(self) -> list[str]:
        return ["fixed"]

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
        from integrated_reliability.networks.baselines import baseline_model

        return baseline_model(architecture["name"])

    def _inspect_networks(self, job: Params, found: Inspection) -> None:
        model = self.load(self.architecture, {}, "")
        found.findings.append(f"{model.layer}: {model.description}.")
        found.units = model.units
