"""Measure how much of the repeats' agreement may be owed to the order of the trials.

Neighbouring trials agree under drift, under overlap of responses, and when similar stimuli were
shown in a row. The data cannot tell these apart, so nothing here asks why they agree.
"""

from dataclasses import dataclass

import numpy as np

from integrated_reliability.stats.design.neighbours import Neighbours
from integrated_reliability.stats.reliability.standardise import Stimuli, standardise

# So many channels are read, and so many of their PCs looked at one by one.
_CHANNELS, _COMPONENTS = 128, 16
# The pairs of so many stimuli show what a predecessor leaves behind.
_STIMULI = 1500
# Standard errors from which an effect counts: for one test, and for one among the PCs.
_CREDIBLE, _CREDIBLE_AMONG_MANY = 3.5, 4.5
# A smaller share of the repeats' agreement moves a score by less than 0.005.
_NEGLIGIBLE = 0.01
# A share that could decide a verdict puts it in doubt from fewer standard errors.
_DECISIVE, _SUSPECT = 0.15, 2.0
# Fewer repeated stimuli give no usable standard error.
_FEWEST_STIMULI = 10


@dataclass(frozen=True)
class Drift:
    """What the order of the trials may do to r_yy.

    Attributes:
        neighbours: None if the order does nothing.
        is_certain: whether the user vouches that the neighbours' agreement is drift.
        geometry_share: how much of the agreement of two repeats' Gram matrices may be owed to it.
        carried: the share of r_yy that a stimulus's constant predecessor may have left behind.
    """

    neighbours: Neighbours | None = None
    is_certain: bool = False
    geometry_share: float = 0.0
    carried: float = 0.0


def _standard_score(terms: np.ndarray) -> np.ndarray:
    """Give the sum of (stimuli, ...) products in standard errors."""
    return terms.sum(axis=0) / np.sqrt(len(terms) * terms.var(axis=0) + 1e-30)


def predecessors(rows: np.ndarray) -> np.ndarray:
    """Give the stimulus shown before each of the (repeats, stimuli) trials, or -1 for none."""
    shown = np.full(rows.max() + 2, -1)
    shown[rows[rows >= 0] + 1] = np.nonzero(rows >= 0)[1]
    return shown[np.maximum(rows, 0)]


def constant_predecessors(before: np.ndarray) -> np.ndarray:
    """Give (pairs, 2): a stimulus, and the other one that most often comes before it.

    `before` is (repeats or subjects, stimuli), with -1 for none. There are no pairs unless enough
    of the instances' pairs have one predecessor for it to matter.
    """
    instance, own = np.nonzero((before >= 0) & (before != np.arange(before.shape[1])))
    codes, counts = np.unique(own * before.shape[1] + before[instance, own], return_counts=True)
    showings = (before >= 0).sum(axis=0)
    if counts @ (counts - 1) <= _DECISIVE * (showings @ (showings - 1)):
        return np.empty((0, 2), int)
    pairs = np.column_stack(np.divmod(codes, before.shape[1]))
    pairs = pairs[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]]
    return pairs[np.unique(pairs[:, 0], return_index=True)[1]][:_STIMULI]


def carried_share(one: np.ndarray, other: np.ndarray, earlier: np.ndarray) -> float:
    """Bound the share of the signal that is a trace of the stimulus before; 0 unless credible.

    A trace of relative amplitude a <= 1 is a^2 / (1 + a^2) of the signal. The bound is |D| / |C|,
    for the channels' covariances D with the predecessor and C with the stimulus itself. That is
    at least a / (1 + a^2), also if the trace lies in other channels than the response did.

    Args:
        one: (stimuli, stimuli) products of the patterns of one instance, or NaN where unknown.
        other: the same for an instance with other noise.
        earlier: the same as `other`, with each stimulus's predecessor in its place.
    """
    known = np.isfinite(one + other + earlier) & ~np.eye(len(one), dtype=bool)
    if known.sum() < _FEWEST_STIMULI * (_FEWEST_STIMULI - 1):
        return 0.0
    one, other, earlier = (cells[known] - cells[known].mean() for cells in (one, other, earlier))
    shifted = (one * earlier).astype(np.float64)
    # Each pair of stimuli is in two cells.
    if _standard_score(shifted) < _CREDIBLE * np.sqrt(2):
        return 0.0
    return float(np.sqrt(shifted.sum() / max(float(one @ other), shifted.sum())))


