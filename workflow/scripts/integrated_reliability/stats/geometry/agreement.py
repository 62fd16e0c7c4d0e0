"""The three correlations between matrices, with the influence of each stimulus and instance.

As for any dimension, each correlation is the mean of z_a z_b over pairs of instances, here taken
over the cells that both have. Cells are not independent: drawing a stimulus once more adds a row
and a column. So a stimulus's influence is twice the sum of its row's.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from integrated_reliability.stats.geometry.measures import ScoredCells, row_blocks
from integrated_reliability.stats.reliability.correlations import Counts, Influence
from integrated_reliability.stats.reliability.standardise import Stimuli

# With few clusters each holds much of the variance, which the degrees of freedom allow for already.
_MOST_LEVERAGE = 0.5


class Side:
    """The matrices of all seeds, or of all brain instances, over `stimuli` stimuli.

    Unless they are to be `kept`, only their sum is held, and each is made again when it is needed.

    Attributes:
        total: (stimuli, stimuli) the sum of the z-scores.
        total_squares: that of their squares.
        count: the number of matrices that know each cell.
        sizes: (instances, stimuli) the known cells in each row.
        squares: the sum of their squared z-scores.
        samples: what `sample` makes of all matrices, stacked.
    """

    def __init__(
        self,
        makers: Sequence[Callable[[], ScoredCells]],
        stimuli: int,
        *,
        kept: bool,
        sample: Callable[[ScoredCells], np.ndarray] | None = None,
    ) -> None:
        self._makers = makers
        self._kept = [make() for make in makers] if kept else None
        self.total, self.total_squares = np.zeros((2, stimuli, stimuli), np.float32)
        self.count = np.zeros((stimuli, stimuli), np.min_scalar_type(len(makers)))
        self.sizes, self.squares = np.zeros((2, len(makers), stimuli))
        samples = []
        for number, matrix in self.matrices():
            for rows in row_blocks(len(matrix.stimuli)):
                cells = matrix.within(rows, stimuli)
                self.total[cells] += matrix.scores[rows]
                self.total_squares[cells] += np.square(matrix.scores[rows])
                self.count[cells] += matrix.known[rows]
            self.sizes[number, matrix.stimuli] = np.count_nonzero(matrix.known, axis=1)
            self.squares[number, matrix.stimuli] = np.vecdot(matrix.scores, matrix.scores)
            samples += [sample(matrix)] if sample else []
            del matrix
        self.samples = np.array(samples)

    def matrices(self) -> Iterator[tuple[int, ScoredCells]]:
        """Yield the numbered matrices. Drop each before the next, or two are in memory."""
        for number, make in enumerate(self._makers):
            yield number, self._kept[number] if self._kept else make()

    @property
    def instances(self) -> int:
        """Count the matrices that have any cell."""
        return int(self.sizes.any(axis=1).sum())

    def meet(self, matrix: ScoredCells) -> np.ndarray:
        """Give (2, stimuli): by row, a matrix's products with all of these, and their number."""
        sums = np.zeros((2, len(self.total)))
        for rows in row_blocks(len(matrix.stimuli)):
            cells, stimuli = matrix.within(rows, len(self.total)), matrix.stimuli[rows]
            sums[0, stimuli] = np.vecdot(matrix.scores[rows], self.total[cells])
            sums[1, stimuli] = (self.count[cells] * matrix.known[rows]).sum(axis=1, dtype=np.uint32)
        return sums


@dataclass(frozen=True)
class Pairing:
    """One side's matrices against their partners.

    Attributes:
        products: (instances, stimuli) the sum of each row's products.
        pairs: their number.
    """

    side: Side
    products: np.ndarray
    pairs: np.ndarray

    @property
    def value(self) -> float:
        """The mean product; NaN without any pair."""
        return float(self.products.sum() / self.pairs.sum()) if self.pairs.any() else np.nan

    @property
    def through_products(self) -> np.ndarray:
        """(instances, stimuli) each row's influence through its products."""
        return (self.products - np.nan_to_num(self.value) * self.pairs) / max(self.pairs.sum(), 1)

    @property
    def through_scales(self) -> np.ndarray:
        """The same through its matrix's standard deviation."""
        sizes = np.maximum(self.side.sizes.sum(axis=1, keepdims=True), 1)
        own = self.products.sum(axis=1, keepdims=True) / max(self.pairs.sum(), 1)
        # The squares sum to the size, unless ranks are tied.
        squares = np.maximum(self.side.squares.sum(axis=1, keepdims=True), 1e-30)
        return -own * (self.side.squares / squares - self.side.sizes / sizes) / 2

    def contrast(self, rows: np.ndarray) -> np.ndarray:
        """Keep what sets instances apart in (instances, stimuli), scaled as a jackknife would."""
        count = self.side.instances
        # Two instances make one pair, which cannot show how reliability varies between them.
        if count < 3:
            return np.zeros_like(rows)
        shares = self.pairs.sum(axis=1, keepdims=True) / max(self.pairs.sum(), 1)
        return (rows - shares * rows.sum(axis=0)) * np.sqrt(count / (count - 1))


# Sees each brain matrix, with its number, while it is in memory.
Observer = Callable[[int, ScoredCells], None]


def _pairings(side: Side, other: Side, observe: Observer | None) -> tuple[Pairing, Pairing]:
    """Pair a side's matrices with each other, and with the other side's."""
    sums = np.zeros((2, 2, *side.sizes.shape))
    for number, matrix in side.matrices():
        sums[:, :, number] = side.meet(matrix), other.meet(matrix)
        if observe:
            observe(number, matrix)
        del matrix
    (products, pairs), across = sums
    return Pairing(side, products - side.squares, pairs - side.sizes), Pairing(side, *across)


