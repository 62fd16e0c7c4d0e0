"""One deterministic model with no weights, against which networks are set."""

# The base classes document the methods.
# ruff: noqa: D102

from dataclasses import replace
from typing import Any

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.errors import listing
from integrated_reliability.networks.catalogue import BASELINE_KEYS, BASELINES
from integrated_reliability.networks.sources.base import Entry, Params, refusal
from integrated_reliability.networks.sources.network import Network, NetworkSource


class Baseline(NetworkSource):
    """`baseline/pixels` or `baseline/gabor`."""

    kind = "baseline"
    description = "is a baseline"
    keys = ("architecture", "preprocess")
    is_baseline = True

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return entry.get("architecture") in BASELINES

    @classmethod
    def _network(cls, entry: Entry, downloads: str) -> Network:
        stated = [key for key, value in entry.get("preprocess", {}).items() if value is not False]
        if fixed := [key for key in stated if key not in BASELINE_KEYS]:
            raise refusal(
                entry["name"],
                f"is a baseline, whose {listing(fixed)} under `preprocess` is fixed. Remove it.",
            )
        layer = entry["architecture"].removeprefix("baseline/")
        return replace(Network.parse(entry, downloads), stated_layers=(layer,), pooling={})

    @property
    def seeds(self) -> list[str]:
        return ["fixed"]

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
        from integrated_reliability.networks.baselines import baseline_model

        return baseline_model(architecture["name"])

    def _inspect_networks(self, found: Inspection) -> None:
        import numpy as np

        model, size = self.load(self.network.architecture, {}, ""), self.network.preprocess["size"]
        found.findings.append(f"{model.layer}: {model.description}.")
        found.units = model.computes(np.zeros((size, size, 3), np.uint8)).size
