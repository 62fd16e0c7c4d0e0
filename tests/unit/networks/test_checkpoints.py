import argparse
import pathlib
import re
import tarfile

import numpy as np
import pytest
import safetensors.torch
import torch

from integrated_reliability.errors import InputError
from integrated_reliability.networks.checkpoints import load_strictly, weights_sha256
from integrated_reliability.networks.zoo import find_checkpoint
from tests.support.networks import ZOO, lab_network, saved, source, write_zip, zoo_member

STATE = lab_network(1).state_dict()
OTHER = lab_network(3).state_dict()


def prefixed(prefix, state=STATE):
    return {prefix + key: value for key, value in state.items()}


def loaded(content, prefix=None):
    network = lab_network(2)
    load_strictly(network, content, "a.pt", prefix)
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
        saved({"model_state_dict": STATE, "best": STATE, "loss": torch.ones(()), "epoch": 2}),
        saved(STATE | {"epoch": 2}),
        saved({key.replace("stage2.", "stage2._orig_mod."): v for key, v in STATE.items()}),
        saved({key.replace("1.", "1.module.", 1): v for key, v in prefixed("module.").items()}),
        saved({key: value for key, value in STATE.items() if "num_batches" not in key}),
        saved(lightning()),
        safetensors.torch.save(prefixed("net.")),
    ],
    ids=[
        *("plain", "legacy", "parallel", "compiled", "nested", "with a number", "compiled part"),
        *("parallel part", "old", "lightning", "safetensors"),
    ],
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
        (saved(prefixed("model.") | {"loss.weight": torch.ones(2)}), "checkpoint_prefix: model."),
        (saved({"a": STATE, "b": OTHER}), "several networks"),
        (saved(torch.nn.Linear(2, 2)), "whole pickled model"),
        (saved(STATE)[:500], "damaged"),
        (b"", "damaged"),
    ],
    ids=["missing", "extra", "shape", "beside", "two dicts", "model", "cut", "empty"],
)
def test_a_checkpoint_that_does_not_fit_is_refused_by_name(content, cause):
    with pytest.raises(InputError, match=f"a.pt.*{cause}"):
        loaded(content)


def test_a_prefix_picks_one_network_of_several():
    teacher = {f"teacher.{key}": value + 1 for key, value in STATE.items()}
    torch.testing.assert_close(loaded(saved(teacher | prefixed("student.")), "student"), STATE)


@pytest.mark.parametrize(
    "checkpoint",
    [
        {"state_dict": STATE, "state_dict_ema": OTHER},
        {"models": {"online": prefixed("module."), "target": OTHER}},
        {"state_dict": prefixed("model.") | prefixed("model_ema.module.", OTHER)},
        {"state_dict": prefixed("model.") | prefixed("model.ema.", OTHER)},
        STATE | prefixed("ema.", OTHER),
        STATE | {"ema": OTHER},
        [STATE, OTHER],
    ],
    ids=["entries", "deep", "names", "inner names", "bare names", "bare and entry", "list"],
)
def test_of_several_networks_none_is_picked_in_silence_and_each_can_be(checkpoint):
    with pytest.raises(InputError, match="several networks") as refusal:
        loaded(saved(checkpoint))
    prefixes = re.findall(r"'(.*?)'", str(refusal.value))
    for prefix, state in zip(prefixes, (STATE, OTHER), strict=True):
        torch.testing.assert_close(loaded(saved(checkpoint), prefix), state, rtol=0, atol=0)
    with pytest.raises(InputError, match="no network under 'teacher'"):
        loaded(saved(checkpoint), "teacher")


def test_a_prefix_need_not_name_the_state_dict():
    checkpoint = {"state_dict": prefixed("model._orig_mod.") | prefixed("ema.", OTHER)}
    torch.testing.assert_close(loaded(saved(checkpoint), "model."), STATE)


def test_a_network_that_asks_for_its_version_is_loaded():
    from torchvision.models import mnasnet0_5

    network, state = mnasnet0_5(), mnasnet0_5().state_dict()
    load_strictly(network, safetensors.torch.save(state), "a")
    torch.testing.assert_close(network.state_dict(), state)


def test_loading_calls_nothing_that_the_checkpoint_names(tmp_path):
    class WritesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "written"), "w")

    torch.testing.assert_close(loaded(saved({"state_dict": STATE, "log": WritesAFile()})), STATE)
    assert not (tmp_path / "written").exists()


def test_the_hash_follows_the_tensors():
    first, same, other = (weights_sha256(lab_network(seed)) for seed in (1, 1, 2))
    assert first == same != other


@pytest.fixture(params=["zoo.zip", "zoo.tar", "zoo"])
def zoo(request, tmp_path):
    members = {
        zoo_member(seed, epoch): f"{seed} {epoch}" for seed in (1, 10, 101) for epoch in (0, 60)
    }
    members[zoo_member(1).replace("checkpoints", "optimizer")] = "not weights"
    write_zip(tmp_path / "zoo.zip", members)
    for name, content in members.items():
        (tmp_path / "zoo" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "zoo" / name).write_text(content)
    with tarfile.open(tmp_path / "zoo.tar", "w") as tar:
        tar.add(tmp_path / "zoo", "zoo")
        # As with a real checkpoint at its end, the tar now passes for a zip.
        tar.add(tmp_path / "zoo.zip", "last")
    return str(tmp_path / request.param)


def fingerprint(zoo, seed):
    entry = source(architecture=ZOO, zoo={"source": zoo})
    return entry.extraction_job(f"seed{seed}", 10).params["weights"]["file"]


def test_a_zoos_seed_1_is_not_seed_10_or_101(zoo):
    for seed in (1, 10, 101):
        assert find_checkpoint(zoo, seed, 60).read() == b"%d 60" % seed
    assert fingerprint(zoo, 1) != fingerprint(zoo, 10)


def test_a_missing_seed_or_epoch_is_refused_with_those_in_the_zoo(zoo):
    with pytest.raises(InputError, match=r"no seed 6.*'1', '10', '101'"):
        find_checkpoint(zoo, 6, 60)
    with pytest.raises(InputError, match=r"no epoch 50.*'0', '60'"):
        find_checkpoint(zoo, 1, 50)
