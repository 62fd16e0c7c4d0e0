import argparse
import pathlib

import numpy as np
import pytest
import safetensors.torch
import torch

from integrated_reliability.errors import InputError
from integrated_reliability.networks.checkpoints import load_strictly, read_tensors, weights_sha256
from integrated_reliability.networks.zoo import find_checkpoint, read_checkpoint_bytes
from tests.support.networks import lab_network, saved, write_zip, zoo_member

STATE = lab_network(1).state_dict()


def prefixed(prefix):
    return {prefix + key: value for key, value in STATE.items()}


def loaded(content, prefix=None):
    network = lab_network(2)
    load_strictly(network, read_tensors(content, "a.pt"), "a.pt", prefix)
    return network.state_dict()


def lightning():
    from collections import defaultdict

    settings = argparse.Namespace(rate=np.float64(0.1), folder=pathlib.PurePosixPath("runs"))
    return {
        "epoch": 3,
        "state_dict": prefixed("model."),
        "callbacks": {"ModelCheckpoint": {"best_model_score": torch.tensor(0.5)}},
        "optimizer_states": [{"state": {0: {"step": torch.tensor(1)}}}],
        "hyper_parameters": defaultdict(list, settings=settings, weights=np.ones(3)),
    }


@pytest.mark.parametrize(
    "content",
    [
        saved(STATE),
        saved(STATE, _use_new_zipfile_serialization=False),
        saved(prefixed("module.")),
        saved(prefixed("model._orig_mod.")),
        saved({"model_state_dict": STATE, "ema": lab_network(3).state_dict(), "epoch": 2}),
        saved({key: value for key, value in STATE.items() if "num_batches" not in key}),
        saved(lightning()),
        safetensors.torch.save(prefixed("net.")),
    ],
    ids=["plain", "legacy", "parallel", "compiled", "nested", "old", "lightning", "safetensors"],
)
def test_every_usual_form_of_checkpoint_equals_the_original(content):
    torch.testing.assert_close(loaded(content), STATE, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            saved({k: v for k, v in prefixed("model.").items() if k != "model.head.bias"}),
            "lacks 'head.bias'",
        ),
        (saved(STATE | {"extra.weight": torch.ones(1)}), "no place for 'extra.weight'"),
        (saved(STATE | {"head.bias": torch.ones(5)}), r"head.bias is \(5,\), not \(2,\)"),
        (saved(prefixed("student.") | prefixed("teacher.")), "checkpoint_prefix"),
        (saved({"a": STATE, "b": STATE}), "several state dicts"),
        (saved(torch.nn.Linear(2, 2)), "whole pickled model"),
        (saved(STATE)[:500], "damaged"),
        (b"", "damaged"),
    ],
    ids=["missing", "extra", "shape", "two networks", "two dicts", "model", "cut", "empty"],
)
def test_a_checkpoint_that_does_not_fit_is_refused_by_name(content, cause):
    with pytest.raises(InputError, match=f"a.pt.*{cause}"):
        loaded(content)


def test_a_prefix_picks_one_network_of_several():
    teacher = {f"teacher.{key}": value + 1 for key, value in STATE.items()}
    torch.testing.assert_close(loaded(saved(teacher | prefixed("student.")), "student"), STATE)


def test_loading_calls_nothing_that_the_checkpoint_names(tmp_path):
    class WritesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "written"), "w")

    torch.testing.assert_close(loaded(saved({"state_dict": STATE, "log": WritesAFile()})), STATE)
    assert not (tmp_path / "written").exists()


def test_the_hash_follows_the_tensors():
    first, same, other = (weights_sha256(lab_network(seed)) for seed in (1, 1, 2))
    assert first == same != other


@pytest.fixture(params=["zip", "folder"])
def zoo(request, tmp_path):
    members = {
        zoo_member(seed, epoch): f"{seed} {epoch}" for seed in (1, 10, 101) for epoch in (0, 60)
    }
    members[zoo_member(1).replace("checkpoints", "optimizer")] = "not weights"
    write_zip(tmp_path / "zoo.zip", members)
    for name, content in members.items():
        (tmp_path / "zoo" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "zoo" / name).write_text(content)
    return str(tmp_path / ("zoo.zip" if request.param == "zip" else "zoo"))


def test_a_zoos_seed_1_is_not_seed_10_or_101(zoo):
    for seed in (1, 10, 101):
        assert read_checkpoint_bytes(zoo, find_checkpoint(zoo, seed, 60)) == b"%d 60" % seed


def test_a_missing_seed_or_epoch_is_refused_with_those_in_the_zoo(zoo):
    with pytest.raises(InputError, match=r"no seed 6.*'1', '10', '101'"):
        find_checkpoint(zoo, 6, 60)
    with pytest.raises(InputError, match=r"no epoch 50.*'0', '60'"):
        find_checkpoint(zoo, 1, 50)
