"""The trial means on which an asymptote is measured, with their noise."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from integrated_reliability.stats.blocks import unit_blocks
from integrated_reliability.stats.design.trials import TrialMeans
from integrated_reliability.stats.reliability.given import given_error
from integrated_reliability.stats.reliability.uncertainty import NORMAL_QUANTILE


@dataclass(frozen=True)
class Gaps:
    """Channels that lack some stimuli, and the dimensions that they are part of.

    Attributes:
        values: (stimuli, channels) centred on the stimuli that they have, and 0 on the others.
        present: (stimuli, channels).
        loadings: (channels, dimensions) each channel's weight in each dimension.
    """

    values: np.ndarray
    present: np.ndarray
    loadings: np.ndarray | sparse.csc_array

    @classmethod
    def of(cls, means: np.ndarray, loadings: np.ndarray | sparse.csc_array) -> Self:
        """Take (stimuli, channels) trial means with NaN in the gaps."""
        present = ~np.isnan(means)
        centre = np.nansum(means, axis=0, dtype=float) / np.maximum(present.sum(axis=0), 1)
        return cls(np.where(present, means - centre, 0).astype(np.float32), present, loadings)


@dataclass(frozen=True)
class Sample:
    """Trial means that are fitted together, centred and scaled to a variance of 1.

    Attributes:
        values: (stimuli, dimensions); 0 where there is no trial.
        noise: (stimuli, dimensions) estimates of the values' noise variances, with the right mean.
        defined: (dimensions,) whether a dimension varies and has repeats.
        noise_doubt: (dimensions,) by how much the mean noise may be off, since stimuli that were
            shown once vary unlike the repeated ones.
        clusters: (stimuli,) the number of the independent unit that each belongs to.
    """

    values: np.ndarray
    noise: np.ndarray
    defined: np.ndarray
    noise_doubt: np.ndarray
    clusters: np.ndarray
    gaps: Gaps | None

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore")
    def of(
        cls, means: TrialMeans, rows: np.ndarray, clusters: np.ndarray, gaps: Gaps | None = None
    ) -> Self:
        """Take these `rows` of the means. `gaps` has those of channels behind the dimensions."""
        counts, values = means.counts[rows], means.values[rows]
        # Unless single values are missing, one column of counts serves all dimensions.
        counts = (counts[:, :1] if (counts == counts[:, :1]).all() else counts).astype(np.float32)
        shown = np.broadcast_to(counts > 0, values.shape)
        top = np.fmax.reduce(values, axis=0)
        values -= top  # a constant becomes exactly 0
        np.copyto(values, 0, where=~shown)
        shift = np.nan_to_num(values.sum(axis=0, dtype=float) / shown.sum(axis=0))
        np.subtract(values, shift.astype(np.float32), out=values, where=shown)
        variance = np.einsum("ij,ij->j", values, values, dtype=float) / (len(rows) - 1)
        per_variance = np.where(variance > 0, 1 / variance, 0).astype(np.float32)
        values *= np.sqrt(per_variance)

        noise = means.scatter[rows] / np.maximum(counts * (counts - 1), 1)
        if len(means.drift):
            noise += means.drift[rows]
        doubt = np.zeros(len(variance))
        if (once := np.broadcast_to(counts == 1, values.shape)).any():
            sums = []
            # In blocks, since each of these arrays can take a gigabyte.
            for run in unit_blocks(len(variance)):
                own, single = means.columns(run), once[:, run]
                usual, influence = _borrowed_noise(own)
                noise[:, run] += single * usual + single.sum(axis=0) * influence[rows]
                sums.append(own.by_showings(top[run] + shift[run], per_variance[run]))
            doubt += once.mean(axis=0) * _unlike(np.sum(sums, axis=0))
        noise *= per_variance
        defined = (variance > 0) & (means.counts > 1).any(axis=0)

        if gaps:
            gaps = Gaps(gaps.values, gaps.present, gaps.loadings * np.sqrt(per_variance))
        elif (partial := np.flatnonzero((variance > 0) & ~shown.all(axis=0))).size:
            loadings = sparse.eye_array(len(variance), format="csr", dtype=np.float32)[partial]
            gaps = Gaps(values[:, partial], shown[:, partial], loadings.tocsc())
        return cls(values, np.nan_to_num(noise, copy=False), defined, doubt, clusters, gaps)

    def with_reliability(self, reliability: np.ndarray) -> Self:
        """Take the noise of averaged responses from their (dimensions,) reliability."""
        noise = np.square(self.values) * np.nan_to_num(1 - reliability).astype(np.float32)
        noise += given_error(self.values, reliability)
        return replace(self, noise=noise, defined=self.values.any(axis=0) & ~np.isnan(reliability))


def _borrowed_noise(means: TrialMeans) -> tuple[np.ndarray, np.ndarray]:
    """Give a single trial's noise variance (dimensions,), and each stimulus's influence on it."""
    freedom = np.maximum(means.counts.astype(np.float32) - 1, 0)
    # It includes the noise that repeats share.
    scatter = means.scatter + freedom * means.drift if len(means.drift) else means.scatter
    usual = scatter.sum(axis=0) / freedom.sum(axis=0)
    return usual, (scatter - usual * freedom) / freedom.sum(axis=0)


def _unlike(by_showings: np.ndarray) -> float:
    """Say how far single trials' variance credibly differs between stimuli shown once and more."""
    sides = [sums[numbers > 0] / numbers[numbers > 0] for sums, numbers in by_showings]
    if min(map(len, sides)) < 2:
        return 0
    error = NORMAL_QUANTILE * np.sqrt(sum(side.var(ddof=1) / len(side) for side in sides))
    return float(np.sqrt(max((sides[0].mean() - sides[1].mean()) ** 2 - error**2, 0)))
