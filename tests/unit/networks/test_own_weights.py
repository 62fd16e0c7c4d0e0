from pathlib import Path

import pytest
import torch

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.networks import architectures
from tests.support.networks import LAB_POPULATION, PREPROCESS, lab_network, source, write_lab

LOADER = """
import torch
from labnet import LabNet

def load(path=None, seed=1):
    network = LabNet()
    network.load_state_dict(torch.load({}))
    return network
"""


@pytest.fixture(autouse=True)
def _in_a_labs_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lab(tmp_path)
    fingerprint.cache_clear()


def loading(path, **keys):
    Path("trained.py").write_text(LOADER.format(path))
    return source(architecture="trained.py:load", preprocess=PREPROCESS, **keys)


@pytest.mark.parametrize(
    ("path", "keys"),
    [("'seeds/seed1.pt'", {}), ("path", {"arguments": {"path": "seeds/seed1.pt"}})],
)
def test_a_function_gives_one_network_and_its_weights_are_watched(path, keys):
    population = loading(path, **keys)
    found = population.inspect({})
    assert found.problems == []
    assert "stage1: 4 maps at all 6 x 6 positions, 144 units." in found.findings
    params = population.extraction_job("pretrained", 10).params
    assert "seeds/seed1.pt" in params["architecture_files"]
    network = population.load(params["architecture"], params["weights"], "")
    torch.testing.assert_close(network.state_dict(), lab_network(1).state_dict())


def test_weights_that_the_source_does_not_show_are_refused_until_they_are_named():
    path = "f'seeds/seed{seed}.pt'"
    assert "loads 'seeds/seed1.pt' in a way" in loading(path).inspect({}).problems[0]
    assert loading(path, architecture_files=["seeds/*.pt"]).inspect({}).problems == []


def test_forgotten_checkpoints_do_not_give_a_random_network():
    (problem,) = source(architecture="labnet.py:LabNet", preprocess=PREPROCESS).inspect({}).problems
    assert "has no weights of its own" in problem


def test_a_sound_population_is_built_again_only_after_a_change(monkeypatch):
    def inspected():
        fingerprint.cache_clear()
        built.clear()
        return source(**LAB_POPULATION).inspect({"lab": 100})

    built, build = [], architectures.build
    monkeypatch.setattr(architectures, "build", lambda *given: built.append(1) or build(*given))
    Path(".snakemake").mkdir()
    assert inspected() == inspected()
    assert not built
    torch.save(lab_network(1).state_dict(), "seeds/seed2.pt")
    for _ in range(2):
        assert "identical" in inspected().problems[0]
        assert built
