"""The V4 recordings, from local copies."""

import shutil

import numpy as np
import pytest
import yaml

from integrated_reliability.datasets.v4 import FILES
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.study import Study
from integrated_reliability.storage.responses import read_responses
from tests.support.lab_files import FEATURES
from tests.support.workflow import ROOT, real_data


def configured(folder, **keys):
    dataset = {"name": "v4", "kind": "v4", **keys}
    config = resolve({"datasets": [dataset], "populations": [FEATURES], "downloads": str(folder)})
    study = Study.of(config)
    return study.datasets["v4"], study.needs


def inspect(dataset, needs):
    return dataset.inspect(needs)


def test_every_trial_keeps_its_unit_image_and_repeat(tmp_path):
    dataset, needs = configured(tmp_path, source=real_data("v4"))
    dataset.reader()(dataset.import_job("monkey").params, tmp_path / "v4.h5")
    found = read_responses(tmp_path / "v4.h5")
    published = np.load(real_data("v4") / "responses_210325.npy")
    for image in range(640):
        own = found.values[np.array(found.images) == f"image{image + 1:04}.jpg"]
        repeats = published[:, image].T
        np.testing.assert_array_equal(own, repeats[~np.isnan(repeats[:, 0])].astype(np.float32))
    assert dataset.size("monkey") == (len(found.images), 640, len(found.channels))
    assert (list(found.regions), found.metadata["synthetic"]) == (["V4"], False)
    assert "4,840 trials of 640 images" in inspect(dataset, needs).findings[0]


def test_a_copy_of_the_authors_folders_is_found(tmp_path):
    for file in FILES:
        (tmp_path / file.folder).mkdir()
        shutil.copy(real_data("v4") / file.name, tmp_path / file.folder)
    assert inspect(*configured(tmp_path, source=tmp_path)).problems == []


def test_a_changed_or_absent_copy_is_refused(tmp_path):
    (tmp_path / "images_210325.zip").write_text("something else")
    dataset, needs = configured(tmp_path, source=tmp_path)
    changed, absent = inspect(dataset, needs).problems
    assert "is not the published file" in changed
    assert "holds responses_210325.npy" in absent
    with pytest.raises(InputError, match="is not the published file"):
        dataset.import_job("monkey")


def test_a_damaged_download_is_refused_while_the_other_is_yet_to_come(tmp_path):
    (tmp_path / "v4").mkdir()
    (tmp_path / "v4" / "images_210325.zip").write_text("something else")
    (problem,) = inspect(*configured(tmp_path, source="http://127.0.0.1/v4")).problems
    assert "is not the published file" in problem


def test_the_check_only_announces_a_download(tmp_path):
    found = inspect(*configured(tmp_path, source="http://127.0.0.1/v4"))
    assert found.problems == []
    assert "will be downloaded" in found.findings[0]


def test_the_shipped_config_is_valid_and_downloads_both_files():
    config = resolve(yaml.safe_load((ROOT / "configs" / "v4.yaml").read_text(encoding="utf-8")))
    assert len(Study.of(config).datasets["v4"].downloads(needs_images=True)) == 2
    assert config["populations"][0]["seeds"] == [1, 2, 3, 4, 5]
