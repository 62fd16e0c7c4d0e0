"""Where to look for copies in recordings: among one subject's trials, and among subjects."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from integrated_reliability.errors import InputError
from integrated_reliability.guards.copies import (
    ARITHMETIC,
    MATCHING,
    OVERRIDE,
    agree,
    evenly,
    find_originals,
    unit_vectors,
    unusual_values,
)

# A copy is a copy in every channel, so a sample of channels and of pairs of trials shows it.
_CHANNELS = 64
_PAIRS = 100_000
_ROWS = 256
# Over fewer trials, channels agree by chance.
_RUN = 16
# With no more independent channels, as in very smooth data, single trials agree by chance.
_FEWEST_CHANNELS = 8
# Of a single copy: one in 10^11, which leaves room for many trials and for related channels.
_SURPRISE = 25
# How many of the runs, or trials, that agree best are put to the test.
_CANDIDATES = 32
# A channel larger than most by this power of two is in other units.
_OTHER_UNITS = 8
# Z-scoring hides the grid of a rounded subject, and no two brains come this close.
_SUBJECT_CLOSENESS = 0.005
_FOLDER_OR_ENDING = re.compile(r".*[/\\]|\.[A-Za-z]{3,4}$")


def _repeat_pairs(images: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Give (2, pairs) trials of one image, earlier first, and a code for which repeats they are."""
    image = np.unique(images, return_inverse=True)[1]
    order = np.argsort(image, kind="stable")
    rank = np.arange(len(image)) - np.searchsorted(image[order], image[order])
    steps = range(1, min(rank.max(), max(2, _PAIRS // len(image))) + 1)
    later = np.concatenate([np.flatnonzero(rank >= step) for step in steps])
    apart = np.repeat(steps, [np.count_nonzero(rank >= step) for step in steps])
    return order[[later - apart, later]], apart * len(image) + rank[later]


def _is_copied_run(sample: np.ndarray, pairs: np.ndarray) -> bool:
    """Whether the later of (2, pairs) trials copy the earlier, in too many values for chance."""
    first, second = unit_vectors(sample[pairs].swapaxes(1, 2))
    same = agree(first, second)
    varying = np.count_nonzero(first.any(axis=1) | second.any(axis=1))
    return bool(same.sum() >= MATCHING * varying and unusual_values(first[same]).sum() >= 2 * _RUN)


def _copied_runs(sample: np.ndarray, pairs: np.ndarray, length: int) -> Iterator[np.ndarray]:
    """Cut ordered (2, pairs) trials into runs, and yield the first pair of each that is a copy."""
    length = min(length, pairs.shape[1])
    starts = np.minimum(np.arange(0, pairs.shape[1], length), pairs.shape[1] - length)
    runs, left = pairs[:, starts[:, None] + np.arange(length)], []
    for block in np.array_split(runs, min(1 + pairs.shape[1] // 1024, len(starts)), axis=1):
        first, second = unit_vectors(sample[block].swapaxes(2, 3))
        left.append(np.log(1 + 1e-9 - np.einsum("rct,rct->rc", first, second)).sum(axis=1))
    for run in np.argsort(np.concatenate(left))[:_CANDIDATES]:
        if _is_copied_run(sample, runs[:, run]):
            yield runs[:, run, 0]


def _surprise(trial: np.ndarray, pairs: np.ndarray) -> float:
    """Give -log of the chance that a repeat has a trial's values, from (2, pairs, channels)."""
    has = pairs == trial
    # Less the copy itself, and by Laplace's rule of succession.
    both, either = (2 * has.all(axis=0).sum(axis=0) - 2).clip(0), (has.sum(axis=(0, 1)) - 2).clip(0)
    return float(-np.log((both + 1) / (either + 2)).sum())


def _copied_trials(sample: np.ndarray, repeats: np.ndarray) -> Iterator[np.ndarray]:
    """Yield single trials that agree: equal ones of any images, and (2, pairs) `repeats`."""
    some = sample[evenly(len(sample), _ROWS)]
    spread = np.linalg.svd(unit_vectors(some.T), compute_uv=False)
    is_varied = np.count_nonzero(spread > spread[0] / 50) > _FEWEST_CHANNELS
    never_ties = np.mean(np.diff(np.sort(some, axis=0), axis=0) > 0) > 0.9
    rows = sample.view(f"V{sample.itemsize * sample.shape[1]}").ravel()
    _, first, which, times = np.unique(rows, True, True, True)
    again = np.flatnonzero(first[which] != np.arange(len(rows)))
    again = again[np.argsort(times[which[again]], kind="stable")[:_CANDIDATES]]
    units, noise, median = unit_vectors(sample), sample.std(axis=0), np.median(sample, axis=0)
    blocks = np.array_split(repeats, 1 + repeats.shape[1] // 1024, axis=1)
    fits = np.concatenate([np.einsum("pc,pc->p", *units[block]) for block in blocks])
    # Without repeats, neighbouring trials show how often values tie.
    tried = repeats if repeats.size else np.arange(len(sample) - 1) + np.array([[0], [1]])
    usual = sample[tried[:, evenly(tried.shape[1], 8 * _ROWS)]]
    closest = repeats[:, np.argsort(-fits)[: _CANDIDATES * is_varied]]
    for pair in np.c_[[first[which[again]], again], closest].T:
        own = sample[pair[0]]
        # The median stands for what is missing, and so is no evidence. Nor is a binary pattern.
        if np.count_nonzero(own != median) < 5 or len(np.unique(own)) < 3:
            continue
        # A trial's variance over channels may be mostly that of their baselines.
        closeness = ARITHMETIC / 10 * min(np.median(noise) ** 2 / own.var(), 1)
        if agree(units[pair[:1]], units[pair[1:]], closeness)[0]:
            # Counts agree by chance, but then other trials come close too.
            others = (sample != own).any(axis=1) & (np.arange(len(sample)) != pair[1])
            nearest = np.sum(np.abs(sample[others] - own) > noise / 5, axis=1).min(initial=len(own))
            # Few channels differ between sparse trials, so there the values must be rare as well.
            is_rare = nearest > _FEWEST_CHANNELS / 2 and _surprise(own, usual) > _SURPRISE
            is_far = nearest > max(_FEWEST_CHANNELS, len(own) / 2)
            if never_ties or (is_varied and (is_far or is_rare)):
                yield pair


def refuse_copied_trials(
    values: np.ndarray, images: Sequence[str], where: str, *, may_lack_noise: bool = False
) -> None:
    """Refuse trials, runs or sessions that are copies of others: exact, rounded or rescaled.

    Args:
        values: (trials, channels) as recorded, with NaN where missing.
        images: (trials,) the image that each trial showed.
        where: names the responses in the error.
        may_lack_noise: lets a simulation pass in which all repeats agree.
    """
    varying = np.flatnonzero(np.fmax.reduce(values) > np.fmin.reduce(values))
    if not varying.size:
        return
    sample = np.ascontiguousarray(values[:, varying[evenly(len(varying), _CHANNELS)]], float)
    if np.isnan(sample).any():
        sample = np.where(np.isnan(sample), np.nanmedian(sample, axis=0), sample)
    # Trials are compared across channels, where one in larger units would decide alone.
    sizes = np.frexp(np.abs(sample).max(axis=0))[1]
    excess = sizes - np.sort(sizes)[len(sizes) // 4]
    sample = np.ldexp(sample, np.where(excess > _OTHER_UNITS, -excess, 0))
    pairs, searches = np.empty((2, 0), int), []
    if len(set(images)) < len(images):
        pairs, repeats = _repeat_pairs(images)
        by_repeat = pairs[:, np.lexsort((pairs[1], repeats))]
        spread = pairs[:, evenly(pairs.shape[1], _ROWS)]
        is_equal = all(np.array_equal(*sample[some]) for some in (spread, pairs))
        if is_equal or _is_copied_run(sample, spread):
            if may_lack_noise:
                return
            raise InputError(
                f"In {where}, all repeats of an image are identical, up to rounding or scale, so "
                "they say nothing about noise. Give the single trials, or each image's average "
                f"only once. {OVERRIDE}"
            )
        # A run that was pasted twice is at one distance from its copy.
        by_distance = pairs[:, np.lexsort((pairs[1], pairs[1] - pairs[0]))]
        # Sparse channels need a longer run to show it.
        searches = [
            _copied_runs(sample, ordered, length)
            for length in (_RUN, 8 * _RUN)
            for ordered in (by_distance, by_repeat)
        ]
    for search in (_copied_trials(sample, pairs), *searches):
        for one, other in search:
            raise InputError(
                f"In {where}, trial {other + 1:,} (of {str(images[other])!r}) is a copy of trial "
                f"{one + 1:,}, up to rounding or scale, and those after it may be too. Copies pass "
                "for repeats without noise. Keep each recorded trial once, and write NaN for a "
                f"missing one. {OVERRIDE}"
            )


class _Views:
    """What is kept of a subject, so that only one is in memory at a time.

    A copy shows in the mean response to each image, which no order of the trials changes; or in
    the rows as they stand, whatever the trial table says; or in each channel's sorted values.
    """

    def __init__(self, values: np.ndarray, images: Sequence[str]) -> None:
        trials: dict[str, list[int]] = {}
        for trial, image in enumerate(images):
            trials.setdefault(_FOLDER_OR_ENDING.sub("", image), []).append(trial)
        # By a hash of the name, so that all subjects keep the same images.
        kept = sorted(trials, key=lambda name: zlib.crc32(name.encode()))[:_ROWS]
        self.means = {name: values[trials[name]].mean(axis=0) for name in kept}
        self.trials, rows = len(values), evenly(len(values), _ROWS)
        blocks = np.array_split(values, 1 + values.size // 2**22, axis=1)
        ordered = np.hstack([np.sort(block, axis=0)[rows] for block in blocks])
        self.rows = [values[rows]]
        # Counts and ranks can have one histogram without being copies.
        graded = ordered[:, np.count_nonzero(np.diff(ordered, axis=0) > 0, axis=0) >= 50]
        shapes = unit_vectors(graded[:, :_CHANNELS].T)
        if len(shapes) and np.linalg.matrix_rank(shapes, tol=1e-4) > _FEWEST_CHANNELS:
            self.rows.append(graded)

    def copies(self, other: "_Views") -> bool:
        shared = sorted(self.means.keys() & other.means.keys())
        views = [tuple(np.array([one.means[name] for name in shared]) for one in (self, other))]
        if self.trials == other.trials:
            views += zip(self.rows, other.rows, strict=False)
        return any(
            len(pair[0]) >= _RUN and find_originals(pair, _SUBJECT_CLOSENESS) == [0, 0]
            for pair in views
        )


def copied_subjects(subjects: Iterable[tuple[str, np.ndarray, Sequence[str]]]) -> Iterator[str]:
    """Name each subject that copies an earlier one, from names, (trials, channels) and images."""
    earlier: dict[str, _Views] = {}
    for name, values, images in subjects:
        own = _Views(values, images)
        original = next((other for other, theirs in earlier.items() if own.copies(theirs)), None)
        if original is None:
            earlier[name] = own
        else:
            yield (
                f"The subjects {original!r} and {name!r} have the same responses, but for "
                "rounding, scale or order, and would agree perfectly. Remove the copy, or give "
                f"each its own recording. {OVERRIDE}"
            )
