"""Trials that are copies of others, and would pass for repeats without noise."""

from collections.abc import Sequence

import numpy as np

from integrated_reliability.errors import InputError

# A copy is a copy in every channel, so a sample of channels and of pairs shows it.
_MOST_CHANNELS = 64
_MOST_PAIRS = 100_000
# Copied runs are sought in stretches of this many pairs of trials.
_STRETCH = 16
# Pairs are compared this many at a time, to need little memory.
_BLOCK = 1024
# The share of the variance by which a copy may differ. Rounding to a tenth of the standard
# deviation changes a thousandth.
_ROUNDING = 0.003
# Fewer distinctive values than this can agree by chance.
_FEWEST_VALUES = 8

Pair = tuple[int, int]


def _sample(values: np.ndarray) -> np.ndarray:
    """Take evenly spread channels that vary, as float64 with the median for NaN."""
    varying = np.flatnonzero(np.fmax.reduce(values) > np.fmin.reduce(values))
    sample = values[:, varying[:: len(varying) // _MOST_CHANNELS + 1]].astype(float)
    return np.where(np.isnan(sample), np.nanmedian(sample, axis=0), sample)


def _occurrences(sample: np.ndarray) -> np.ndarray:
    """Count how often each value occurs in its channel, as (trials, channels)."""
    tallies = (np.unique(column, return_inverse=True, return_counts=True) for column in sample.T)
    return np.column_stack([counts[which] for _, which, counts in tallies])


def _repeat_pairs(images: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair the trials of each image: the earlier, the later, and a code for which repeats."""
    image = np.unique(images, return_inverse=True)[1]
    order = np.argsort(image, kind="stable").astype(np.int32)
    rank = np.arange(len(image)) - np.searchsorted(image[order], image[order])
    steps = range(1, min(rank.max(), max(2, _MOST_PAIRS // len(image))) + 1)
    later = np.concatenate([np.flatnonzero(rank >= step) for step in steps])
    apart = np.repeat(steps, [np.count_nonzero(rank >= step) for step in steps])
    return order[later - apart], order[later], apart * len(image) + rank[later]


def _identical_trials(values: np.ndarray, sample: np.ndarray, counts: np.ndarray) -> Pair | None:
    """Find equal trials, of any images, whose values are too unusual to agree by chance."""
    rows = np.ascontiguousarray(sample).view(f"V{sample.itemsize * sample.shape[1]}").ravel()
    _, first, which, copies = np.unique(rows, True, True, True)
    again = np.flatnonzero(first[which] != np.arange(len(rows)))
    # How often the other trials have each value. Common ones, such as no spike, prove nothing.
    share = (counts[again] - copies[which[again], None] + 0.01) / len(rows)
    surprise = -np.log(share).sum(axis=1, where=share < 0.5)
    # Chance has trials squared tries, and channels that fire together need a wide margin.
    for trial in again[surprise > 2 * np.log(len(rows)) + 25]:
        own = values[trial]
        # Padding, saturation and patterns of a few spikes recur by themselves.
        if len(np.unique(own[~np.isnan(own)])) > 3 and np.array_equal(
            values[first[which[trial]]], own, equal_nan=True
        ):
            return first[which[trial]], trial
    return None


def _rescaled_trial(
    sample: np.ndarray, counts: np.ndarray, earlier: np.ndarray, later: np.ndarray
) -> Pair | None:
    """Find a repeat that is another times a gain, plus an offset, up to rounding."""
    distinctive = np.sum(counts <= max(2, len(sample) // 100), axis=1) >= _FEWEST_VALUES
    if not (tested := distinctive[earlier] | distinctive[later]).any():
        return None
    spread = np.abs(sample - np.median(sample, axis=0))
    weight = 1 / np.nanmedian(np.where(spread > 0, spread, np.nan), axis=0)
    offset = weight / np.linalg.norm(weight)
    scaled = np.multiply(sample, weight, out=spread)
    scaled -= np.outer(scaled @ offset, offset)
    energy = np.sum(scaled**2, axis=1)
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(later), _BLOCK))
    product = np.concatenate(
        [np.einsum("pc,pc->p", scaled[earlier[at]], scaled[later[at]]) for at in blocks]
    )
    gain = product / energy[earlier]
    # Below this, the subtraction leaves only its own rounding.
    left = np.maximum(energy[later] - gain * product, 1e-15 * energy[later])
    own = np.sum((scaled - np.median(scaled, axis=0)) ** 2, axis=1)[later]
    usual = np.median(np.nan_to_num(left))
    found = np.flatnonzero(tested & (gain > 0) & (left < _ROUNDING * np.minimum(own, usual)))
    return (earlier[found[0]], later[found[0]]) if len(found) else None


def _stretches(order: np.ndarray) -> np.ndarray:
    """Cut ordered pairs into (stretches, pairs), the last of which ends at the last pair."""
    length = min(_STRETCH, len(order))
    starts = np.minimum(np.arange(0, len(order), length), len(order) - length)
    return order.astype(np.int32)[starts[:, None] + np.arange(length)]


def _unexplained(
    sample: np.ndarray, earlier: np.ndarray, later: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Regress each stretch's later trials on its earlier: the variance left, and that in all."""
    left, total = np.empty((2, len(later), sample.shape[1]))
    for start in range(0, len(later), _BLOCK // _STRETCH):
        at = slice(start, start + _BLOCK // _STRETCH)
        one, other = (
            side - side.mean(axis=1, keepdims=True)
            for side in (sample[earlier[at]], sample[later[at]])
        )
        total[at] = np.mean(other**2, axis=1)
        explained = np.mean(one * other, axis=1).clip(0) ** 2 / np.mean(one**2, axis=1)
        left[at] = total[at] - np.nan_to_num(explained)
    return left.clip(0), total


def _copied_run(
    sample: np.ndarray, counts: np.ndarray, earlier: np.ndarray, later: np.ndarray
) -> Pair | None:
    """Find a stretch of (stretches, pairs) trials with almost none of the others' noise."""
    left, total = _unexplained(sample, earlier, later)
    usual = np.quantile(left, 0.75, axis=0)
    agrees = (left < _ROUNDING * total) & (left < 3 * _ROUNDING * usual)
    evidence = np.sum((counts < counts.max(axis=0))[later] | (counts <= 2)[later], axis=1)
    found = np.flatnonzero(
        (agrees.sum(axis=1) > 0.75 * np.sum(total > 0, axis=1))
        & (np.sum(evidence * agrees, axis=1) >= 4 * _FEWEST_VALUES)
    )
    return (earlier[found[0], 0], later[found[0], 0]) if len(found) else None


def _lacks_noise(
    sample: np.ndarray, earlier: np.ndarray, later: np.ndarray, sessions: Sequence[str] | None
) -> bool:
    """Whether nearly all (stretches, pairs) of repeats agree, up to each channel's scale."""
    if all(
        np.array_equal(sample[one], sample[other])
        for one, other in zip(earlier, later, strict=True)
    ):
        return True
    left, total = _unexplained(sample, earlier, later)
    # Drift that two repeats share is no agreement between them.
    if sessions is not None:
        labels, steady = np.asarray(sessions), sample.copy()
        for session in np.unique(labels):
            steady[labels == session] -= sample[labels == session].mean(axis=0)
        _, total = _unexplained(steady, earlier, later)
    agrees = np.quantile(left, 0.75, axis=0) < _ROUNDING * np.median(total, axis=0)
    return later.size >= _FEWEST_VALUES and bool(agrees.mean() > 0.75)


def refuse_copied_trials(
    values: np.ndarray,
    images: Sequence[str],
    where: str,
    *,
    sessions: Sequence[str] | None = None,
    may_lack_noise: bool = False,
) -> None:
    """Refuse trials, runs or sessions that are copies of others: exact, rounded or rescaled.

    Args:
        values: (trials, channels) as recorded, with NaN where missing.
        images: (trials,) the image that each trial showed.
        where: names the responses in the error.
        sessions: (trials,) labels, if `values` still hold each session's offset.
        may_lack_noise: lets a simulation pass in which all repeats agree.
    """
    sample = _sample(values)
    if sample.size == 0:
        return
    counts, copy = _occurrences(sample), None
    with np.errstate(divide="ignore", invalid="ignore"):
        if len(set(images)) < len(images):
            earlier, later, repeats = _repeat_pairs(images)
            by_repeat = _stretches(np.lexsort((later, repeats)))
            if _lacks_noise(sample, earlier[by_repeat], later[by_repeat], sessions):
                if may_lack_noise:
                    return
                raise InputError(
                    f"In {where}, all repeats of an image are identical, up to rounding or scale, "
                    "so they say nothing about noise. Give the single trials, or each image's "
                    "average only once."
                )
            # A run that was pasted twice is at one distance from its copy.
            by_distance = _stretches(np.lexsort((later, later - earlier)))
            copy = (
                _copied_run(sample, counts, earlier[by_distance], later[by_distance])
                or _copied_run(sample, counts, earlier[by_repeat], later[by_repeat])
                or _rescaled_trial(sample, counts, earlier, later)
            )
        copy = _identical_trials(values, sample, counts) or copy
    if copy:
        one, other = copy
        raise InputError(
            f"In {where}, trial {other + 1:,} (of {str(images[other])!r}) is a copy of trial "
            f"{one + 1:,}, up to rounding or scale, and those after it may be too. Copies pass for "
            "repeats without noise. Keep each recorded trial once, and write NaN for a missing one."
        )
