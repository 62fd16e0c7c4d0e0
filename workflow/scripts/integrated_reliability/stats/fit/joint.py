"""Several layers of one seed as a single one, in which each has the same total variance."""

from collections.abc import Iterable, Sequence

import numpy as np

from integrated_reliability.stats.fit.gram import InnerProducts
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.fit.workspace import Arrays, Workspace


class JointRepresentation(Representation):
    """Its Gram matrix is a sum of those of its `parts`, so no wide layer is read again.

    The fits weigh each part after its very large directions are shrunk. Otherwise one huge unit
    would use up its layer's whole share.
    """

    def __init__(self, parts: Sequence[Representation], workspace: Workspace, key: str) -> None:
        """Join layers that have the same stimuli."""
        self.names, self.parts = parts[0].names, parts
        self._workspace, self._key = workspace, key

    @property
    def units(self) -> int:
        """The parts' widths together."""
        return sum(part.units for part in self.parts)

    def inner_products(self) -> InnerProducts:
        """Give the products of the scaled parts side by side, with nothing shrunk."""

        def compute() -> Arrays:
            sums: Arrays = {}
            for part in self.parts:
                own = part.inner_products()
                weight = 1 / float(np.trace(own.gram, dtype=np.float64))
                terms = {
                    "gram": weight * own.gram,
                    "along_mean": weight * own.along_mean,
                    "mean_square": weight * own.mean_square,
                    "stimulus_means": weight**0.5 * own.units / self.units * own.stimulus_means,
                }
                sums = {name: np.asarray(term + sums.get(name, 0)) for name, term in terms.items()}
            return sums

        arrays = self._get("products", compute, lasting=self.is_wide)
        return InnerProducts(**{name: own[()] for name, own in arrays.items()}, units=self.units)  # type: ignore[arg-type]

    def _join(self, rows: Iterable[np.ndarray]) -> np.ndarray:
        """Give rows of the joint `matrix`, from the same rows of each part's."""
        scaled: list[np.ndarray] = []
        for part, own in zip(self.parts, rows, strict=True):
            fitted = part.matrix()
            if part.is_wide:
                own = own / np.float32(np.trace(fitted, dtype=np.float64))
            else:
                mean = fitted.mean(axis=0, dtype=np.float64)
                size = np.linalg.norm(fitted - mean)
                own, fitted = (((side - mean) / size).astype(np.float32) for side in (own, fitted))
                own = own @ fitted.T if self.is_wide else own
            scaled = [sum(scaled, own)] if self.is_wide else [*scaled, own]
        return np.hstack(scaled)

    def matrix(self) -> np.ndarray:
        """Give the scaled parts side by side, or their Gram matrix."""

        def compute() -> Arrays:
            return {"rows": self._join(part.matrix() for part in self.parts)}

        return self._get("shrunk", compute, lasting=self.is_wide)["rows"]

    def _rows(self, rows: np.ndarray, other: Representation) -> np.ndarray:
        if other is self:
            return self.matrix()[rows]
        assert isinstance(other, JointRepresentation)
        pairs = zip(self.parts, other.parts, strict=True)
        return self._join(part._rows(rows, theirs) for part, theirs in pairs)
