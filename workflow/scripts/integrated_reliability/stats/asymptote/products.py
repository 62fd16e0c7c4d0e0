"""Multiply each trial mean with its leave-out predictions, and keep the sums that are needed.

Noise, and signal that the features lack, are unrelated to a prediction from other stimuli. So the
mean product is the signal that a fit predicts, however uneven the stimuli are.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from scipy import sparse

from integrated_reliability.stats.asymptote.leave_out import LeaveOutFits, find_twins, first_fits
from integrated_reliability.stats.asymptote.readouts import learnt_shares
from integrated_reliability.stats.asymptote.sample import Sample
from integrated_reliability.stats.asymptote.seeds import squared_reliability
from integrated_reliability.stats.fit.ridge import Spectrum
from integrated_reliability.stats.reliability.standardise import sum_clusters

# Further seeds see the same stimuli and the same noise, so they would add little but time.
MOST_SEEDS = 5
# Enough for a matrix product to run at full speed.
_DIMENSIONS_AT_ONCE = 256


@dataclass
class Products:
    """The sums of one sample. A *term* is a product at each penalty, and last the signal.

    Attributes:
        penalties: `leave_out.WIDE` or `NARROW`.
        means: for each seed, (dimensions, terms).
        pooled: for each seed, (families, terms, stimuli) means over each family's dimensions.
        learnt: for each seed, its `learnt_shares`.
        pairs: `squared_reliability` of each seed against the next.
        covariance: (dimensions, terms, terms) of the first seed's means.
        power: (families, rank) the mean power along the first seed's PCs.
        eigenvalues: (rank,) the variances of those.
        weight: (penalties, stimuli) see `LeaveOutFits`.
        expected: (penalties, stimuli) a right brain's products, up to a factor.
        twins: (stimuli, stimuli) 1 for twins of different clusters.
    """

    penalties: np.ndarray
    means: list[np.ndarray] = field(default_factory=list)
    pooled: list[np.ndarray] = field(default_factory=list)
    learnt: list[np.ndarray] = field(default_factory=list)
    pairs: list[np.ndarray] = field(default_factory=list)
    covariance: np.ndarray = field(init=False)
    power: np.ndarray = field(init=False)
    eigenvalues: np.ndarray = field(init=False)
    weight: np.ndarray = field(init=False)
    expected: np.ndarray = field(init=False)
    twins: sparse.csr_array = field(init=False)

    @property
    def stimuli(self) -> int:
        """The size of the sample."""
        return self.weight.shape[1]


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


def _add_seed(found: Products, sample: Sample, fits: LeaveOutFits, shares: np.ndarray) -> None:
    """Add one seed's sums. `shares` is (dimensions, families): the weights of a family's mean."""
    (count, rank), size = fits.spectrum.left.shape, len(found.penalties) + 1
    is_first, means = not found.means, np.empty((len(shares), size))
    pooled = np.zeros((shares.shape[1], size, count), np.float32)
    if is_first:
        found.covariance = np.empty((len(shares), size, size))
        found.power = np.zeros((shares.shape[1], rank))
    for run, terms, coordinates in _terms(sample, fits):
        touched = np.flatnonzero(shares[run].any(axis=0))
        pooled[touched] += (terms @ shares[run, touched]).transpose(2, 0, 1)
        mean = np.full(count, 1 / count, np.float32) @ terms
        means[run] = mean.T
        if is_first:
            terms -= mean[:, None]
            cells = sum_clusters(np.ascontiguousarray(terms.transpose(2, 0, 1)), sample.clusters)
            found.covariance[run] = np.vecdot(cells[:, None], cells[:, :, None]) / count**2
            found.power[touched] += (np.square(coordinates) @ shares[run, touched]).T
    found.means.append(means)
    found.pooled.append(pooled)


def multiply(
    sample: Sample,
    spectra: Iterable[Spectrum],
    units: int,
    families: Sequence[np.ndarray],
    penalties: np.ndarray | None = None,
) -> Products:
    """Fit the sample from each seed in turn. The first seed decides on twins and penalties.

    Args:
        sample: the trial means.
        spectra: each seed's decomposition of the sample's stimuli.
        units: the layer's width.
        families: for each, the positions of its dimensions.
        penalties: those of another sample, if its products are to be joined with these.
    """
    shares = np.zeros((len(sample.defined), len(families)), np.float32)
    for position, members in enumerate(families):
        shares[members, position] = 1 / max(len(members), 1)
    previous: tuple[np.ndarray, np.ndarray] | None = None
    for spectrum in islice(spectra, MOST_SEEDS):
        if previous is None:
            if penalties is None:
                left_out, penalties = first_fits(spectrum, sample.clusters)
            else:
                left_out = find_twins(spectrum, sample.clusters, penalties)
            found = Products(penalties)
        fits = LeaveOutFits.of(spectrum, left_out, found.penalties)
        predicted, expected = fits.own_components()
        if previous is None:
            found.eigenvalues, found.weight = spectrum.eigenvalues, fits.weight
            rows, columns = fits.together.nonzero()
            apart = sample.clusters[rows] != sample.clusters[columns]
            found.twins = sparse.csr_array((1.0 * apart, (rows, columns)), fits.together.shape)
            found.expected = expected
        else:
            components, own = previous
            other = np.vecdot(fits.weakest().predict(components)[0].T, components.T)
            found.pairs.append(squared_reliability(own, other + fits.centring(components).sum(0)))
        found.learnt.append(learnt_shares(spectrum.eigenvalues, predicted, fits.kept, units))
        _add_seed(found, sample, fits, shares)
        previous = spectrum.left, predicted[0]
    return found
