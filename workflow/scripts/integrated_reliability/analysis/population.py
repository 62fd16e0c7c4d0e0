"""The features of a population's seeds, joined to a subject's images."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import Protocol, Self

import numpy as np

from integrated_reliability.analysis.scored import JOINT
from integrated_reliability.common.progress import progress
from integrated_reliability.errors import InputError, listing
from integrated_reliability.guards.copies import copied_seeds, find_originals
from integrated_reliability.stats.blocks import LazyMatrix
from integrated_reliability.stats.fit.joint import JointRepresentation
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.fit.workspace import Arrays, Workspace
from integrated_reliability.storage.activations import SeedActivations, by_stimulus
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.decompositions import (
    create_decompositions,
    read_stored,
    stored_images,
)
from integrated_reliability.storage.image_names import match_stimuli


class Layers(Protocol):
    """One seed's layers as (images, units), and the seed's own names for those `images`.

    `descriptions` says what a layer's units are, where that is known.
    """

    images: list[str]
    descriptions: dict[str, str]

    def lazy(self, layer: str, /) -> LazyMatrix:
        """Open a layer without copying it."""

    def __iter__(self) -> Iterator[str]: ...


class SeedArrays:
    """One seed's layers in memory. `where` names it in errors."""

    def __init__(self, where: str, images: list[str], layers: Mapping[str, np.ndarray]) -> None:
        self.where, self.images, self.layers = where, images, layers
        self.descriptions: dict[str, str] = {}
        self._rows = [[row] for row in range(len(images))]

    def lazy(self, layer: str) -> LazyMatrix:
        """Open a layer without copying it."""
        return by_stimulus(self.layers[layer], self._rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.layers)

    def on(self, images: Sequence[str]) -> "SeedArrays":
        """Select from all the seed's images. A layer is copied only when it is read."""
        names, rows = match_stimuli(images, self.images, self.where)
        selected = SeedArrays(self.where, names, self.layers)
        selected._rows, selected.descriptions = rows, self.descriptions
        return selected


@dataclass(frozen=True)
class Layer:
    """One layer of the seeds that differ in it. Seeds that share a frozen layer count once.

    Attributes:
        seeds: the layer of each of them.
        on_anchor: the same on the anchor's images.
        distinct: (all seeds,) which seeds these are.
        every_seed: the layer of all seeds, whether they differ or not.
        holds_rdms: whether each seed's `values` are a dissimilarity matrix, and no features.
    """

    name: str
    seeds: list[Representation]
    on_anchor: list[Representation]
    distinct: np.ndarray
    every_seed: list[Representation]
    stored_description: str | None = None
    holds_rdms: bool = False

    def anchored(self, anchor: "Layer") -> "Layer":
        """Add the layer on the anchor's images, which then decide which seeds differ."""
        seeds = list(compress(self.every_seed, anchor.distinct))
        return replace(self, seeds=seeds, on_anchor=anchor.seeds, distinct=anchor.distinct)

    @property
    def description(self) -> str:
        """Say what the features are, for a verdict to name them."""
        return self.stored_description or f"{self.seeds[0].units:,} units"


