"""From inner products to the cells of a matrix, and from cells to z-scores.

The mean product of two matrices' z-scores is their unbiased linear CKA, or the correlation of
their dissimilarities.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from integrated_reliability.stats.fit.gram import InnerProducts

# CKA's cells are inner products. All other kinds are distances.
INNER_PRODUCT = "inner_product"
ANGLES = ("correlation", "cosine")
# Variation below this share of the largest cell is float32's rounding.
_ROUNDING = 1e-6
# So is a pattern's squared length, below this share of its squared distance from the mean pattern.
_BLANK = 1e-5
# Ranks ignore this many of float32's 24 bits, so that rounding does not break ties.
_IGNORED_BITS = 8
# Cells worked on at once: few enough that temporary arrays stay in the processor's cache.
_BLOCK = 2**17


def row_blocks(count: int, cells: int = _BLOCK) -> Iterator[slice]:
    """Cut the rows of a square matrix into runs of about this many cells."""
    step = max(1, cells // max(count, 1))
    return (slice(start, start + step) for start in range(0, count, step))


@dataclass(frozen=True)
class ScoredCells:
    """One instance's geometry: that of a seed, a repeat or a subject.

    Attributes:
        stimuli: (own stimuli,) their positions among all stimuli, ascending.
        scores: float32 (own stimuli, own stimuli), 0 unless `known`. Their mean square there is 1,
            or less for tied ranks.
        known: which cells count. The diagonal never does.
        mean: that of the known cells, before they were z-scored.
        spread: their standard deviation.
    """

    stimuli: np.ndarray
    scores: np.ndarray
    known: np.ndarray
    mean: float
    spread: float

    def within(self, rows: slice, count: int) -> tuple[slice] | tuple[np.ndarray, ...]:
        """Index some of its rows in a matrix of all `count` stimuli."""
        return (rows,) if len(self.stimuli) == count else np.ix_(self.stimuli[rows], self.stimuli)


@dataclass(frozen=True)
class Measure:
    """What the cells are, and whether they are compared by rank."""

    kind: str
    ranked: bool = False

    @property
    def name(self) -> str:
        """Name the one dimension of its basis."""
        if self.kind == INNER_PRODUCT:
            return "linear"
        return f"{self.kind} distance, {'Spearman' if self.ranked else 'Pearson'}"

    def cells(self, products: InnerProducts) -> np.ndarray:
        """Give new float32 (stimuli, stimuli) cells; NaN where undefined."""
        gram = products.gram
        if self.kind == INNER_PRODUCT:
            return gram.copy()
        if self.kind in ANGLES:
            return _angles(products, centred=self.kind == "correlation")
        cells, squares = np.empty_like(gram), gram.diagonal().copy()
        for rows in row_blocks(len(cells)):
            block = np.maximum(squares[rows, None] + squares - 2 * gram[rows], 0)
            cells[rows] = np.sqrt(block) if self.kind == "euclidean" else block
        return cells

    def standardise(
        self, cells: np.ndarray, stimuli: np.ndarray, clusters: np.ndarray
    ) -> ScoredCells:
        """Z-score `cells` in place. `clusters` has a number for each of their stimuli.

        Two stimuli of one cluster are no independent draws, so their cell is left out, as the
        diagonal is.
        """
        known = np.isfinite(cells)
        for rows in row_blocks(len(cells)):
            known[rows] &= clusters[rows, None] != clusters
            cells[rows][~known[rows]] = 0
        count, largest = int(known.sum()) or 1, max(cells.max(), -cells.min())
        if self.kind == INNER_PRODUCT:
            mean, spread = 0.0, _subtract(cells, known, _row_effects(cells, known), count)
        else:
            mean, spread = _centre(cells, known, count)
        if spread <= _ROUNDING * largest:
            return ScoredCells(stimuli, np.zeros_like(cells), np.zeros_like(known), mean, 1.0)
        cells /= np.float32(spread)
        if self.ranked:
            _to_ranks(cells, known)
            _centre(cells, known, count)
            # By the spread that ranks have without ties, so that ties earn nothing: rho-a.
            cells *= np.float32(12**0.5)
        return ScoredCells(stimuli, cells, known, mean, spread)


CKA = Measure(INNER_PRODUCT)


def mean_scores(matrices: Iterable[ScoredCells], count: int) -> np.ndarray:
    """Average matrices of the same `count` stimuli; NaN where none has a cell."""
    total, known = np.zeros((2, count, count), np.float32)
    for matrix in matrices:
        total += matrix.scores
        known += matrix.known
    return total / np.where(known > 0, known, np.nan)


def _angles(products: InnerProducts, *, centred: bool) -> np.ndarray:
    """Give 1 - the cosine between each two patterns, `centred` over their units or not."""
    gram, shift = products.gram, products.along_mean + products.mean_square / 2
    level = products.stimulus_means * np.sqrt(products.units) * centred
    squares = gram.diagonal() + 2 * shift - level**2
    # A blank pattern has no direction.
    inverse = np.where(squares > _BLANK * gram.diagonal(), squares, np.nan) ** -0.5
    cells = np.empty_like(gram)
    for rows in row_blocks(len(cells)):
        block = gram[rows] + shift
        block += shift[rows, None]
        block -= level[rows, None] * level
        block *= inverse
        block *= inverse[rows, None]
        cells[rows] = 1 - block
    return cells


def _row_effects(cells: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Fit the known cells by a_i + a_j. With all but the diagonal known, the rest is U-centred."""
    size, partners = len(cells), np.count_nonzero(known, axis=1)

    def normal_equations(effects: np.ndarray) -> np.ndarray:
        return partners * effects + np.einsum("ij,j->i", known, effects)

    system = LinearOperator((size, size), normal_equations, dtype=np.float64)
    return cg(system, cells.sum(axis=1, dtype=np.float64), rtol=1e-6, maxiter=100)[0]


def _subtract(cells: np.ndarray, known: np.ndarray, effects: np.ndarray, count: int) -> float:
    """Take a_i + a_j from the known cells, and give the root mean square that is left."""
    effects, squares = effects.astype(np.float32), 0.0
    for rows in row_blocks(len(cells)):
        block = cells[rows]
        block -= effects[rows, None] + effects
        block *= known[rows]
        squares += np.vecdot(block, block).sum(dtype=np.float64)
    return float(np.sqrt(squares / count))


def _centre(cells: np.ndarray, known: np.ndarray, count: int) -> tuple[float, float]:
    """Take their mean from the known cells, and give it with their standard deviation."""
    mean = float(cells.sum(axis=1).sum(dtype=np.float64) / count)
    return mean, _subtract(cells, known, np.full(len(cells), mean / 2), count)


def _to_ranks(scores: np.ndarray, known: np.ndarray) -> None:
    """Overwrite z-scores with their ranks as shares, by counting: a sort needs gigabytes.

    The bits of positive floats are in the order of their values. Ties get their mean rank.
    """
    lowest = scores.min()
    scores -= lowest * np.float32(17 / 16)
    levels = scores.view(np.int32)
    levels >>= _IGNORED_BITS
    levels -= levels.min()
    counts = np.zeros(levels.max() + 1, np.int64)
    for rows in row_blocks(len(scores), 2**22):
        counts += np.bincount(levels[rows][known[rows]], minlength=len(counts))
    shares = ((np.cumsum(counts) - counts / 2) / counts.sum()).astype(np.float32)
    for rows in row_blocks(len(scores)):
        scores[rows] = shares[levels[rows]] * known[rows]
