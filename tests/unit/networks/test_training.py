import hashlib
import pickle
import tarfile

import numpy as np
import pytest
import torch
from torchvision.datasets import CIFAR10

from integrated_reliability.errors import InputError
from integrated_reliability.networks.checkpoints import weights_sha256
from integrated_reliability.networks.small_resnet import SmallResNet
from integrated_reliability.networks.sources import trained
from integrated_reliability.networks.training import accuracy, train_seed
from integrated_reliability.networks.training_images import split_by_class, store_training_images
from integrated_reliability.storage.stimuli import open_stimuli
from tests.support.networks import PREPROCESS, pixels, population

RECIPE = population(train={"widths": [4, 8], "epochs": 6, "batch_size": 16})["train"]
RESIZING = {"size": 32, "interpolation": "bilinear", "fit": "stretch", "background": [0, 0, 0]}


def two_classes(seed):
    images, labels = pixels(100, seed=seed) // 2, np.arange(100) % 2
    images[labels == 1, ..., 0] += 60
    return images, labels


def test_a_seed_learns_and_has_the_same_bits_on_any_number_of_threads():
    def trained(seed, threads):
        torch.set_num_threads(threads)
        torch.manual_seed(threads)
        return train_seed(*two_classes(0), seed, RECIPE, PREPROCESS)

    before = torch.get_num_threads()
    first, again, other = trained(1, 1), trained(1, 3), trained(2, 1)
    torch.set_num_threads(before)
    assert weights_sha256(first) == weights_sha256(again) != weights_sha256(other)
    images, labels = two_classes(1)
    assert accuracy(first, images, labels, PREPROCESS) > 0.95
    assert accuracy(first, images, 1 - labels, PREPROCESS) < 0.05


@pytest.mark.parametrize("widths", [[1, 3], [4, 8], [6, 12, 24], [7, 9, 17]])
def test_narrow_networks_train(widths):
    """Under `make test-avx2`, a strided 1 x 1 convolution would abort the process here."""
    images, labels = two_classes(0)
    network = train_seed(images, labels, 1, RECIPE | {"widths": widths}, PREPROCESS)
    assert accuracy(network, images, labels, PREPROCESS) > 0.9


@pytest.mark.parametrize("side", [8, 9])
def test_the_shortcut_is_a_convolution_of_stride_2(side):
    shortcut = SmallResNet([4, 8]).eval().stage1[0].downsample
    maps = torch.randn(2, 4, side, side)
    strided = torch.nn.functional.conv2d(maps, shortcut[0].weight, stride=2)
    torch.testing.assert_close(shortcut(maps), shortcut[1](strided))


def test_divergence_is_refused():
    with pytest.raises(InputError, match="diverged"):
        train_seed(*two_classes(0), 1, RECIPE | {"learning_rate": 1e30}, PREPROCESS)


def files(*folders):
    return [f"{folder}/{number}.png" for folder in folders for number in range(20)]


@pytest.mark.parametrize(
    ("names", "train", "test"),
    [
        (files("cat", "dog"), {"cat": 18, "dog": 18}, {"cat": 2, "dog": 2}),
        (files("all/train/cat", "all/train/dog"), {"cat": 18, "dog": 18}, {"cat": 2, "dog": 2}),
        (files("car", "train"), {"car": 18, "train": 18}, {"car": 2, "train": 2}),
        (files("x/Train/cat", "x/Train/dog", "x/val/dog"), {"cat": 20, "dog": 20}, {"dog": 20}),
    ],
)
def test_labelled_images_are_split_without_overlap(names, train, test):
    splits = split_by_class(names, "folder")
    for split, counts in (("train", train), ("test", test)):
        assert {label: len(members) for label, members in splits[split].items()} == counts
    used = [name for classes in splits.values() for each in classes.values() for name in each]
    assert sorted(used) == sorted(names)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (files("cat"), "at least two classes"),
        (files("train/cat", "train/dog", "test/cow"), "train/ lacks: 'cow'"),
    ],
)
def test_images_that_cannot_be_classified_are_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        split_by_class(names, "folder")


def test_the_cifar10_download_is_torchvisions():
    assert (CIFAR10.url, CIFAR10.tgz_md5) == (trained.CIFAR10_URL, trained.CIFAR10_MD5)


def test_an_archive_in_cifar10s_layout_is_read_only_if_its_checksums_hold(tmp_path, monkeypatch):
    images = pixels(3, 32)
    rows = images.transpose(0, 3, 1, 2).reshape(3, -1)
    members = {
        "data_batch_1": {"data": rows[:2], "labels": [1, 0]},
        "test_batch": {"data": rows[2:], "labels": [1]},
        "batches.meta": {"label_names": ["cat", "dog"]},
    }
    archive, checksums = str(tmp_path / "cifar.tar.gz"), {}
    with tarfile.open(archive, "w:gz") as tar:
        for name, content in members.items():
            (tmp_path / name).write_bytes(pickle.dumps(content))
            checksums[name] = hashlib.md5(pickle.dumps(content)).hexdigest()
            tar.add(tmp_path / name, f"cifar-10-batches-py/{name}")
    with pytest.raises(InputError, match="not the official"):
        store_training_images(archive, str(tmp_path / "out.h5"), RESIZING)
    monkeypatch.setattr(CIFAR10, "train_list", [("data_batch_1", checksums["data_batch_1"])])
    monkeypatch.setattr(CIFAR10, "test_list", [("test_batch", checksums["test_batch"])])
    monkeypatch.setitem(CIFAR10.meta, "md5", checksums["batches.meta"])
    store_training_images(archive, str(tmp_path / "out.h5"), RESIZING)
    with open_stimuli(tmp_path / "out.h5") as (names, stored):
        assert names == ["train/dog/0", "train/cat/1", "test/dog/0"]
        np.testing.assert_array_equal(stored, images)
