"""Twins among synthetic images that a job stores or downloads, as V4's and NSD's are."""

from dataclasses import dataclass

import numpy as np
import pytest

from integrated_reliability.analysis.subject import Subject
from integrated_reliability.datasets.base import Dataset, InputFile, Needs
from integrated_reliability.pipeline.twins import TwinPlan
from integrated_reliability.storage.responses import Responses, write_responses
from integrated_reliability.storage.stimuli import write_stimuli

NAMES = [f"{number:02}" for number in range(60)]
STORED = "results/made/responses/s.h5"


@dataclass(frozen=True)
class Made(Dataset):
    subjects = ("s",)
    parse = size = inspect = None

    def stimulus_sets(self, subject):
        return ["shared", "own"]

    def image_source(self, stimulus_set):
        return InputFile(f"{stimulus_set}.h5", made=True)


@pytest.fixture
def pixels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / STORED).parent.mkdir(parents=True)
    pixels = np.random.default_rng(0).integers(0, 256, (60, 16, 16, 3), "u1")
    pixels[50:] = pixels[:10]
    return pixels


def store(**fields):
    write_responses(STORED, Responses(np.zeros((60, 1)), NAMES, ["a"], {}, **fields))


def test_a_job_keeps_the_twins_of_a_downloaded_file_in_one_fold(pixels):
    write_stimuli("all.h5", NAMES, pixels, {})
    store()
    keys = {"name": "s", "folds": 5, "split_seed": 0, "twins_in": ["all.h5"]}
    split = Subject.stored(STORED, STORED, **keys).split
    assert split.folds[:10].tolist() == split.folds[50:].tolist()
    assert len(set(split.clusters)) == 50


def test_twins_across_stored_sets_are_counted_and_change_no_job(pixels):
    plan = TwinPlan(Made("made", True), Needs([], ["channel"], 5, 0), None)
    assert plan.findings() == []
    write_stimuli("shared.h5", NAMES[:20], pixels[:20], {})
    write_stimuli("own.h5", NAMES[20:], pixels[20:], {})
    store(is_test=np.arange(60) < 20)
    (note,) = plan.findings()
    assert "among the training images: 10 of 20" in note
    assert plan.params == {"twins": [], "twins_in": [], "together": False}
