import numpy as np
import pytest
import torch
from torch import nn

from integrated_reliability.analysis.population import Population
from integrated_reliability.networks.catalogue import UNIT_BUDGET
from integrated_reliability.networks.extraction import extract_activations
from integrated_reliability.networks.extractor import Extractor, pooled_activations
from integrated_reliability.notebook import analyse
from integrated_reliability.storage.activations import write_activations
from integrated_reliability.storage.stimuli import write_stimuli
from tests.support.networks import PREPROCESS, pixels, source


@pytest.mark.parametrize("kind", ["mean", "max"])
@pytest.mark.parametrize(
    ("channels", "side"), [(4, 32), (UNIT_BUDGET // 25, 5), (UNIT_BUDGET // 25 + 1, 4)]
)
def test_the_default_is_the_finest_grid_within_the_budget(kind, channels, side):
    network = nn.Sequential(nn.Conv2d(3, channels, 1))
    pooler = Extractor(network, ["0"], {"kind": kind}, PREPROCESS | {"size": 32}).poolers["0"]
    assert pooler.grid == (side, side)


def test_a_network_is_no_mismatch_for_a_brain_of_its_own_local_units():
    torch.manual_seed(0)
    network, random = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU()), np.random.default_rng(0)
    images, shown = pixels(500), np.tile(np.arange(500), 4)

    def features(**pooling):
        return pooled_activations(network, images, ["1"], pooling, PREPROCESS)

    units = features(kind="none")["1"]
    brain = units[:, random.choice(units.shape[1], 20, replace=False)]
    responses = (brain / brain.std(axis=0))[shown] + random.normal(size=(len(shown), 20))

    def mismatches(**pooling):
        seed = {"image": np.arange(500), **features(**pooling)}
        table = analyse([seed], responses, shown, bases=["channel"], synthetic=True)
        return (table.verdict == "network_mismatch").sum()

    assert mismatches() <= 1
    assert mismatches(grid=1) == 20


def test_stored_layers_say_what_they_are_or_else_count_their_units(tmp_path):
    names = [str(number) for number in range(20)]
    about = {"images_sha256": None, "left_out": []}
    write_stimuli(tmp_path / "images.h5", names, pixels(20, 32), about)
    nets = source(architecture="small-resnet", pretrained=False, pooling={"grid": 3})
    settings = nets.extraction_job("seed1", 20).params
    extract_activations(nets.load, "", tmp_path / "images.h5", tmp_path / "new.h5", settings)
    write_activations(tmp_path / "bare.h5", names, [{"stage2": pixels(20)[:, 0, 0]}], {})
    found = [
        Population.stored([tmp_path / file], "nets", ["seed1"], True).on(names).layer("stage2")
        for file in ("new.h5", "bare.h5")
    ]
    assert [layer.description for layer in found] == [
        "64 maps on a 3 x 3 grid of means, 576 units",
        "3 units",
    ]
