import numpy as np
import pytest

from integrated_reliability import InputError
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.datasets.split import split_images
from integrated_reliability.storage.responses import Responses


def recording(images, **fields):
    values = np.arange(len(images), dtype=np.float32)[:, None]
    return Responses(values, [str(i) for i in images], ["a"], {"all": np.array([0])}, **fields)


def folds(split):
    return dict(zip(split.keys, split.folds, strict=True))


def test_folds_are_even_and_ignore_order_and_endings():
    split = split_images(recording(range(103)), 5, 0)
    assert sorted(split.stimuli.fold_sizes) == [20, 20, 21, 21, 21]
    renamed = [f"{i}.png" for i in np.random.default_rng(0).permutation(103)]
    assert folds(split_images(recording(renamed), 5, 0)) == folds(split)
    assert folds(split_images(recording(range(103)), 5, 1)) != folds(split)


def test_a_group_stays_in_one_fold():
    responses = recording(range(100), groups=[str(i // 4) for i in range(100)])
    fold = folds(split_images(responses, 5, 0))
    assert all(fold[str(i)] == fold[str(i - i % 4)] for i in range(100))


def test_repeats_of_an_image_are_one_image():
    responses = recording([*range(30), *range(10, 30), *range(20, 30)])
    trials = Subject.prepare("s", responses, responses, 2, 0).trials
    means, counts = trials.averaged(np.array([0]))
    order = np.argsort(np.array(trials.split.names, int))
    assert counts[order, 0].tolist() == [1] * 10 + [2] * 10 + [3] * 10
    assert means[order[[0, 10, 20]], 0] == pytest.approx([0, (10 + 30) / 2, (20 + 40 + 50) / 3])


def test_a_later_subject_keeps_the_first_ones_folds():
    first = recording(range(100))
    other = Subject.prepare("s", recording([f"{i}.png" for i in range(40, 170)]), first, 5, 0)
    assert other.comparable
    assert all(folds(other.split)[str(i)] == folds(other.anchor)[str(i)] for i in range(40, 100))


def test_a_subject_whose_groups_cut_across_the_first_ones_folds_stands_alone():
    grouped = recording(range(100), groups=[str(i // 10) for i in range(100)])
    other = Subject.prepare("s", grouped, recording(range(100)), 5, 0)
    assert not other.comparable
    assert other.anchor is other.split


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match="100 images in 2 independent groups"):
        split_images(recording(range(100), groups=["a", "b"] * 50), 5, 0)
