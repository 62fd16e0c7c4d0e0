import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from integrated_reliability.errors import InputError
from integrated_reliability.networks.sources import seed_files
from integrated_reliability.networks.sources.base import InputFile
from integrated_reliability.networks.sources.registry import SOURCES
from tests.support.networks import LAB_POPULATION, ZOO, source, write_zip, zoo_member
from tests.support.workflow import ROOT


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def seeds_of(pattern, *files):
    for file in map(Path, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    return source(architecture="resnet18", checkpoints=pattern).seeds


@pytest.mark.parametrize(
    ("pattern", "files", "names"),
    [
        ("s/seed*.pt", ["s/seed10.pt", "s/seed2.pt"], ["seed2", "seed10"]),
        ("runs/*/best.ckpt", ["runs/a 1/best.ckpt"], ["a_1_best"]),
        ("runs/*/best.ckpt", ["runs/a 1/best.ckpt", "runs/b/best.ckpt"], ["a_1_best", "b_best"]),
        (["a/last.pt", "b/last.pt"], ["a/last.pt", "b/last.pt"], ["a_last", "b_last"]),
        ("s/*", ["s/$(x); {y}.pt"], ["x_y"]),
    ],
)
def test_seeds_get_safe_names_in_natural_order(pattern, files, names):
    assert seeds_of(pattern, *files) == names


def test_no_match_or_two_files_of_one_name_are_refused():
    with pytest.raises(InputError, match="matches no file"):
        seeds_of("none/*.pt")
    with pytest.raises(InputError, match=r"both s/a\.ckpt and s/a\.pt"):
        seeds_of("s/a.*", "s/a.pt", "s/a.ckpt")


@pytest.mark.parametrize(
    ("pattern", "link"),
    [
        ("runs/a/*.pt", "runs/a/last.pt"),
        ("runs/*/best.pt", "runs/b"),
        ("runs/**/best.pt", "runs/b"),
        (["runs/a/best.pt", "last.pt"], "last.pt"),
    ],
)
def test_a_broken_link_on_the_way_to_a_seed_is_refused_until_it_is_restored(pattern, link):
    Path("runs/a").mkdir(parents=True)
    Path(link).symlink_to(Path("moved").absolute())
    with pytest.raises(InputError, match=f"{link} is a broken link"):
        seeds_of(pattern, "runs/a/best.pt")
    seed_files._matches.cache_clear()
    assert len(seeds_of(pattern, "moved" if link.endswith(".pt") else "moved/best.pt")) == 2


def test_a_seed_that_is_a_folder_or_missing_from_a_list_is_refused():
    with pytest.raises(InputError, match=r"s/2\.ckpt is a folder"):
        seeds_of("s/*", "s/1.ckpt", "s/2.ckpt/shard")
    with pytest.raises(InputError, match=r"t/\*`, which matches no file"):
        seeds_of(["s/1.ckpt", "t/*"])
    assert seeds_of("u/*", "u/1.ckpt", "u/logs/1.txt") == ["1"]


def test_a_compressed_tar_is_refused_before_it_is_downloaded():
    with pytest.raises(InputError, match="Unpack it"):
        source(architecture=ZOO, zoo={"source": "http://127.0.0.1/zoo.tar.gz?download=1"})


def test_a_zoo_defaults_to_the_authors_choices_on_the_whole_image():
    zoo = source(architecture=ZOO)
    assert zoo.seeds == [f"seed{1 + 5 * step}" for step in range(20)]
    assert zoo.layer_count == 9
    for each in (zoo, source(architecture=ZOO, pretrained=False)):
        assert each.pooling == {"kind": "max", "grid": 1, "tokens": "patches"}
    assert "crop" not in zoo.preprocess


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "needs `architecture`, `train` or `features`"),
        ({"features": "f*.npz", "pooling": {"grid": 2}}, "no use for 'pooling'"),
        ({"train": {}, "checkpoints": "a.pt"}, "no use for 'checkpoints'"),
        ({"architecture": "resnet18", "seeds": [1, 2]}, "single pretrained network"),
        ({"architecture": "small-resnet"}, "has no weights"),
        ({"architecture": "hf/dinov2-small"}, "hf/OWNER/NAME"),
        ({"architecture": "hf/a/b", "pretrained": "V1"}, "Remove `pretrained`"),
        ({"architecture": ZOO, "pretrained": "V1"}, "no use for 'pretrained'"),
        ({"architecture": ZOO, "zoo": {"source": "z.zip", "sha256": "0" * 64}}, "zoo.sha256"),
        ({"architecture": "zoo/cifar10-resnet18"}, "needs `zoo.source`"),
        ({"architecture": "net.py"}, "net.py:MyNet"),
        ({"architecture": "zoo/tinyimagenet-resnet18"}, f"Did you mean '{ZOO}'"),
        ({"architecture": "net.py:Net", "pretrained": False}, "'size', 'mean', 'std'"),
        ({"train": {}, "preprocess": {"crop": "own"}}, "no crop of its own"),
        ({"train": {}, "preprocess": {"mean": [0.5, 0.5]}}, "one value for each channel"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        source(**keys).preprocess  # noqa: B018


def test_a_downloads_path_follows_its_content():
    entries = [
        {"train": {}},
        {"architecture": ZOO},
        {"architecture": ZOO, "zoo": {"source": "http://127.0.0.1/zoo.zip"}},
        {"architecture": "resnet50"},
        {"architecture": "resnet50", "pretrained": "IMAGENET1K_V1"},
        {"architecture": "timm/resnet50.a1_in1k"},
    ]
    assert len({path for keys in entries for path in source(**keys).downloads}) == 6
    assert source(architecture=ZOO, pretrained=False).downloads == []


def test_a_zoos_seed_is_fingerprinted_apart_from_the_others():
    def settings(name, first, second):
        write_zip(name, {zoo_member(1): first, zoo_member(6): second})
        zoo = source(architecture=ZOO, zoo={"source": name})
        return zoo.extraction_job("seed1", 10).params

    assert settings("a.zip", "1", "6") == settings("b.zip", "1", "7") != settings("c.zip", "2", "6")


@pytest.mark.parametrize(
    ("change", "reruns"),
    [
        ({"layers": ["stem"]}, {"extraction"}),
        ({"pooling": {"grid": 2}}, {"extraction"}),
        ({"seeds": [1, 9]}, set()),
        ({"train": {"epochs": 3}}, {"training"}),
        ({"preprocess": {"mean": [0.1]}}, {"training", "extraction"}),
        ({"preprocess": {"crop": 0.5}}, {"resizing", "extraction"}),
        ({"preprocess": {"size": 16}}, {"training_images", "resizing", "extraction"}),
    ],
)
def test_a_key_reaches_only_the_jobs_that_it_shapes(change, reruns):
    def jobs(entry):
        return {
            "training_images": entry.training_images_job().params,
            "training": entry.training_job("seed1").params,
            "resizing": entry.resizing_job(InputFile("s.h5", made=True), 10).params,
            "extraction": entry.extraction_job("seed1", 10).params,
        }

    before, after = jobs(source(train={})), jobs(source(**{"train": {}, **change}))
    assert {job for job in before if before[job] != after[job]} == reruns


def test_an_architectures_own_imports_are_followed():
    Path("parts").mkdir()
    Path("labnet.py").write_text("import torch\nfrom parts.blocks import block\n")
    Path("parts/blocks.py").write_text("from . import sizes\nimport labnet\n")
    Path("parts/sizes.py").touch()
    Path("parts/unused.py").touch()
    files = source(**LAB_POPULATION).files
    assert files == ["labnet.py", "parts/blocks.py", "parts/sizes.py"]


def test_settings_and_modules_that_an_architecture_names_are_followed():
    Path("labnet.py").write_text("importlib.import_module('blocks')\nopen('sizes.json', 'r')\n")
    for name in ("blocks.py", "sizes.json", "unused.json"):
        Path(name).touch()
    files = source(**LAB_POPULATION).files
    assert files == ["labnet.py", "blocks.py", "sizes.json"]


def test_planning_imports_no_heavy_library():
    code = (
        "import sys, integrated_reliability.networks.sources.registry as r\n"
        "entry = {'name': 'a', 'architecture': 'hf/a/b', 'synthetic': False}\n"
        "r.parse_population(entry, 'resources', 'cpu').require_inputs()\n"
        "assert not {'torch', 'transformers', 'h5py', 'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manuals_populations_are_valid():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/models.md").read_text(), re.DOTALL)
    entries = [entry for block in blocks for entry in yaml.safe_load(block)["populations"]]
    assert {source(**entry).kind for entry in entries} == set(SOURCES)


def test_parsing_reads_no_file():
    lab = source(**LAB_POPULATION)
    assert (lab.name, lab.needs_images, lab.downloads) == ("lab", True, [])
    with pytest.raises(InputError, match="matches no file"):
        lab.require_inputs()
