"""Find whether a subject's repeats share slow noise, which would pass for signal.

Neighbouring trials of different images agree if the noise drifts, but also if similar images lie
next to each other. Their agreement is removed only where the order of the trials speaks for drift.
"""

from dataclasses import dataclass

import numpy as np

from integrated_reliability.alignment.neighbours import Neighbours

# The screen reads this many channels, and looks at this many of their PCs one by one.
_CHANNELS, _COMPONENTS = 128, 16
# Standard errors from which an effect counts: for one test, and for one among the PCs.
_CREDIBLE, _CREDIBLE_AMONG_MANY = 3.5, 4.5
# Between drift and similar neighbours, the reading that the images' names favour needs less.
_FAVOURED, _DISFAVOURED = 2.0, 3.0
# A smaller share of the repeats' agreement moves a score by less than 0.005.
_NEGLIGIBLE = 0.01
# A share that could decide a verdict puts it in doubt from fewer standard errors.
_DECISIVE, _SUSPECT = 0.15, 2.0
# Fewer repeated images give no usable standard error.
_FEWEST_IMAGES = 10
# The images before and after a run of repeats that its first and last trials are compared with.
_REACH = 6


@dataclass(frozen=True)
class Drift:
    """What the screen found.

    Attributes:
        neighbours: None if they agree no more than other trials do.
        is_certain: whether the order of the trials shows that their agreement is drift.
        geometry_share: how much of the agreement of two repeats' Gram matrices may be drift.
    """

    neighbours: Neighbours | None = None
    is_certain: bool = False
    geometry_share: float = 0.0


def _standard_score(terms: np.ndarray) -> np.ndarray:
    """Give the sum of (images, ...) products in standard errors."""
    return terms.sum(axis=0) / np.sqrt(len(terms) * terms.var(axis=0) + 1e-30)


def _standardised(values: np.ndarray) -> np.ndarray:
    """Z-score (trials, channels), with 0 for what is missing or constant."""
    values = values.astype(np.float64) - np.fmin.reduce(values, axis=0)
    present = ~np.isnan(values)
    counts = np.maximum(present.sum(axis=0), 1)
    values = np.where(present, values - np.nansum(values, axis=0) / counts, 0)
    spread = np.sqrt(np.square(values).sum(axis=0) / counts)
    return (values / np.where(spread > 0, spread, 1)).astype(np.float32)


def _follows_labels(neighbours: Neighbours, groups: np.ndarray) -> bool:
    """Say whether neighbours are closer in the order of their names, or more often in one group."""
    own, other = (neighbours.shown[end] for end in neighbours.pairs.tocoo().coords)
    anyone = np.random.default_rng(0).permutation(other)
    near = np.abs(own - other) <= np.quantile(np.abs(own - anyone), 0.1)
    together = np.mean(groups[own] == groups[other]) - np.mean(groups[own] == groups[anyone])
    return bool(near.mean() > 0.2 or together > 0.1)


def _is_interleaved(shown: np.ndarray) -> bool:
    """Say whether a repeated image is followed by changing images, as no sorting would have it."""
    repeated = np.flatnonzero(np.bincount(shown) > 1)
    changes = np.flatnonzero((shown[:-1] != shown[1:]) & np.isin(shown[:-1], repeated))
    successions = np.unique(shown[changes] * (shown.max() + 1) + shown[changes + 1])
    return len(successions) > 1.5 * len(repeated)


def _signs_in_runs(values: np.ndarray, shown: np.ndarray) -> tuple[float, float]:
    """Look for time's direction in runs of consecutive repeats, in standard errors.

    Returns:
        How far a run's last trial leans towards the following images, and its first towards the
        preceding ones; only drift does that. And how much faster the images' agreement falls with
        their distance than that lean explains; only a likeness of the images does that.
    """
    starts = np.flatnonzero(np.diff(shown, prepend=-1))
    lengths = np.diff(starts, append=len(shown))
    means = np.add.reduceat(values, starts) / lengths[:, None].astype(np.float32)
    runs = np.arange(_REACH, len(starts) - _REACH)
    if np.count_nonzero(lengths[runs] > 1) < _FEWEST_IMAGES:
        return 0.0, 0.0
    change = values[starts[runs] + lengths[runs] - 1] - values[starts[runs]]
    leans = [np.vecdot(change, means[runs + d] - means[runs - d]) for d in range(1, _REACH + 1)]
    lean = np.trapezoid(leans, axis=0)
    fall = np.vecdot(means[runs], means[runs + 1] - means[runs + _REACH])
    excess = fall - lean * lengths.mean() / (2 * (lengths[runs] - 1).mean())
    # Quick drift has faded beyond the next image.
    return float(max(map(_standard_score, (lean, leans[0])))), float(_standard_score(excess))


def _is_drift(values: np.ndarray, shown: np.ndarray, follows_labels: bool) -> bool:
    """Say whether the order of (trials, channels) `values` shows why neighbours agree."""
    if _is_interleaved(shown):
        return not follows_labels
    lean, excess = _signs_in_runs(values, shown)
    if follows_labels:
        return lean > _DISFAVOURED and excess < _FAVOURED
    return lean > _FAVOURED and excess < _DISFAVOURED


def _geometry_share(own: np.ndarray, repeats: np.ndarray, others: np.ndarray) -> float:
    """Give 1 - |C - D|^2 / |C|^2, for the channels' covariances over repeats and over neighbours.

    All are (repeats, images, channels). Each norm is a product of two halves, lest noise add to it.
    """
    norms = []
    for partners in (repeats - others, repeats):
        one, two = (
            np.tensordot(own[:, half::2], partners[:, half::2], ((0, 1), (0, 1))) for half in (0, 1)
        )
        norms.append(float(np.vdot(one + one.T, two + two.T)))
    return float(np.clip(1 - norms[0] / norms[1], 0, 1)) if norms[1] > 0 else 1.0


def screen(values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> Drift:
    """Look for drift in a sample of the channels.

    Args:
        values: (trials, channels), in the order given.
        rows: (repeats, images) each showing's trial, or -1; images in the order of their names.
        groups: (images,) the number of each one's group.
    """
    neighbours = Neighbours.find(rows, len(values))
    rows = rows[:, neighbours.weights(rows).any(axis=0)]
    if rows.shape[1] < _FEWEST_IMAGES:
        return Drift()
    channels = np.sort(np.random.default_rng(0).permutation(values.shape[1])[:_CHANNELS])
    sample = _standardised(values[:, channels])
    is_shown = (rows >= 0)[..., None]
    counts = is_shown.sum(axis=0, dtype=np.float32)
    single = sample[rows] * is_shown
    centre = single.sum(axis=(0, 1)) / counts.sum()
    sample -= centre
    single -= centre * is_shown
    own = single * neighbours.weights(rows)[..., None]
    repeats = (single.sum(axis=0) - single) / (counts - 1)
    others = np.nan_to_num(neighbours.responses(sample, rows, np.arange(len(channels))))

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
            is_suspect = score > _SUSPECT and share > _DECISIVE
            return Drift(neighbours, False, min(share, 1)) if is_suspect else Drift()
        sample = sample @ axes[:, drifts]

    recorded = neighbours.shown >= 0
    is_certain = _is_drift(
        sample[recorded], neighbours.shown[recorded], _follows_labels(neighbours, groups)
    )
    return Drift(neighbours, is_certain, min(max(share, _geometry_share(own, repeats, others)), 1))
