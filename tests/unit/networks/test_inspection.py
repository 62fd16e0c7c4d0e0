from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from integrated_reliability.errors import InputError
from integrated_reliability.networks.features import import_features
from integrated_reliability.networks.inspection import inspect
from integrated_reliability.storage.activations import SeedActivations
from tests.support.networks import (
    LAB_POPULATION,
    LABNET,
    lab_network,
    population,
    write_classes,
    write_lab,
)

NAMES = np.array(["1.png", "2.png", "10.png"])
VALUES = np.arange(6.0).reshape(3, 2)


@pytest.fixture(autouse=True)
def _in_a_labs_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lab(tmp_path)


def inspected(**keys):
    return inspect(population(**keys), {"datasets": [], "downloads": "resources"})


def problems(**changes):
    return "\n".join(inspected(**LAB_POPULATION | changes).problems)


def test_a_sound_population_is_counted():
    found = inspected(**LAB_POPULATION, pooling={"grid": 3})
    assert found.problems == []
    assert "2 seeds: 'seed1', 'seed2'." in found.findings
    assert "Units: stage1 36, stage2 54." in found.findings


def test_a_wrong_layer_and_a_wrong_checkpoint_are_reported_at_once():
    torch.save({"other": torch.ones(1)}, "seeds/seed3.pt")
    found = problems(layers=["stage_2"])
    assert "Did you mean 'stage2'?" in found
    assert "seeds/seed3.pt does not fit" in found


def test_a_copied_seed_is_refused_in_another_format_or_with_another_head():
    state = lab_network(1).state_dict()
    safetensors.torch.save_file({f"module.{k}": v for k, v in state.items()}, "seeds/seed3.pt")
    torch.save(state | {"head.bias": torch.ones(2)}, "seeds/seed4.pt")
    assert "'seed1', 'seed3', 'seed4' are identical" in problems()


def test_diverged_weights_are_refused():
    state = lab_network(3).state_dict() | {"stage2.0.bias": torch.full((6,), torch.nan)}
    torch.save(state, "seeds/seed3.pt")
    assert "seeds/seed3.pt: The layer 'stage2' is NaN" in problems()


def test_random_values_that_no_checkpoint_holds_are_refused():
    source = LABNET.replace("self.head =", "self.gain = torch.rand(1)\n        self.head =")
    Path("labnet.py").write_text("import torch" + source.replace("1(x)", "1(x * self.gain)"))
    assert "draws random values" in problems()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"architecture": "labnet.py:Labnet"}, "Did you mean 'LabNet'?"),
        ({"architecture": "lab.py:LabNet"}, "lab.py does not exist"),
        ({"arguments": {"depth": 2}}, "unexpected keyword argument 'depth'"),
        ({"arguments": {"width": 5}}, "shapes differ"),
        ({"preprocess": {"size": 2, "mean": [0], "std": [1]}}, "input of 3 x 2 x 2"),
    ],
)
def test_a_faulty_architecture_is_named(change, cause):
    assert cause in problems(**change)


def test_untrained_seeds_differ():
    found = inspected(architecture="small-resnet", pretrained=False, seeds=[1, 2])
    assert found.problems == []
    assert "Units: stem 16, stage1 32, stage2 64." in found.findings


def test_training_images_are_counted_and_tried(tmp_path):
    write_classes(tmp_path / "classes")
    (tmp_path / "classes" / "red" / "000.png").write_text("damaged")
    found = inspected(train={"images": "classes"})
    assert "Training on 36 images of 2 classes; 4 for testing." in found.findings
    assert "'red/000.png'" in found.problems[0]


def test_features_are_joined_on_their_names():
    np.savez("f.npz", image=NAMES[::-1].astype(bytes), late=VALUES[::-1])
    import_features("f.npz", "f.h5", {"layers": None})
    np.testing.assert_array_equal(SeedActivations(["f.h5"], ["1", "2", "10"])["late"], VALUES)


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_numbered_images_are_named_by_their_number(dtype):
    np.savez("f1.npz", image=np.array([2950, 0, 7], dtype), late=VALUES)
    assert inspected(features="f*.npz").images == {"f1.npz": ["2950", "0", "7"]}


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": NAMES, "late": VALUES}, "no array `image`"),
        ({"image": NAMES[[0, 0, 1]], "late": VALUES}, "several rows for '1.png'"),
        ({"image": NAMES.astype(object), "late": VALUES}, "pickled objects are never loaded"),
        ({"image": NAMES, "late": VALUES.T}, r"shape \(2, 3\)"),
        ({"image": NAMES, "late": np.where(VALUES == 5, np.nan, VALUES)}, "infinite for '10.png'"),
        ({"image": NAMES, "late": VALUES * 1e60}, "NaN or infinite"),
    ],
)
def test_faulty_features_are_refused_and_leave_no_output(arrays, cause):
    np.savez("f.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        import_features("f.npz", "f.h5", {"layers": None})
    assert not Path("f.h5").exists()
    assert len(inspected(features="f.npz").problems) == 1


@pytest.mark.parametrize("quick_bytes", [0, 10**9])
def test_copied_features_and_unequal_layers_are_refused(monkeypatch, quick_bytes):
    monkeypatch.setattr("integrated_reliability.networks.inspection._QUICK_BYTES", quick_bytes)
    np.savez("f1.npz", image=NAMES, early=-VALUES, late=VALUES)
    np.savez_compressed("f2.npz", late=VALUES[::-1], early=-VALUES[::-1], image=NAMES[::-1])
    np.savez("f3.npz", image=NAMES, late=VALUES + 1)
    unequal, identical = inspected(features="f*.npz").problems
    assert "f3.npz has the layers 'late'" in unequal
    assert "'f1', 'f2' are identical" in identical