def split_by_stimulus(rows: np.ndarray) -> np.ndarray:
    """Turn (..., stimuli) row sums into cells with the same total, whose spread is its noise.

    The noise is sqrt(2) times the rows' if their cells are independent, and up to 2 times if not.
    It is taken off the variance between instances, so the lower factor is the safe one.
    """
    mean = rows.mean(axis=-1, keepdims=True)
    return mean + np.sqrt(2) * (rows - mean)


def _instance_cells(within: Pairing, across: Pairing) -> tuple[np.ndarray, np.ndarray]:
    """Give the (instances, stimuli) influence of a side's instances on its reliability and r_xy."""
    count = max(within.side.instances, 3)
    own = 2 * (within.through_products * (count - 1) / (count - 2) + within.through_scales)
    return (
        split_by_stimulus(within.contrast(own)),
        split_by_stimulus(across.contrast(across.through_products + across.through_scales)),
    )


def _counted_once(influences: np.ndarray, of_cells: np.ndarray) -> np.ndarray:
    """Shrink (3, clusters) influences so that their covariance loses the (3, 3) `of_cells`.

    A cell's own noise is in the rows of both its stimuli, and so counts twice. At most half of the
    variance along any direction can be that.
    """
    axes, sizes, units = np.linalg.svd(influences, full_matrices=False)
    real = sizes > 1e-6 * sizes[0]
    axes, sizes, units = axes[:, real], sizes[real], units[real]
    shares, turn = np.linalg.eigh((axes / sizes).T @ of_cells @ (axes / sizes))
    return (axes * sizes) @ (turn * np.sqrt(1 - np.clip(shares, 0, 0.5))) @ turn.T @ units


@dataclass(frozen=True)
class Pairings:
    """All pairings of models (x) and brains (y)."""

    xx: Pairing
    xy: Pairing
    yy: Pairing
    yx: Pairing

    @classmethod
    def of(cls, models: Side, brains: Side, observe: Observer | None = None) -> "Pairings":
        """Pass once over all matrices; `observe` sees the brain's."""
        return cls(*_pairings(models, brains, None), *_pairings(brains, models, observe))

    def subject_cells(self) -> np.ndarray:
        """Give (3, brain instances, stimuli), for instances that are a sample of subjects."""
        on_yy, on_xy = _instance_cells(self.yy, self.yx)
        return np.stack([np.zeros_like(on_xy), on_xy, on_yy])

    def influence(self, stimuli: Stimuli, brain_cells: np.ndarray) -> Influence:
        """Give the one row. `brain_cells` are (3, what was sampled of the brain, stimuli)."""
        xx, xy, yy, yx = self.xx, self.xy, self.yy, self.yx
        sums = [
            (xx.through_products + 2 * xx.through_scales).sum(axis=0),
            (xy.through_products + xy.through_scales).sum(axis=0) + yx.through_scales.sum(axis=0),
            (yy.through_products + 2 * yy.through_scales).sum(axis=0),
        ]
        on_xx, on_xy = _instance_cells(xx, xy)
        parts = 2 * np.array(sums), np.stack([on_xx, on_xy, np.zeros_like(on_xy)]), brain_cells
        rows, seeds, brains = (stimuli.sum_clusters(part) for part in parts)
        rows = _counted_once(rows, self._cell_covariance()) * self._leverage(stimuli)
        return Influence(
            np.array([[xx.value, xy.value, yy.value]]),
            *(part[None].astype(np.float32) for part in (rows, seeds, brains)),
        )

    def _cell_covariance(self) -> np.ndarray:
        """Give the (3, 3) covariance that the cells would cause if they were independent."""
        sides, pairings = (self.xx.side, self.yy.side), (self.xx, self.xy, self.yy)
        r_xx, r_xy, r_yy = (float(np.nan_to_num(pairing.value)) for pairing in pairings)
        of_xx, of_xy, of_yy = (1 / max(float(pairing.pairs.sum()), 1) for pairing in pairings)
        covariance = np.zeros((3, 3))
        for rows in row_blocks(len(sides[0].total)):
            (x, x2, m), (y, y2, n) = (
                (side.total[rows], side.total_squares[rows], side.count[rows].astype(np.float32))
                for side in sides
            )
            cells = np.array(
                [
                    x * x - x2 - r_xx * (m - 1) * x2,
                    x * y - r_xy * (n * x2 + m * y2) / 2,
                    y * y - y2 - r_yy * (n - 1) * y2,
                ]
            ).reshape(3, -1)
            covariance += cells @ cells.T
        scales = np.array([of_xx, of_xy, of_yy])
        return 2 * covariance * np.outer(scales, scales)

    def _leverage(self, stimuli: Stimuli) -> np.ndarray:
        """Give (clusters,) factors on the influences, as leaving each cluster out would.

        An outlying stimulus holds much of a matrix's variance, and so hides part of its own effect.
        """
        squares = stimuli.sum_clusters(
            np.array([p.side.squares.sum(0) for p in (self.xx, self.yy)])
        )
        shares = (squares / np.maximum(squares.sum(axis=1, keepdims=True), 1)).max(axis=0)
        return 1 / (1 - np.minimum(2 * shares, _MOST_LEVERAGE))

    def counts(self) -> Counts:
        """Count what was usable."""
        repeats = np.count_nonzero(self.yx.pairs, axis=0)
        repeats = repeats[repeats > 0]
        return Counts(
            n_stimuli=np.array([len(repeats)]),
            n_models=np.array([self.xx.side.instances]),
            n_brains=np.array([self.yy.side.instances]),
            repeats=np.array([len(repeats) / (1 / repeats).sum() if len(repeats) else 0.0]),
        )
