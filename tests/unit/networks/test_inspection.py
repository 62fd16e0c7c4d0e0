import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from integrated_reliability.errors import InputError
from integrated_reliability.networks.features import import_features
from integrated_reliability.storage.activations import SeedActivations
from tests.support.networks import (
    LAB_POPULATION,
    LABNET,
    lab_network,
    source,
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
    return source(**keys).inspect({})


def problems(**changes):
    return "\n".join(inspected(**LAB_POPULATION | changes).problems)


def test_a_sound_population_is_counted():
    found = inspected(**LAB_POPULATION, pooling={"grid": 3})
    assert found.problems == []
    assert "2 seeds: 'seed1', 'seed2'." in found.findings
    assert "stage2: 6 maps on a 3 x 3 grid of means, 54 units." in found.findings


def test_a_wrong_layer_and_a_wrong_checkpoint_are_reported_at_once():
    torch.save({"other": torch.ones(1)}, "seeds/seed3.pt")
    found = problems(layers=["stage_2"])
    assert "Did you mean 'stage2'?" in found
    assert "seeds/seed3.pt does not fit" in found


def test_a_copied_seed_is_refused_in_another_format_or_with_another_head():
    state = lab_network(1).state_dict()
    safetensors.torch.save_file({f"module.{k}": v for k, v in state.items()}, "seeds/seed3.pt")
    torch.save(state | {"head.bias": torch.ones(2)}, "seeds/seed4.pt")
    found = problems()
    assert "'seed1' and 'seed3' are identical" in found
    assert "'seed1' and 'seed4' are identical" in found


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_seed_saved_again_in_half_precision_is_refused(dtype):
    # A steep last layer magnifies the rounding, as many layers do.
    Path("labnet.py").write_text(LABNET.replace("self.stage1(x)", "(500 * self.stage1(x)).sin()"))
    torch.save(lab_network(1).to(dtype).state_dict(), "seeds/seed3.pt")
    assert "'seed1' and 'seed3' are identical" in problems()


def test_lightly_fine_tuned_seeds_are_no_copies():
    network = lab_network(1)
    for weights in network.parameters():
        weights.data *= 1 + 0.02 * torch.randn(weights.shape)
    torch.save(network.state_dict(), "seeds/seed3.pt")
    found = inspected(**LAB_POPULATION)
    assert found.problems == []
    assert "share" not in "".join(found.findings)


def test_allow_copies_overrides_the_refusal():
    torch.save(lab_network(1).state_dict(), "seeds/seed3.pt")
    for seed in (1, 2):
        np.savez(f"f{seed}.npz", image=np.arange(20), late=np.sin(np.arange(60)).reshape(20, 3))
    for keys in (LAB_POPULATION, {"features": "f*.npz"}):
        assert "`allow_copies: true`" in inspected(**keys).problems[0]
        assert inspected(**keys, allow_copies=True).problems == []


def test_seeds_that_share_a_frozen_layer_run():
    network = lab_network(3)
    network.stage1 = lab_network(1).stage1
    torch.save(network.state_dict(), "seeds/seed3.pt")
    found = inspected(**LAB_POPULATION)
    assert found.problems == []
    assert "Some seeds share 'stage1' and count once" in "".join(found.findings)


@pytest.mark.parametrize(
    "preamble",
    [
        "sys.path.insert(0, 'lab/src')",
        "sys.path.append(str(Path(__file__).resolve().parent / 'lab' / 'src'))",
        "sys.path.append(os.path.join(os.path.dirname(__file__), 'lab', 'src'))",
        "sys.path += [os.path.dirname(os.path.abspath(__file__)) + '/lab/src']",
        "FOLDER = f'{Path.cwd()}/lab/src'\nsys.path.append(FOLDER)",
        "import set_paths",
    ],
)
def test_code_from_a_folder_on_sys_path_counts_as_the_architecture(preamble):
    Path("lab/src").mkdir(parents=True)
    Path("lab_blocks.py").rename("lab/src/lab_blocks.py")
    Path("set_paths.py").write_text("import sys\nsys.path.append('lab/src')")
    Path("labnet.py").write_text(f"import os, sys\nfrom pathlib import Path\n{preamble}{LABNET}")
    assert problems() == ""
    settings = source(**LAB_POPULATION).extraction_job("seed1", 10).params
    assert "lab/src/lab_blocks.py" in settings["architecture_files"]


def test_an_import_that_the_source_does_not_show_is_refused_until_it_is_named(monkeypatch):
    Path("elsewhere/parts").mkdir(parents=True)
    Path("lab_blocks.py").rename("elsewhere/parts/blocks.py")
    imports = "from parts import blocks\nblock = blocks.block"
    Path("labnet.py").write_text(LABNET.replace("from lab_blocks import block", imports))
    monkeypatch.syspath_prepend("elsewhere")
    assert "imports 'elsewhere/parts/blocks.py' in a way" in problems()
    named = {"architecture_files": ["elsewhere/**/*.py"]}
    assert problems(**named) == ""
    files = source(**LAB_POPULATION | named).files
    assert files == ["labnet.py", "elsewhere/parts/blocks.py"]


def test_a_broken_link_among_training_images_is_refused(tmp_path):
    write_classes(tmp_path / "classes")
    Path("classes/green").symlink_to("moved")
    assert "broken links: 'green'" in inspected(train={"images": "classes"}).problems[0]
    Path("classes/green").unlink()
    assert inspected(train={"images": "classes"}).problems == []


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


def test_a_network_without_main_blocks_is_named_by_its_population():
    Path("flat.py").write_text("from torch.nn import Flatten")
    keys = {"architecture": "flat.py:Flatten", "preprocess": LAB_POPULATION["preprocess"]}
    (problem,) = inspected(name="flat", pretrained=False, seeds=[1], **keys).problems
    assert problem.startswith("The population 'flat' ")
    assert "no main block" in problem


def test_untrained_seeds_differ():
    found = inspected(architecture="small-resnet", pretrained=False, seeds=[1, 2])
    assert found.problems == []
    assert "stage2: 64 maps at all 8 x 8 positions, 4,096 units." in found.findings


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
        (
            {"image": NAMES, "late": np.where(VALUES == 5, np.nan, VALUES)},
            "infinite for the image '10.png'",
        ),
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
    monkeypatch.setattr(
        "integrated_reliability.networks.sources.features._QUICK_BYTES", quick_bytes
    )
    names, (early, late, other) = np.arange(40), np.random.default_rng(0).normal(size=(3, 40, 9))
    np.savez("f1.npz", image=names, early=early, late=late)
    rounded = (3 * late[::-1, ::-1]).astype(np.float16)
    np.savez_compressed("f2.npz", late=rounded, early=early[::-1], image=names[::-1])
    np.savez("f3.npz", image=names, late=other)
    np.savez("f4.npz", image=names, early=other, late=late)
    np.savez("f5.npz", image=names, early=early, late=other)
    unequal, identical = inspected(features="f*.npz").problems
    assert "f3.npz has the layers 'late'" in unequal
    assert "'f1' and 'f2' are identical" in identical
    assert inspected(features="f[145].npz").problems == []


@pytest.mark.parametrize(
    ("shape", "cause"), [((3, 10**6, 10**6), "limit is 1,048,576 units"), ((3, 1000), "cut short")]
)
def test_features_are_refused_on_their_header_alone(shape, cause):
    np.savez("f.npz", image=NAMES, early=VALUES)
    with zipfile.ZipFile("f.npz", "a") as archive, archive.open("late.npy", "w") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    (problem,) = inspected(features="f.npz").problems
    assert cause in problem
    assert "f.npz" in problem
    assert inspected(features="f.npz", layers=["early"]).problems == []


def test_a_large_offset_does_not_round_features_away():
    np.savez("f.npz", image=NAMES, late=VALUES + np.array([1e9, 0]))
    import_features("f.npz", "f.h5", {"layers": None})
    np.testing.assert_array_equal(SeedActivations(["f.h5"], NAMES)["late"], VALUES)