def in_geometry(share: float) -> float:
    """Give the share of a Gram matrix's variance that goes with this share of the signal."""
    return 1 - (1 - share) ** 2


def _carried(sample: np.ndarray, rows: np.ndarray) -> float:
    """Give `carried_share` for the odd and the even repeats of (trials, channels) z-scores."""
    own, before = constant_predecessors(predecessors(rows)).T
    if not len(own):
        return 0.0
    odd, even = (
        (sample[half] * (half >= 0)[..., None]).sum(0) / np.maximum((half >= 0).sum(0), 1)[:, None]
        for half in (rows[::2], rows[1::2])
    )
    patterns = (part - part.mean(axis=0) for part in (odd[own], even[own], even[before]))
    return carried_share(*(part @ part.T for part in patterns))


def _geometry_share(own: np.ndarray, repeats: np.ndarray, others: np.ndarray) -> float:
    """Give 1 - |C - D|^2 / |C|^2, for the channels' covariances over repeats and over neighbours.

    All are (repeats, stimuli, channels). A norm is a product of two halves, lest noise add to it.
    """
    norms = []
    for partners in (repeats - others, repeats):
        one, two = (
            np.tensordot(own[:, half::2], partners[:, half::2], ((0, 1), (0, 1))) for half in (0, 1)
        )
        norms.append(float(np.vdot(one + one.T, two + two.T)))
    return float(np.clip(1 - norms[0] / norms[1], 0, 1)) if norms[1] > 0 else 1.0


def screen(values: np.ndarray, rows: np.ndarray, *, remove: bool = False) -> Drift:
    """Look at a sample of the channels.

    Args:
        values: (trials, channels), in the order shown.
        rows: (repeats, stimuli) each showing's trial, or -1.
        remove: whether the user vouches that the order was random and that nothing overlaps.
    """
    # In the order of their first showing, so that the stimuli's names cannot matter.
    rows = rows[:, np.argsort(rows[0], kind="stable")]
    neighbours = Neighbours.find(rows, len(values))
    paired = rows[:, neighbours.weights(rows).any(axis=0)]
    if paired.shape[1] < _FEWEST_STIMULI:
        return Drift()
    channels = np.sort(np.random.default_rng(0).permutation(values.shape[1])[:_CHANNELS])
    sample = standardise(values[None, :, channels], Stimuli((len(values),), ()))[0][:, 0].T
    share = _drift_share(sample, paired, neighbours)
    carried = 0.0 if remove else _carried(sample, rows)
    if not (share or carried or remove):
        return Drift()
    return Drift(neighbours, remove, min(share + in_geometry(carried), 1), carried)


def _drift_share(sample: np.ndarray, rows: np.ndarray, neighbours: Neighbours) -> float:
    """Give `Drift.geometry_share` for (trials, channels) z-scores; 0 unless neighbours agree."""
    is_shown = (rows >= 0)[..., None]
    counts = is_shown.sum(axis=0, dtype=np.float32)
    single = sample[rows] * is_shown
    centre = single.sum(axis=(0, 1)) / counts.sum()
    sample = sample - centre
    single -= centre * is_shown
    own = single * neighbours.weights(rows)[..., None]
    repeats = (single.sum(axis=0) - single) / (counts - 1)
    others = np.nan_to_num(neighbours.responses(sample, rows, np.arange(sample.shape[1])))

    shared, agreement = np.vecdot(own, others).sum(axis=0), np.vecdot(own, repeats).sum()
    share = float(shared.sum() / max(agreement, 1e-30))
    score = _standard_score(shared)
    if score < _CREDIBLE or share < _NEGLIGIBLE:
        # Drift along one pattern of channels can be lost in their mean, and still fill a PC.
        means = single.sum(axis=0) / counts
        axes = np.linalg.eigh(means.T @ means)[1][:, -_COMPONENTS:]
        along = own @ axes
        shared, agreement = ((along * (side @ axes)).sum(axis=0) for side in (others, repeats))
        drifts = _standard_score(shared) > _CREDIBLE_AMONG_MANY
        drifts &= shared.sum(axis=0) > _NEGLIGIBLE * agreement.sum(axis=0)
        if not drifts.any():
            return share if score > _SUSPECT and share > _DECISIVE else 0.0
    return max(share, _geometry_share(own, repeats, others), _NEGLIGIBLE)
