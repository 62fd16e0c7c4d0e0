"""What figures and the findings page call things."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from integrated_reliability.analysis.scored import ALL_LAYERS
from integrated_reliability.stats.inference import verdicts

VERDICT_PHRASES = {
    verdicts.RELIABILITY_LIMITED: "as good as these data can show",
    verdicts.MISMATCH: "falls short of the brain",
    verdicts.NETWORK_MISMATCH: "this one network falls short",
    verdicts.UNDETERMINED: "these data do not settle it",
}
# A smaller extrapolation would not show in two decimals.
LEAST_EXTRAPOLATION = 0.005
_LONGEST_NAME = 30


def when(applies: ArrayLike, text: str) -> str:
    """Give the text if it applies, to any row where there are several, and otherwise none."""
    return text if np.any(applies) else ""


def spoken(name: str) -> str:
    """Turn a verdict or a column's name into words."""
    return name.replace("_", " ")


def counted(count: int, noun: str) -> str:
    """Write a number with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(name: str) -> str:
    """Cut the middle out of a name that would crowd out its panel."""
    # Layers' names differ at their ends.
    return name if len(name) <= _LONGEST_NAME else f"{name[:8]}…{name[9 - _LONGEST_NAME :]}"


def region_name(region: str) -> str:
    """Name a region in words. A dataset without regions has one, which is called `all`."""
    return {"all": "all channels", "all regions": region}.get(region, f"region {region}")


def layer_name(layer: str) -> str:
    """Name a layer, or the mean over layers, at the start of a line."""
    return "Mean of all layers" if layer == ALL_LAYERS else f"Layer {shortened(layer)}"


def case_name(row: Mapping[str, str], keys: Sequence[str]) -> str:
    """Join the names that tell a panel's rows from others, as in `model resnet, region V4`."""
    names = {
        key: f"{noun} {shortened(row[key])}"
        for key, noun in (("population", "model"), ("region", "region"), ("subject", "subject"))
        if key in keys
    }
    return ", ".join(name for name in names.values() if name != "region all")
