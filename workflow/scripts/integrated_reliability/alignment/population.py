"""The features of a population's seeds, joined to a subject's images."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from integrated_reliability.errors import InputError, listing

Layers = Mapping[str, np.ndarray]
# Gives each seed's layers as (images, units), for the named images in that order.
Population = Callable[[Sequence[str]], Mapping[str, Layers]]


@dataclass(frozen=True)
class Features:
    """Each seed's layers on one list of images."""

    seeds: Mapping[str, Layers]

    @property
    def layers(self) -> list[str]:
        """Name the layers, which all seeds must share."""
        (first, expected), *others = self.seeds.items()
        for seed, layers in others:
            if set(layers) != set(expected):
                raise InputError(
                    f"Seed {seed!r} has the layers {listing(layers)}, but seed {first!r} has "
                    f"{listing(expected)}. Give all seeds of a population the same layers."
                )
        return list(expected)

    def _are_copies(self, first: str, second: str) -> bool:
        """Seeds may share a frozen layer, but not all layers."""
        one, other = self.seeds[first], self.seeds[second]
        return all(np.array_equal(one[layer], other[layer]) for layer in one)

    def of(self, layer: str) -> list[np.ndarray]:
        """Load one layer of every seed, as float32 (images, units)."""
        arrays, owners = [], dict[bytes, str]()
        for seed, layers in self.seeds.items():
            values = np.ascontiguousarray(layers[layer], dtype=np.float32)
            if not np.isfinite(values).all():
                raise InputError(
                    f"Layer {layer!r} of seed {seed!r} is not finite. Remove the seed."
                )
            if (values == values[0]).all():
                raise InputError(
                    f"Layer {layer!r} of seed {seed!r} is the same for every image, so nothing can "
                    "be fitted. Remove the layer or the seed."
                )
            twin = owners.setdefault(hashlib.sha256(values.data).digest(), seed)
            if twin != seed and self._are_copies(twin, seed):
                raise InputError(
                    f"Seeds {twin!r} and {seed!r} are identical, which would pass for perfect "
                    "reliability. Remove the copy."
                )
            arrays.append(values)
        return arrays
