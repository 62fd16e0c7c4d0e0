import json

import pytest

from integrated_reliability import InputError
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.config_files import read_config

TEXT = """\
datasets:
  - name: lab
    kind: files
    images: ~/Größe
    subjects:
      - name: 1e3
        responses: ~/y.npy
        trials: a~/t.csv
populations:
  - name: n
    seeds: [07, 08]
    train: {weight_decay: 5e-4, epochs: 1e1}
    arguments: {eps: 1e-5, tag: "1e-5"}
    preprocess: {crop: 5e-1}
analysis: {control: no}
"""


def read(folder, text, encoding="utf-8", name="config.yaml"):
    (folder / name).write_bytes(text.encode(encoding))
    return resolve(read_config(folder / name))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_numbers_text_and_paths_are_read_as_meant(tmp_path, monkeypatch, encoding, newline):
    monkeypatch.setenv("HOME", "/home/me")
    config = read(tmp_path, TEXT.replace("\n", newline), encoding)
    (dataset,), (population,) = config["datasets"], config["populations"]
    subject = dataset["subjects"][0]
    assert (dataset["images"], subject["responses"]) == ("/home/me/Größe", "/home/me/y.npy")
    assert (subject["name"], subject["trials"], population["name"]) == ("1e3", "a~/t.csv", "n")
    assert (population["train"]["weight_decay"], population["preprocess"]["crop"]) == (5e-4, 0.5)
    assert json.dumps([population["seeds"], population["train"]["epochs"]]) == "[[7, 8], 10]"
    assert population["arguments"] == {"eps": 1e-5, "tag": "1e-5"}
    assert config["analysis"]["control"] is False


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("populations:", "        name: m2\npopulations:", "'name' of line 6 in line 9.*dash"),
        ("analysis:", "analysis: {}\nanalysis:", "'analysis' of line 15 in line 16"),
        ("    kind", "\tkind", "tab in line 3"),
        ("kind: ", "kind:\xa0", "non-breaking space in line 3"),
        ("07", "010", "010 in line 11, which YAML reads as 8"),
        ("1e1", "1:30", "1:30 in line 12"),
        ("~/y.npy", "*.npy", "line 7.*quotes"),
    ],
)
def test_what_yaml_would_misread_is_refused_with_its_line(tmp_path, right, wrong, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, TEXT.replace(right, wrong))


def test_anchors_json_and_templates_still_work(tmp_path):
    merged = TEXT.replace("  - name: n", "  - &first\n    name: n")
    merged = merged.replace("analysis:", "  - {<<: *first, name: other}\nanalysis:")
    config = read(tmp_path, merged)
    assert config["populations"][1] == config["populations"][0] | {"name": "other"}
    assert read(tmp_path, json.dumps(config, indent="\t"), name="config.json") == config
    templated = "__use_yte__: true\n" + TEXT.replace("control: no", "folds: ?1 + 2")
    assert read(tmp_path, templated.replace("?1 + 2", '"?1 + 2"'))["analysis"]["folds"] == 3


def test_an_nsd_label_may_hold_a_plus(tmp_path):
    text = "datasets: [{name: n, kind: nsd, regions: [prf-eccrois.ecc4+]}]\npopulations: [name: a]"
    assert read(tmp_path, text)["datasets"][0]["regions"] == ["prf-eccrois.ecc4+"]
