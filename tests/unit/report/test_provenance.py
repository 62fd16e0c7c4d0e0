import json

import h5py
import numpy as np
import pytest

from integrated_reliability import InputError
from integrated_reliability.report.provenance import read_provenance, write_provenance
from integrated_reliability.storage.activations import write_activations
from integrated_reliability.storage.responses import Responses, write_responses
from integrated_reliability.storage.stimuli import write_stimuli

STAGES = ("responses", "resized", "checkpoints", "activations", "components", "scores", "tables")


def provenance(folder, **files):
    write_provenance(folder / "provenance.json", dict.fromkeys(STAGES, ()) | files, {})
    return read_provenance(folder / "provenance.json")


def test_responses_without_a_hash_get_one_that_follows_their_content(tmp_path):
    def digest(last=1.0, images="ab", modified=0):
        values = np.array([[0.0], [last]])
        about = {"inputs": {"betas": f"modified {modified}"}}
        stored = Responses(values, [*images], ["v"], {"all": np.arange(1)}, metadata=about)
        write_responses(tmp_path / "s.h5", stored)
        record = provenance(tmp_path, responses=[tmp_path / "s.h5"])
        assert "modified" not in json.dumps(record)
        return record["subjects"]["s"]["hashes"][0]["sha256"]

    assert digest() == digest(modified=1)
    assert len({digest(), digest(last=2.0), digest(images="ba")}) == 3


def test_versions_are_those_that_wrote_each_file(tmp_path):
    paths = [tmp_path / "shared" / f"seed{number}.h5" for number in range(3)]
    for path, version in zip(paths, ["1.0", "2.0", "1.0"], strict=True):
        about = {
            "population": "net",
            "seed": path.stem,
            "weights_sha256": f"of {path.stem}",
            "images_sha256": "of images",
            "architecture_files": {str(tmp_path / "net.py"): "of code"},
        }
        write_activations(path, ["a"], [{"layer": np.zeros((1, 1))}], about)
        with h5py.File(path, "r+") as file:
            file.attrs["software"] = json.dumps({"torch": version})
    record = provenance(tmp_path, activations=paths)
    assert record["software"] == {"activations": [{"torch": "1.0"}, {"torch": "2.0"}]}
    population = record["populations"]["net"]
    assert population["seeds"]["seed1"] == {"weights_sha256": "of seed1"}
    assert population["images_sha256"] == {"shared": "of images"}
    assert population["architecture_files"] == [{"file": "net.py", "sha256": "of code"}]


def test_images_without_a_hash_get_that_of_their_resized_pixels(tmp_path):
    def digest(shade):
        about = {"population": "net", "seed": "s", "weights_sha256": "w", "images_sha256": None}
        stored, resized = tmp_path / "shared" / "s.h5", tmp_path / "net" / "shared.h5"
        write_activations(stored, ["a"], [{"layer": np.zeros((1, 1))}], about)
        write_stimuli(resized, ["a"], [np.full((2, 2, 3), shade)], {})
        record = provenance(tmp_path, activations=[stored], resized=[resized])
        return record["populations"]["net"]["images_sha256"]["shared, resized"]

    assert digest(0) == digest(0) != digest(1)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "provenance.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer release"):
        read_provenance(tmp_path / "provenance.json")
