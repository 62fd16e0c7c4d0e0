"""Multiply each trial mean with its leave-out predictions, and keep the sums that are needed.

Noise, and signal that the features lack, are unrelated to a prediction from other stimuli. So the
mean product is the signal that a fit predicts, however uneven the stimuli are.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
from scipy import sparse

from integrated_reliability.stats.asymptote.leave_out import LeaveOutFits, first_fits
from integrated_reliability.stats.asymptote.readouts import learnt_shares
from integrated_reliability.stats.asymptote.sample import Sample
from integrated_reliability.stats.asymptote.seeds import squared_reliability
from integrated_reliability.stats.fit.ridge import Spectrum
from integrated_reliability.stats.reliability.standardise import sum_clusters

# Further seeds see the same stimuli and the same noise, so they would add little but time.
MOST_SEEDS = 5
# Enough for a matrix product to run at full speed.
_DIMENSIONS_AT_ONCE = 256


@dataclass(frozen=True)
class Products:
    """The sums of a sample. A *term* is the product at each penalty, and last the signal.

    Attributes:
        means: (dimensions, terms), over stimuli and seeds.
        covariance: (dimensions, terms, terms) their errors, as the first seed has them.
        pooled: (families, seeds, terms, stimuli) means over each family's dimensions.
        learnt: the seeds' mean `learnt_shares`.
        pairs: `squared_reliability` of each seed against the next.
        power: (families, rank) the mean power along the first seed's PCs.
        first: the first seed's fits.
        weight: (penalties, stimuli) see `LeaveOutFits`.
        expected: (penalties, stimuli) a right brain's products, up to a factor.
        together: (stimuli, stimuli) see `LeaveOutFits`.
    """

    means: np.ndarray
    covariance: np.ndarray
    pooled: np.ndarray
    learnt: np.ndarray
    pairs: list[np.ndarray]
    power: np.ndarray
    first: LeaveOutFits
    weight: np.ndarray
    expected: np.ndarray
    together: sparse.csr_array

    def beside(self, other: "Products") -> "Products":
        """Add the same dimensions on other stimuli."""
        share = self.weight.size / (self.weight.size + other.weight.size)
        return replace(
            self,
            means=share * self.means + (1 - share) * other.means,
            covariance=share**2 * self.covariance + (1 - share) ** 2 * other.covariance,
            pooled=np.concatenate([self.pooled, other.pooled], axis=-1),
            learnt=share * self.learnt + (1 - share) * other.learnt,
            pairs=self.pairs + other.pairs,
            weight=np.hstack([self.weight, other.weight]),
            expected=np.hstack([self.expected, other.expected]),
            together=sparse.block_diag([self.together, other.together], format="csr"),
        )


def _terms(sample: Sample, fits: LeaveOutFits) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield runs of dimensions, their (terms, stimuli, run) terms and (rank, run) coordinates."""
    if gaps := sample.gaps:
        # A prediction gets the gaps that the brain has, and loses the shrinkage that they cause.
        mending = fits.predict(gaps.values)
        mending *= gaps.present / fits.reach(gaps.present).astype(np.float32)[:, None] - 1
    for start in range(0, len(sample.defined), _DIMENSIONS_AT_ONCE):
        run = slice(start, start + _DIMENSIONS_AT_ONCE)
        values = np.ascontiguousarray(sample.values[:, run])
        coordinates = fits.spectrum.left.T @ values
        predictions = fits.predict(values, coordinates)
        if gaps:
            predictions += np.array([own @ gaps.loadings[:, run] for own in mending])
        terms = np.concatenate([predictions, values[None]])
        terms *= values
        terms += fits.centring(values)
        terms[-1] -= sample.noise[:, run]
        yield run, terms, coordinates


def multiply(
    sample: Sample,
    spectra: Iterable[Spectrum],
    units: int,
    shares: sparse.csr_array,
    like: Products | None,
) -> Products:
    """Fit the sample from each seed in turn. The first seed decides on twins and penalties.

    Args:
        sample: the trial means.
        spectra: each seed's decomposition of the sample's stimuli.
        units: the layer's width.
        shares: (dimensions, families) the weights of each family's mean.
        like: another sample's products, whose penalties are to be used.
    """
    seeds = islice(spectra, MOST_SEEDS)
    first = first_fits(next(seeds), sample.clusters, like.first.penalties if like else None)
    (count, rank), size = first.spectrum.left.shape, len(first.penalties) + 1
    width = shares.shape[0]
    means, covariance = np.zeros((width, size)), np.empty((width, size, size))
    power, pooled, learnt, pairs, previous = np.zeros((shares.shape[1], rank)), [], [], [], None
    others = (LeaveOutFits.of(own, first.left_out, first.penalties) for own in seeds)
    for fits in chain([first], others):
        pooled.append(np.zeros((shares.shape[1], size, count), np.float32))
        for run, terms, coordinates in _terms(sample, fits):
            touched = np.unique(shares[run].indices)
            weights = shares[run][:, touched].toarray()
            pooled[-1][touched] += (terms @ weights).transpose(2, 0, 1)
            mean = np.full(count, 1 / count, np.float32) @ terms
            means[run] += mean.T
            if fits is first:
                terms -= mean[:, None]
                cells = sum_clusters(terms.transpose(2, 0, 1).copy(), sample.clusters)
                covariance[run] = np.vecdot(cells[:, None], cells[:, :, None]) / count**2
                power[touched] += (np.square(coordinates) @ weights).T
        predicted = fits.own_components[0]
        # Twins teach a fit no more than one stimulus does.
        freedom = fits.kept.sum(1) * np.mean(1 / (fits.together * fits.together.T).sum(axis=1))
        learnt.append(learnt_shares(fits.spectrum.eigenvalues, predicted, freedom / units))
        if previous:
            own = previous.own_components[0][0]
            pairs.append(squared_reliability(own, fits.explained(previous.spectrum.left)))
        previous = fits
    return Products(
        means=means / len(pooled),
        covariance=covariance,
        pooled=np.stack(pooled, axis=1),
        learnt=np.mean(learnt, axis=0),
        pairs=pairs,
        power=power,
        first=first,
        weight=first.weight,
        expected=first.own_components[1],
        together=first.together,
    )
