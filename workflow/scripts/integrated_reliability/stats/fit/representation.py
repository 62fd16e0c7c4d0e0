"""One seed's layer, from which any set of stimuli can be decomposed and any other projected.

A narrow layer is held as its features. A wide one, with at least as many units as stimuli, is held
as its Gram matrix: the products of its centred stimuli with each other. Ridge and PCA need no more.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from integrated_reliability.errors import InputError
from integrated_reliability.stats.blocks import LazyMatrix, Rows, SelectedRows
from integrated_reliability.stats.fit.conditioning import Shrinkage, find_shrinkage, is_ordinary
from integrated_reliability.stats.fit.gram import InnerProducts, centred_blocks, gram_of
from integrated_reliability.stats.fit.projection import Projection
from integrated_reliability.stats.fit.ridge import (
    Spectrum,
    centre,
    decompose,
    eigenpairs,
    unit_scores,
    usual_signs,
)
from integrated_reliability.stats.fit.workspace import Arrays, Workspace


def _digest(*parts: np.ndarray) -> str:
    own = (hashlib.sha256(np.ascontiguousarray(part).tobytes()).digest() for part in parts)
    return hashlib.sha256(b"".join(own)).hexdigest()[:32]


class _Stacked:
    """The rows of two matrices in turn."""

    def __init__(self, *parts: LazyMatrix) -> None:
        self._parts = parts
        self.shape = (sum(part.shape[0] for part in parts), parts[0].shape[1])

    def __getitem__(self, index: tuple[Rows, slice]) -> np.ndarray:
        return np.vstack([part[:, index[1]] for part in self._parts])[index[0]]


class Representation:
    """One layer of one seed, with any very large directions shrunk for the fits.

    Sets of stimuli are given by their positions in `names`. Each is decomposed only once.

    Attributes:
        values: (stimuli, units) the layer as it is. Read a wide one only by blocks.
        names: of its rows.
    """

    def __init__(
        self,
        values: LazyMatrix,
        names: Sequence[str],
        where: str = "The layer",
        workspace: Workspace | None = None,
        key: str = "",
    ) -> None:
        """Open it. `where` names it in errors, and `key` in a `workspace` that it shares."""
        self.values, self.names, self._where = values, names, where
        self._workspace, self._key = workspace or Workspace(), key

    @property
    def units(self) -> int:
        """The layer's width."""
        return self.values.shape[1]

    @property
    def is_wide(self) -> bool:
        """Whether it is held as its Gram matrix."""
        return self.units >= len(self.names)

    def _get(self, key: str, compute: Callable[[], Arrays], *, lasting: bool = False) -> Arrays:
        return self._workspace.get(f"{self._key}/{key}", compute, lasting=lasting)

    def _refuse_unless(self, *, is_finite: Any, varies: Any) -> None:
        if not is_finite:
            raise InputError(f"{self._where} is not finite. Remove the seed.")
        if not varies:
            raise InputError(
                f"{self._where} is the same for every stimulus, so nothing can be fitted. "
                "Remove the layer or the seed."
            )

    def inner_products(self) -> InnerProducts:
        """Give the read-only products of the layer as it is, with nothing shrunk."""

        def compute() -> Arrays:
            products = InnerProducts.of(self.values)
            trace = np.trace(products.gram, dtype=np.float64)
            self._refuse_unless(is_finite=np.isfinite(trace), varies=trace > 0)
            return {name: np.asarray(value) for name, value in vars(products).items()}

        # A narrow layer's are larger than the layer, and quicker to compute than to read.
        arrays = self._get("products", compute, lasting=True) if self.is_wide else compute()
        return InnerProducts(**{name: own[()] for name, own in arrays.items()})  # type: ignore[arg-type]

    def _read(self) -> np.ndarray:
        def compute() -> Arrays:
            values = np.ascontiguousarray(self.values[:, :], dtype=np.float32)
            low, high = values.min(axis=0), values.max(axis=0)
            self._refuse_unless(is_finite=np.isfinite([low, high]).all(), varies=(low < high).any())
            return {"values": values}

        return self._get("values", compute)["values"]

    @cached_property
    def _shrinkage(self) -> Shrinkage:
        def compute() -> Arrays:
            if self.is_wide:
                products = self.inner_products().gram
            else:
                centred, _ = centre(self._read())
                products = centred.T @ centred
            return vars(Shrinkage.none() if is_ordinary(products) else find_shrinkage(self.values))

        return Shrinkage(**self._get("shrinkage", compute, lasting=True))

    def _blocks(self, values: LazyMatrix) -> Iterator[np.ndarray]:
        """Centre and shrink a matrix whose first rows are this layer's."""
        if self._shrinkage.factors.size:
            return self._shrinkage.blocks(values, len(self.names))
        return (block for block, _ in centred_blocks(values, len(self.names)))

    def matrix(self) -> np.ndarray:
        """Give what the fits start from: a row of features, or of the Gram matrix, by stimulus."""
        if not self._shrinkage.factors.size:
            return self.inner_products().gram if self.is_wide else self._read()

        def compute() -> Arrays:
            blocks = self._blocks(self.values)
            return {
                "rows": gram_of(blocks, len(self.names)) if self.is_wide else np.hstack([*blocks])
            }

        return self._get("shrunk", compute, lasting=self.is_wide)["rows"]

    def _rows(self, rows: np.ndarray, other: "Representation") -> np.ndarray:
        """Give the rows that `matrix` would have for some stimuli of the same layer, `other`."""
        if other is self:
            return self.matrix()[rows]

        def compute() -> Arrays:
            position = {stimulus: row for row, stimulus in enumerate(self.names)}
            own = np.array([position.get(other.names[row], -1) for row in rows])
            found = self.matrix()[own]
            if (is_new := own < 0).any():
                found[is_new] = self._new_rows(SelectedRows(other.values, rows[is_new]))
            return {"rows": found}

        return self._get(f"rows/{other._digest_of(rows)}", compute)["rows"]

    def _new_rows(self, new: LazyMatrix) -> np.ndarray:
        if not (self.is_wide or self._shrinkage.factors.size):
            return new[:, :]
        blocks, count = self._blocks(_Stacked(self.values, new)), len(self.names)
        if not self.is_wide:
            return np.hstack([block[count:] for block in blocks])
        products = np.zeros((new.shape[0], count), np.float32)
        for block in blocks:
            products += block[count:] @ block[:count].T
        return products

    def _digest_of(self, rows: np.ndarray) -> str:
        return _digest(np.array([self.names[row] for row in rows]))

    def decomposition(self, training: np.ndarray) -> Arrays:
        """Give `eigenvalues`, the `mean` row of `matrix`, and `left`, `components` or both."""
        compute = self._decompose_gram if self.is_wide else self._decompose_features
        key = f"decomposition/{_digest(training)}"
        return self._get(key, lambda: compute(training), lasting=True)

    def _decompose_gram(self, training: np.ndarray) -> Arrays:
        gram = self.matrix()[training].take(training, axis=1)
        mean = gram.mean(axis=0, dtype=np.float64)
        half = (mean - mean.mean() / 2).astype(np.float32)
        gram -= half
        gram -= half[:, None]
        eigenvalues, left = eigenpairs(gram, len(training), dual=True)
        left *= usual_signs(left)
        return {"eigenvalues": eigenvalues, "mean": mean.astype(np.float32), "left": left}

    def _decompose_features(self, training: np.ndarray) -> Arrays:
        centred, mean = centre(self.matrix()[training])
        spectrum, components = decompose(centred)
        signs = usual_signs(spectrum.left)
        found, left = {"eigenvalues": spectrum.eigenvalues, "mean": mean}, spectrum.left * signs
        if components is None:
            return found | {"left": left, "components": centred.T @ left / spectrum.singular_values}
        # As large as the layer, and quickly found from the components: not worth storing.
        self._get(f"left/{_digest(training)}", lambda: {"left": left})
        return found | {"components": components * signs}

    def _spectrum(self, training: np.ndarray, found: Arrays) -> Spectrum:
        def compute() -> Arrays:
            centred, _ = centre(self.matrix()[training])
            return {"left": unit_scores(centred, found["eigenvalues"], found["components"])}

        scores = found if "left" in found else self._get(f"left/{_digest(training)}", compute)
        return Spectrum(found["eigenvalues"], scores["left"])

    def varies(self, training: np.ndarray) -> bool:
        """Whether some stimuli differ at all. With a feature of a rare category, they may not."""
        return bool(self.decomposition(training)["eigenvalues"].size)

    def spectrum(self, training: np.ndarray) -> Spectrum:
        """Decompose some stimuli."""
        return self._spectrum(training, self.decomposition(training))

    def project(
        self, training: np.ndarray, held_out: np.ndarray, other: "Representation | None" = None
    ) -> Projection:
        """Decompose some stimuli, and score `held_out` ones: its own, or those of `other`."""
        return self.leading(training, held_out, None, other or self)

    def leading(
        self, training: np.ndarray, scored: np.ndarray, count: int | None, other: "Representation"
    ) -> Projection:
        """Decompose some stimuli, and score those of `other` on the leading `count` components."""
        found = self.decomposition(training)
        whole = self._spectrum(training, found)
        spectrum = Spectrum(whole.eigenvalues[:count], np.ascontiguousarray(whole.left[:, :count]))

        def compute() -> Arrays:
            rows = self._rows(scored, other)
            if not self.is_wide:
                return {"scores": (rows - found["mean"]) @ found["components"][:, :count]}
            rows = rows.take(training, axis=1) - found["mean"]
            rows -= rows.mean(axis=1, keepdims=True)
            return {"scores": rows @ spectrum.left / spectrum.singular_values}

        key = f"scores/{_digest(training)}/{other._digest_of(scored)}/{count}"
        return Projection(spectrum, self._get(key, compute)["scores"])
