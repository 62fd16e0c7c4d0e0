"""The examples of docs/your-data.md and configs/my-lab.yaml."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import yaml

from integrated_reliability.pipeline.config import resolve
from tests.support.lab_files import inspected, load, recordings, save, save_images, save_volume
from tests.support.workflow import ROOT

PAGE = (ROOT / "docs" / "your-data.md").read_text(encoding="utf-8")
VALUES, IMAGES = recordings()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def _lab_files():
    save(VALUES, IMAGES)
    save_images(IMAGES)
    Path("m1_events.csv").write_text("\n".join(["stim,day", *(f"{name},1" for name in IMAGES)]))
    cube = VALUES.reshape(3, 30, 6).T
    with h5py.File("m1.h5", "w") as file:
        file["spikes/counts"] = VALUES.T
    scipy.io.savemat("m1.mat", {"rates": cube})
    np.save("eeg.npy", np.repeat(VALUES[..., None], 8, axis=2))
    np.save("m1_mean.npy", VALUES[:30])
    np.save("m2_mean.npy", VALUES[30:60])
    save_volume("betas.nii.gz", VALUES.T.reshape(1, 2, 3, -1))
    save_volume("regions.nii.gz", np.ones((1, 2, 3), np.uint8))
    Path("regions.tsv").write_text("index\tname\n1\tV4\n")
    Path("images.csv").write_text("\n".join(["image", *IMAGES[:30]]))
    Path("test.txt").write_text("\n".join(IMAGES[:10]))
    Path("units.csv").write_text("region\n" + "V4\n" * 6)


@pytest.mark.usefixtures("_lab_files")
@pytest.mark.parametrize("example", blocks("yaml"), ids=range(len(blocks("yaml"))))
def test_each_config_example_reads_the_same_recordings(example):
    given = yaml.safe_load(example)
    keys = {"images": "stimuli", **given.get("datasets", [given])[0]}
    subjects = keys.pop("subjects")
    assert inspected(*subjects, **keys).problems == []
    found = np.concatenate([load(subject, **keys).one_bin(0).values for subject in subjects])
    np.testing.assert_array_equal(found, VALUES if len(subjects) == 1 else VALUES[:60])


def test_the_example_trial_table_is_read():
    subject = save(VALUES[:3], IMAGES[:3])
    Path("m1.csv").write_text(blocks("csv")[0])
    assert load(subject).groups == ["cat", "cat", "dog"]


def test_the_example_config_is_valid_with_and_without_its_commented_keys():
    text = (ROOT / "configs" / "my-lab.yaml").read_text(encoding="utf-8")
    assert len(resolve(yaml.safe_load(text))["datasets"][0]["subjects"]) == 1
    uncommented = re.sub(r"^( +)# (?=[- ]*[a-z_]+: )", r"\1", text, flags=re.MULTILINE)
    assert len(resolve(yaml.safe_load(uncommented))["datasets"][0]["subjects"]) == 3
