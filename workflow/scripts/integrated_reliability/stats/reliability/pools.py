"""Pool rows so that the pool's ceilings are the means of its members' ceilings.

The root of a mean exceeds the mean of the roots, so plain means would make a right model look wrong
wherever reliability is uneven. But single roots are undefined or biased at low reliability. So rows
whose reliabilities are clear count with their own roots, and the rest are averaged first:

    ceiling = (sum over clear rows of sqrt(r_xx r_yy) + n sqrt(mean r_xx x mean r_yy)) / all rows

where the means are over the n other rows.
"""

from dataclasses import dataclass

import numpy as np

from integrated_reliability.stats.reliability.correlations import XX, XY, YY, Influence

# Standard errors above zero, from where a root is biased by less than 1.5%.
_CLEAR = 3


def _errors(rows: Influence) -> np.ndarray:
    return np.sqrt(np.vecdot(rows.stimuli, rows.stimuli))


def is_clear(rows: Influence) -> np.ndarray:
    """Say for each row whether those of its reliabilities that are known are clearly positive."""
    return ~(rows.values <= _CLEAR * _errors(rows))[:, [XX, YY]].any(axis=1)


def _as_ceilings(values: np.ndarray) -> np.ndarray:
    """Put the ceiling in place of r_xx, and sqrt(r_yy) in place of r_yy. Unknown counts as 1."""
    model, brain = np.sqrt(np.maximum(np.nan_to_num(values[:, [XX, YY]], nan=1), 0)).T
    return np.stack([model * brain, values[:, XY], brain], axis=1)


def _to_ceilings(rows: Influence, weights: np.ndarray) -> Influence:
    """Sum rows, as ceilings, by (pools, rows) weights."""
    # A root is infinitely steep at 0, so its slope is taken at least one standard error up.
    ceiling, _, brain = _as_ceilings(np.maximum(rows.values, _errors(rows) + 1e-12)).T
    slopes = np.zeros((len(brain), 3, 3))
    slopes[:, XX, XX], slopes[:, XX, YY] = brain**2 / (2 * ceiling), ceiling / (2 * brain**2)
    slopes[:, XY, XY], slopes[:, YY, YY] = 1, 1 / (2 * brain)
    return rows.combined(weights, _as_ceilings(rows.values), slopes)


def _to_correlations(rows: Influence) -> Influence:
    ceiling, r_xy, brain = rows.values.T
    slopes = np.zeros((len(brain), 3, 3))
    slopes[:, XX, XX], slopes[:, XX, YY] = 2 * ceiling / brain**2, -2 * ceiling**2 / brain**3
    slopes[:, XY, XY], slopes[:, YY, YY] = 1, 2 * brain
    return rows.transformed(np.stack([(ceiling / brain) ** 2, r_xy, brain**2], axis=1), slopes)


@dataclass(frozen=True)
class PoolSums:
    """Weighted sums for some pools, which can be added up over runs of rows.

    Attributes:
        clear: of the clear rows, as ceilings.
        doubtful: of the other rows, as correlations.
        weights: (pools, 2) the total weight of each.
        unknown: (pools, 3) 0, or NaN for a correlation that the rows do not have.
    """

    clear: Influence
    doubtful: Influence
    weights: np.ndarray
    unknown: np.ndarray

    @classmethod
    def of(cls, rows: Influence, weights: np.ndarray) -> "PoolSums":
        """Sum rows by (pools, rows) weights."""
        used = np.asarray(weights.any(axis=0))
        rows, weights = rows if used.all() else rows.rows(used), weights[:, used].astype(float)
        clear = is_clear(rows)
        return cls(
            _to_ceilings(rows, weights * clear),
            rows.weighted(weights * ~clear),
            np.stack([weights @ clear, weights @ ~clear], axis=1),
            np.where(weights @ np.isnan(rows.values) > 0, np.nan, 0),
        )

    def __add__(self, other: "PoolSums") -> "PoolSums":
        return PoolSums(
            self.clear + other.clear,
            self.doubtful + other.doubtful,
            self.weights + other.weights,
            self.unknown + other.unknown,
        )

    def select(self, pool: int) -> "PoolSums":
        """Keep one pool."""
        rows = slice(pool, pool + 1)
        return PoolSums(
            self.clear.rows(rows), self.doubtful.rows(rows), self.weights[rows], self.unknown[rows]
        )

    @np.errstate(divide="ignore", invalid="ignore")
    def mean(self, pool: int) -> Influence:
        """Give one pool as a row of correlations."""
        clear, doubtful = self.weights[pool]
        rest = self.doubtful.rows([pool]).times(1 / doubtful if doubtful else 0)
        if not clear:
            return (
                rest if doubtful else rest.transformed(np.full((1, 3), np.nan), np.zeros((1, 3, 3)))
            )
        total = self.clear.rows([pool])
        if doubtful:
            total += _to_ceilings(rest, np.array([[doubtful]]))
        pooled = _to_correlations(total.times(1 / (clear + doubtful)))
        known = np.diag(np.isfinite(self.unknown[pool]))[None]
        return pooled.transformed(pooled.values + self.unknown[pool], known)


def ceiling_shares(values: np.ndarray, clear: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give each of (rows, 3) correlations its share of their pool's ceiling."""
    pooled = values.copy()
    if not clear.all():
        pooled[~clear] = np.average(values[~clear], axis=0, weights=weights[~clear])
    shares = weights * _as_ceilings(pooled)[:, XX] if clear.any() else weights
    return shares / shares.sum()