@dataclass(frozen=True, eq=False)
class Features:
    """Each seed's layers on one list of images.

    Attributes:
        population: whose they are.
    """

    seeds: Mapping[str, Layers]
    population: "Population"

    @cached_property
    def _own_layers(self) -> list[str]:
        (first, expected), *others = self.seeds.items()
        for seed, layers in others:
            if set(layers) != set(expected):
                raise InputError(
                    f"Seed {seed!r} has the layers {listing(layers)}, but seed {first!r} has "
                    f"{listing(expected)}. Give all seeds of a population the same layers."
                )
        return list(expected)

    @cached_property
    def layers(self) -> list[str]:
        """Name the layers, which all seeds must share. A single one has nothing to be joined to."""
        own = self._own_layers
        if self.population.joint and JOINT in own:
            raise InputError(f"`joint` adds the layer {JOINT!r}, but there is one. Rename that.")
        return [*own, JOINT] if self.population.joint and len(own) > 1 else own

    @property
    def images(self) -> list[str]:
        """Name the images as the features do, however a subject spells them."""
        return next(iter(self.seeds.values())).images

    @cached_property
    def _stored(self) -> FilePath | None:
        files = self.population.decomposed
        return next((path for path in files if stored_images(path) == self.images), None)

    def _originals(self, layer: str) -> list[int]:
        seeds = [layers.lazy(layer) for layers in self.seeds.values()]
        return find_originals(seeds, exact=self.population.allow_copies)

    @cached_property
    def _copies(self) -> list[str]:
        """Seeds may share a frozen layer, but not all layers."""
        originals = {layer: self._originals(layer) for layer in self._own_layers}
        return list(copied_seeds(list(self.seeds), originals))

    def _distinct(self, layer: str) -> Arrays:
        if self.population.counted:
            return {"distinct": np.isin(list(self.seeds), self.population.counted)}
        distinct = np.equal(self._originals(layer), range(len(self.seeds)))
        if not distinct.all() and not self.population.allow_copies and self._copies:
            raise InputError(self._copies[0])
        return {"distinct": distinct}

    @cached_property
    def _for_joint(self) -> Workspace:
        """What the layers leave for their joint fit: above all, their Gram matrices."""
        return Workspace(partial(read_stored, self._stored))

    def workspace(self, record: Callable[[str, Arrays], None] | None = None) -> Workspace:
        """Start the workspace of one layer. `record` is shown what is worth storing."""

        def keep(key: str, arrays: Arrays) -> None:
            if record:
                record(key, arrays)
            if self.population.joint and "/decomposition/" not in key and not key.startswith(JOINT):
                self._for_joint.get(key, lambda: arrays)

        return Workspace(partial(read_stored, self._stored), keep)

    def _open(self, name: str, workspace: Workspace) -> tuple[list[Representation], np.ndarray]:
        """Give a layer of every seed, and (seeds,) which of them differ."""
        key = str(self.layers.index(name))
        found = workspace.get(f"{key}/seeds", partial(self._distinct, name), lasting=True)
        seeds = [
            Representation(
                layers.lazy(name),
                self.images,
                f"Layer {name!r} of seed {seed!r}",
                workspace,
                f"{key}/{position}",
            )
            for position, (seed, layers) in enumerate(self.seeds.items())
        ]
        return seeds, found["distinct"]

    def layer(self, name: str, workspace: Workspace | None = None) -> Layer:
        """Open one layer. What is computed of it is kept for as long as the result is."""
        workspace = workspace or self.workspace()
        if name in self._own_layers:
            seeds, distinct = self._open(name, workspace)
            description = next(iter(self.seeds.values())).descriptions.get(name)
        else:
            parts, differ = zip(
                *(self._open(own, self._for_joint) for own in self._own_layers), strict=True
            )
            distinct = np.any(differ, axis=0)
            seeds = [
                JointRepresentation(own, workspace, f"{JOINT}/{position}")
                for position, own in enumerate(zip(*parts, strict=True))
            ]
            description = f"{len(parts)} layers in one fit, {seeds[0].units:,} units"
        kept = list(compress(seeds, distinct))
        return Layer(name, kept, kept, distinct, seeds, description, self.population.holds_rdms)


@dataclass(frozen=True)
class Population:
    """Networks that differ only in their seed.

    Attributes:
        seeds: opens each seed's layers, for the named images in that order.
        decomposed: files from `write_decompositions`, if there are any. One serves if it is
            of the same images.
        allow_copies: whether seeds that agree to within rounding are known to be distinct.
        joint: whether all layers are also fitted together, as the layer `joint`.
        counted: the seeds that count, if that is known. Otherwise those that differ do.
        holds_rdms: see `Layer`.
    """

    name: str
    seeds: Mapping[str, Callable[[Sequence[str]], Layers]]
    synthetic: bool = False
    decomposed: Sequence[FilePath] = ()
    allow_copies: bool = False
    joint: bool = False
    counted: Sequence[str] = ()
    holds_rdms: bool = False

    @classmethod
    def in_memory(
        cls, name: str, seeds: Sequence[SeedArrays], allow_copies: bool = False, joint: bool = False
    ) -> Self:
        """Name the seeds by their position."""
        opened = {str(position): seed.on for position, seed in enumerate(seeds)}
        return cls(name, opened, allow_copies=allow_copies, joint=joint)

    @classmethod
    def stored(
        cls,
        paths: Sequence[FilePath],
        name: str,
        seeds: Sequence[str],
        synthetic: bool,
        decomposed: Sequence[FilePath] = (),
        allow_copies: bool = False,
        joint: bool = False,
    ) -> Self:
        """Open activations lazily. `paths` has the same number for each seed, seed by seed."""
        each = len(paths) // len(seeds)
        files = {seed: paths[at * each : (at + 1) * each] for at, seed in enumerate(seeds)}
        opened = {seed: partial(SeedActivations, own) for seed, own in files.items()}
        return cls(name, opened, synthetic, decomposed, allow_copies, joint)

    def on(self, images: Sequence[str]) -> Features:
        """Join every seed to these images."""
        seeds = {seed: layers(images) for seed, layers in self.seeds.items()}
        return Features(seeds, self)


def write_decompositions(path: FilePath, features: Features, sets: Sequence[np.ndarray]) -> None:
    """Store each layer's checks, its Gram matrix if it is wide, and these sets' decompositions."""
    with create_decompositions(path, features.images) as record:
        for name in progress(features.layers, "Decomposing layers"):
            workspace = features.workspace(record)
            for seed in features.layer(name, workspace).seeds:
                seed.matrix()
                for training in sets:
                    seed.decomposition(training)
                workspace.clear()
