"""Predict each stimulus from a ridge fit that has seen neither it, nor its group, nor its twins.

With K the centred features' Gram matrix, R = alpha (K + alpha)^-1 turns responses y into the
residuals of a fit to all stimuli. Without the set B, the errors on B are (R_BB)^-1 (R y)_B. So one
decomposition serves every set and every penalty.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from integrated_reliability.stats.fit.ridge import Spectrum

# Multiples of the median eigenvalue, weakest first.
WIDE, NARROW = np.array([0.1, 1, 3, 10]), np.zeros(1)
# Up to this many features for each stimulus, least squares serves and nothing is extrapolated.
NARROW_SHARE = 0.9
# A twin's weight in a prediction is this many times the usual size of the weights.
_TWIN = 7
# Each round finds the next frames of a clip.
_ROUNDS = 16
# Added to R, so that a stimulus with features of its own is predicted as 0, and not as 0 / 0.
_JITTER = 1e-3
# The positions of a cluster's stimuli, and of those followed by their twins.
LeftOut = tuple[np.ndarray, np.ndarray]


def _kept(spectrum: Spectrum, penalties: np.ndarray) -> np.ndarray:
    """Give the (penalties, rank) share of each PC that a fit keeps."""
    values = spectrum.eigenvalues
    return (values / (values + penalties[:, None] * np.median(values))).astype(np.float32)


def _outliers(weights: np.ndarray) -> np.ndarray:
    """Mark the twins in (predicted stimuli, all stimuli) weights."""
    # The largest twentieth are set aside, or the frames of a long clip would hide each other.
    usual = weights.shape[1] - weights.shape[1] // 20
    squares = np.partition(np.square(weights), usual - 1)[:, :usual].mean(axis=1, keepdims=True)
    # Below the jitter, a weight is rounding error.
    return weights > np.maximum(_TWIN * np.sqrt(squares), _JITTER)


def _with_twins(
    spectrum: Spectrum, clusters: np.ndarray, penalty: float, unseen: dict[int, np.ndarray]
) -> None:
    """Add to what each cluster's fit leaves `unseen` whatever dominates it, until nothing does."""
    count = len(clusters)
    hat = (spectrum.left * _kept(spectrum, np.array([penalty]))) @ spectrum.left.T
    hat += np.float32(1 / count)
    residual = np.float32(1 + _JITTER) - hat.diagonal()
    np.fill_diagonal(hat, 0)
    spread, runs = np.sqrt(residual), np.array_split(np.arange(count), 1 + count // 256)
    has_twins = np.concatenate([_outliers(hat[run] / spread).any(axis=1) for run in runs])
    for cluster in {*unseen, *clusters[has_twins].tolist()}:
        members = np.flatnonzero(clusters == cluster)
        rows = unseen.get(cluster, members)
        for _ in range(_ROUNDS):
            block = np.diag(residual[rows]) - hat[np.ix_(rows, rows)]
            weights = np.linalg.inv(block)[: len(members)] @ hat[rows]
            weights *= spread[members, None] / spread
            weights[:, rows] = 0
            if not (new := np.flatnonzero(_outliers(weights).any(axis=0))).size:
                break
            rows = np.concatenate([rows, new])
        unseen[cluster] = rows


@dataclass(frozen=True)
class LeaveOutFits:
    """One seed's fits, one for each penalty.

    Attributes:
        kept: (penalties, rank) the share of each PC that a fit keeps.
        weight: (penalties, stimuli) the diagonal of R: how much a stimulus counts in a fit.
        inverses: for each penalty, (stimuli, stimuli) each stimulus's row of (R_BB)^-1.
        together: (stimuli, stimuli) 1 where the column is left out of the row's fit.
    """

    spectrum: Spectrum
    left_out: list[LeftOut]
    penalties: np.ndarray
    kept: np.ndarray
    weight: np.ndarray
    inverses: list[sparse.csr_array]
    together: sparse.csr_array

    @classmethod
    def of(cls, spectrum: Spectrum, left_out: list[LeftOut], penalties: np.ndarray) -> Self:
        """Set up the fits."""
        count, kept = len(spectrum.left), _kept(spectrum, penalties)
        weight = 1 + _JITTER - 1 / count - kept @ np.square(spectrum.left).T
        alone = np.setdiff1d(np.arange(count), [at for members, _ in left_out for at in members])
        rows, columns, values = [alone], [alone], [1 / weight[:, alone]]
        for members, unseen in left_out:
            scores, size = spectrum.left[unseen], len(unseen)
            block = (1 + _JITTER) * np.eye(size) - 1 / count - scores * kept[:, None] @ scores.T
            values.append(np.linalg.inv(block)[:, : len(members)].reshape(len(kept), -1))
            rows.append(np.repeat(members, size))
            columns.append(np.tile(unseen, len(members)))
        cells, entries = (np.concatenate(rows), np.concatenate(columns)), np.hstack(values)
        together, *inverses = (
            sparse.csr_array((own, cells), (count, count), np.float32)
            for own in (np.ones(entries.shape[1]), *entries)
        )
        return cls(spectrum, left_out, penalties, kept, weight, inverses, together)

    def predict(self, values: np.ndarray, coordinates: np.ndarray | None = None) -> np.ndarray:
        """Predict centred (stimuli, columns) `values`, as (penalties, stimuli, columns)."""
        left = self.spectrum.left
        coordinates = left.T @ values if coordinates is None else coordinates
        found = left @ (self.kept[..., None] * coordinates)
        whole = np.float32(1 + _JITTER) * values
        for fitted, inverse in zip(found, self.inverses, strict=True):
            np.subtract(values, inverse @ np.subtract(whole, fitted, out=fitted), out=fitted)
        return found

    def centring(self, values: np.ndarray) -> np.ndarray:
        """Give what centring took from each product of (stimuli, columns) `values`.

        It is the variance of their mean, from the sets that are left out together.
        """
        others = np.maximum(len(values) - self.together.sum(axis=1), 1)
        return values * (self.together @ values) / others[:, None]

    def explained(self, components: np.ndarray) -> np.ndarray:
        """Give the share of each of (stimuli, rank) unit `components` that is predicted."""
        weakest = replace(self, kept=self.kept[:1], inverses=self.inverses[:1])
        return (components * weakest.predict(components)[0] + self.centring(components)).sum(axis=0)

    @cached_property
    def own_components(self) -> tuple[np.ndarray, np.ndarray]:
        """Say how much of the features themselves each fit predicts.

        Returns:
            The share of each PC (penalties, rank), and the features' product with their
            prediction on each stimulus (penalties, stimuli).
        """
        left, variances = self.spectrum.left, self.spectrum.eigenvalues.astype(np.float32)
        centring, shares, products = self.centring(left), [], []
        for kept, inverse in zip(self.kept, self.inverses, strict=True):
            terms = left * (left - (inverse @ left) * (np.float32(1 + _JITTER) - kept)) + centring
            shares.append(terms.sum(axis=0, dtype=float) / (1 + centring.sum(axis=0)))
            products.append(terms @ variances)
        return np.array(shares), np.array(products, float)

    def reach(self, present: np.ndarray) -> np.ndarray:
        """Give the (penalties, channels) factor by which gaps shrink a channel's predictions.

        It is what a random readout keeps with each of the (stimuli, channels) masks `present`.
        """
        patterns, which = np.unique(present, axis=1, return_inverse=True)
        masks = np.c_[patterns, np.ones(len(present))].astype(np.float32)
        left, variances, sizes = self.spectrum.left, self.spectrum.eigenvalues, masks.sum(axis=0)
        count, scaled = len(left), left * (variances / variances[0]).astype(np.float32)
        # Each channel is centred on the stimuli that it has.
        shift = masks * (scaled @ (left.T @ masks)) / sizes
        mean, products = shift.sum(axis=0) / sizes, np.zeros((len(self.kept), len(sizes)))
        # A few columns at a time, since the fits' whole matrices can be gigabytes.
        for run in np.array_split(np.arange(count), 1 + count // 256):
            fits = self.predict((np.arange(count)[:, None] == run) - np.float32(1 / count))
            terms = masks * (fits * (scaled @ left[run].T) @ masks[run] - fits @ shift[run])
            products += np.sum(terms + (mean * masks - shift) * (fits @ masks[run]), axis=1)
        shares = products / (np.vecdot(scaled, left) @ masks - mean * sizes)
        ratios = shares[:, :-1] / shares[:, -1:]
        # Between what random gaps leave, and what is left if the features mark the gaps.
        return np.clip(np.nan_to_num(ratios), sizes[:-1] / count, 1)[:, which.ravel()]


def first_fits(spectrum: Spectrum, clusters: np.ndarray, given: np.ndarray | None) -> LeaveOutFits:
    """Find the sets to leave out. With no penalties `given`, use none if least squares does."""
    if given is None and len(spectrum.eigenvalues) <= NARROW_SHARE * len(clusters):
        fits = first_fits(spectrum, clusters, NARROW)
        if np.average(fits.own_components[0][0], weights=spectrum.eigenvalues) > 0.95:
            return fits
    penalties = WIDE if given is None else given
    groups = np.flatnonzero(np.bincount(clusters) > 1).tolist()
    unseen = {cluster: np.flatnonzero(clusters == cluster) for cluster in groups}
    # A weak penalty blows up what little sets twins apart, and so can hide them.
    for penalty in (WIDE[-1], min(penalties[-1], 1)):
        _with_twins(spectrum, clusters, penalty, unseen)
    left_out = [(rows[clusters[rows] == cluster], rows) for cluster, rows in unseen.items()]
    return LeaveOutFits.of(spectrum, left_out, penalties)
