"""A trial may name a folder of images."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from integrated_reliability import InputError, analyse
from integrated_reliability.analysis.pictures import twins_in_pixels
from integrated_reliability.datasets.split import split_images
from integrated_reliability.storage.activations import SeedActivations, write_activations
from integrated_reliability.storage.image_names import match_stimuli
from integrated_reliability.storage.responses import Responses

FILES = ["set/cat/1.png", "set/cat/big/2.png", "set/dog.png", "set/dog/1.png", "set/ox/ox.png"]


@pytest.mark.parametrize(
    ("name", "full", "rows"),
    [
        ("cat", "set/cat/", [0, 1]),
        ("set\\cat\\", "set/cat/", [0, 1]),
        ("cat/big", "set/cat/big/", [1]),
        ("dog/", "set/dog/", [3]),
        ("dog.png", "set/dog.png", [2]),
        ("ox", "set/ox/ox.png", [4]),
    ],
)
def test_a_folder_means_every_image_below_it(name, full, rows):
    assert match_stimuli([name], FILES, "here") == ([full], [rows])


def test_features_may_have_a_row_for_the_condition_itself():
    assert match_stimuli(["cat"], ["cat/1", "cat/2", "cat"], "here").rows == [[2]]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["dog"], r"'set/dog.png', 'set/dog/'.* End a folder's name in /"),
        (["cat", "big"], "part of both 'cat' and 'big'"),
        (["cat/1.png", "cat"], "part of both"),
        (["cat", "cat/"], "Spell each image one way"),
        (["set/cats"], "nearest to 'set/cats' is 'set/cat/'"),
    ],
)
def test_what_is_ambiguous_or_would_leak_is_refused(names, message):
    with pytest.raises(InputError, match=message):
        match_stimuli(names, FILES, "here")


def test_stored_activations_are_averaged(tmp_path):
    values = np.arange(10, dtype=np.float32).reshape(5, 2)
    write_activations(tmp_path / "a.h5", FILES, [{"layer": values}], {})
    found = SeedActivations([tmp_path / "a.h5"], ["ox", "cat"])["layer"]
    np.testing.assert_array_equal(found, [[8, 9], [1, 2]])


def test_scores_are_those_of_features_averaged_by_hand():
    rng = np.random.default_rng(0)
    blocks = np.repeat([f"block{number}" for number in range(60)], rng.integers(1, 6, 60))
    rng.shuffle(blocks)
    values = rng.normal(size=(len(blocks), 6))
    files = [{"image": [f"{block}/{n}.png" for n, block in enumerate(blocks)], "layer": values}]
    means = pd.DataFrame(values).groupby(blocks).mean()
    by_hand = [{"image": means.index.to_numpy(str), "layer": means}]
    responses = np.tile(means @ rng.normal(size=(6, 9)), (2, 1)) + rng.normal(size=(120, 9))
    rdms = np.abs(rng.normal(size=(2, 60 * 59 // 2)))
    for data in (
        {"responses": responses, "images": [*means.index] * 2, "bases": ["channel", "cka"]},
        {"rdms": rdms, "images": [*means.index], "bases": ["rsa"]},
    ):
        ours, theirs = (analyse(features, **data)["r_xy"] for features in (files, by_hand))
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_folders_that_hold_twins_share_a_fold(tmp_path):
    rng = np.random.default_rng(0)
    pictures = rng.integers(0, 256, (60, 2, 16, 16, 3), np.uint8)
    pictures[1, 1], pictures[2, 0] = pictures[0, 0], pictures[2, 1]
    for block, own in enumerate(pictures):
        (tmp_path / f"block{block}").mkdir()
        for number, picture in enumerate(own):
            Image.fromarray(picture).save(tmp_path / f"block{block}/{number}.png")
    labels = Responses(np.empty((60, 0)), [f"block{block}" for block in range(60)], [], {})
    split = split_images(labels, 5, 0, twins=twins_in_pixels(str(tmp_path)))
    assert split.names[:2] == ["block0", "block1"]
    assert split.clusters[0] == split.clusters[1]
    assert len(split.cluster_names) == 59


def test_a_folder_with_an_unreadable_image_is_refused(tmp_path):
    batch = {"layer": np.zeros((5, 2), np.float32)}
    write_activations(tmp_path / "a.h5", FILES, [batch], {"left_out": ["set/cat/3.png"]})
    assert SeedActivations([tmp_path / "a.h5"], ["big"]).images == ["set/cat/big/"]
    with pytest.raises(InputError, match=r"'set/cat/3.png', which could not be read"):
        SeedActivations([tmp_path / "a.h5"], ["cat"])
