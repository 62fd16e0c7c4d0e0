"""The features of a population's seeds, joined to a subject's images."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, Self

import numpy as np

from integrated_reliability.alignment.conditioning import find_shrinkage
from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage.activations import SeedActivations
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.copies import copied_seeds, find_originals
from integrated_reliability.storage.image_names import match_names


class Layers(Protocol):
    """One seed's layers as (images, units), and the seed's own names for those `images`."""

    images: list[str]

    def __getitem__(self, layer: str, /) -> np.ndarray: ...

    def __iter__(self) -> Iterator[str]: ...


class SeedArrays:
    """One seed's layers in memory. `where` names it in errors."""

    def __init__(self, where: str, images: list[str], layers: Mapping[str, np.ndarray]) -> None:
        self.where, self.images, self.layers = where, images, layers
        self._rows: list[int] | slice = slice(None)

    def __getitem__(self, layer: str) -> np.ndarray:
        return self.layers[layer][self._rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self.layers)

    def on(self, images: Sequence[str]) -> "SeedArrays":
        """Select from all the seed's images. A layer is copied only when it is read."""
        rows = match_names(images, self.images, self.where)
        selected = SeedArrays(self.where, [self.images[row] for row in rows], self.layers)
        selected._rows = rows
        return selected


@dataclass(frozen=True)
class Layer:
    """One layer of the seeds that differ in it. Seeds that share a frozen layer count once.

    Attributes:
        seeds: float32 (images, units) for each of them, with any very large directions shrunk.
            `Features.read` gives a layer as it is.
        on_anchor: the same on the anchor's images.
        distinct: (all seeds,) which seeds these are.
    """

    name: str
    seeds: list[np.ndarray]
    on_anchor: list[np.ndarray]
    distinct: np.ndarray

    @property
    def description(self) -> str:
        """Say what the features are, for a verdict to name them."""
        return f"{self.seeds[0].shape[1]:,} units"


@dataclass(frozen=True)
class Features:
    """Each seed's layers on one list of images."""

    seeds: Mapping[str, Layers]

    @cached_property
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

    @property
    def images(self) -> list[str]:
        """Name the images as the features do, however a subject spells them."""
        return next(iter(self.seeds.values())).images

    def read(self, seed: str, layer: str) -> np.ndarray:
        """Load one seed's layer, as float32 (images, units)."""
        values = np.ascontiguousarray(self.seeds[seed][layer], dtype=np.float32)
        if not np.isfinite(values).all():
            raise InputError(f"Layer {layer!r} of seed {seed!r} is not finite. Remove the seed.")
        if (values == values[0]).all():
            raise InputError(
                f"Layer {layer!r} of seed {seed!r} is the same for every image, so nothing can "
                "be fitted. Remove the layer or the seed."
            )
        return values

    def _originals(self, layer: str) -> list[int]:
        return find_originals([self.read(seed, layer) for seed in self.seeds])

    @cached_property
    def _copies(self) -> list[str]:
        """Seeds may share a frozen layer, but not all layers."""
        originals = {layer: self._originals(layer) for layer in self.layers}
        return list(copied_seeds(list(self.seeds), originals))

    def layer(self, layer: str, anchor: "Features | None" = None) -> Layer:
        """Load one layer. The `anchor`'s images decide what is shared and what is shrunk."""
        anchor = anchor or self
        arrays = [anchor.read(seed, layer) for seed in self.seeds]
        distinct = np.equal(find_originals(arrays), range(len(arrays)))
        if not distinct.all() and anchor._copies:
            raise InputError(anchor._copies[0])
        seeds, on_anchor = [], []
        for seed, values, is_distinct in zip(self.seeds, arrays, distinct, strict=True):
            if is_distinct:
                shrink = find_shrinkage(values).apply
                on_anchor.append(shrink(values))
                seeds.append(on_anchor[-1] if anchor is self else shrink(self.read(seed, layer)))
        return Layer(layer, seeds, on_anchor, distinct)


@dataclass(frozen=True)
class Population:
    """Networks that differ only in their seed.

    Attributes:
        seeds: opens each seed's layers, for the named images in that order.
    """

    name: str
    seeds: Mapping[str, Callable[[Sequence[str]], Layers]]
    synthetic: bool = False

    @classmethod
    def in_memory(cls, name: str, seeds: Sequence[SeedArrays]) -> Self:
        """Name the seeds by their position."""
        return cls(name, {str(position): seed.on for position, seed in enumerate(seeds)})

    @classmethod
    def stored(
        cls, paths: Sequence[FilePath], name: str, seeds: Sequence[str], synthetic: bool
    ) -> Self:
        """Open activations lazily. `paths` has the same number for each seed, seed by seed."""
        each = len(paths) // len(seeds)
        files = {seed: paths[at * each : (at + 1) * each] for at, seed in enumerate(seeds)}
        return cls(
            name, {seed: partial(SeedActivations, own) for seed, own in files.items()}, synthetic
        )

    def on(self, images: Sequence[str]) -> Features:
        """Join every seed to these images."""
        return Features({seed: layers(images) for seed, layers in self.seeds.items()})
