import numpy as np
import pytest

from integrated_reliability.guards.copies import copied_seeds, find_originals
from integrated_reliability.guards.recordings import copied_subjects

COPIES = {
    "exact": lambda x, rng: x,
    "half precision": lambda x, rng: x.astype("f2"),
    "two decimals": lambda x, rng: x.round(2),
    "rescaled and shifted": lambda x, rng: x * rng.uniform(-9, 9, x.shape[1]) + 5,
    "reordered": lambda x, rng: rng.permutation(x, axis=1).astype("f2"),
    "with more units": lambda x, rng: np.c_[x, rng.normal(size=x.shape)],
}


@pytest.mark.parametrize("units", [1, 12, 2000])
@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_copies_are_found(copy, units):
    rng = np.random.default_rng(0)
    first, second = np.maximum(rng.normal(size=(2, 300, units)), 0)
    assert find_originals([first, second, copy(second, rng)]) == [0, 1, 1]


@pytest.mark.parametrize("units", [3, 12, 2000])
@pytest.mark.parametrize("images", [16, 300])
@pytest.mark.parametrize("large", [0, 1e4])
def test_very_reliable_seeds_are_no_copies(images, units, large):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(images, units))
    shared += large * np.outer(rng.normal(size=images), rng.normal(size=units))
    seeds = shared + 0.14 * rng.normal(size=(4, images, units))
    assert find_originals(list(seeds.astype("f4"))) == [0, 1, 2, 3]


def test_rounding_that_drowns_the_weak_directions_is_still_a_copy():
    rng = np.random.default_rng(0)
    steep = rng.normal(size=(300, 20)) / np.arange(1, 21) ** 2 @ rng.normal(size=(20, 20))
    assert find_originals([steep, steep.round(1)]) == [0, 0]


def test_seeds_may_share_a_layer_but_not_all():
    assert not list(copied_seeds("abc", {"frozen": [0, 0, 0], "late": [0, 1, 2]}))
    (problem,) = copied_seeds("abc", {"frozen": [0, 0, 0], "late": [0, 1, 1]})
    assert "'b' and 'c'" in problem


@pytest.mark.parametrize("units", [1, 20, 3000])
def test_lightly_fine_tuned_seeds_are_no_copies(units):
    rng = np.random.default_rng(0)
    seeds = rng.normal(size=(240, units)) + 0.03 * rng.normal(size=(3, 240, units))
    assert find_originals(list(seeds.astype("f2"))) == [0, 1, 2]


def test_exact_takes_only_equal_arrays_for_copies():
    first = np.random.default_rng(0).normal(size=(50, 9))
    assert find_originals([first, first.round(2), first.copy()], exact=True) == [0, 1, 0]


def test_copies_are_found_in_wide_layers_and_a_shared_stem_is_none():
    rng = np.random.default_rng(0)
    first, second, third = rng.normal(size=(3, 60, 9000))
    third[:, :3000] = first[:, :3000]
    copy = rng.permutation(second, axis=1) * rng.uniform(1, 5, 9000)
    assert find_originals([first, second, third, copy.astype("f2")]) == [0, 1, 2, 1]


@pytest.mark.parametrize("how", ["same table", "both reordered", "rows reordered", "other names"])
def test_a_copied_subject_is_found(how):
    rng = np.random.default_rng(0)
    values = np.tile(rng.normal(size=(200, 20)), (3, 1)) + rng.normal(size=(600, 20))
    images = np.tile(np.arange(200), 3).astype(str)
    order = rng.permutation(600) if "reordered" in how else np.arange(600)
    copy = (7 * rng.permutation(values[order], axis=1)).astype("f2").astype("f4")
    names = {"both reordered": images[order], "other names": np.char.add("x", images)}
    (problem,) = copied_subjects([("a", values, images), ("b", copy, names.get(how, images))])
    assert "'a' and 'b'" in problem
    assert "allow_copies" in problem
