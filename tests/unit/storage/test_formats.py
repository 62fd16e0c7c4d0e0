"""The files in tests/stored/ were written by released versions. Add to them; never rewrite one."""

import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from integrated_reliability import InputError
from integrated_reliability.storage.activations import SeedActivations, write_activations
from integrated_reliability.storage.atomic import atomic_path
from integrated_reliability.storage.responses import map_responses, read_responses, write_responses
from integrated_reliability.storage.stimuli import open_stimuli
from integrated_reliability.storage.tables import concatenate_tables, read_table, write_table
from tests.support.workflow import ROOT

V1 = ROOT / "tests" / "stored" / "v1"


@pytest.mark.parametrize("rewritten", [False, True])
@pytest.mark.parametrize("reader", [read_responses, map_responses])
def test_responses_open_whole(tmp_path, rewritten, reader):
    write_responses(tmp_path / "responses.h5", read_responses(V1 / "responses.h5"))
    responses = reader((tmp_path if rewritten else V1) / "responses.h5")
    assert_array_equal(responses.values, [[1, 2], [3, np.nan], [5, 6]])
    assert (responses.images, responses.channels) == (["007", "NA", "007"], ["0_1_2", "é"])
    assert [(k, v.tolist()) for k, v in responses.regions.items()] == [
        ("V1/a", [1]),
        ("all", [0, 1]),
    ]
    assert (responses.groups, responses.is_test.tolist()) == (["g", "", "g"], [True, False, True])
    assert responses.coordinates.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert responses.metadata == {"synthetic": True}


def test_activations_open_whole_in_the_order_asked_for():
    layers = SeedActivations([V1 / "activations.h5"], ["NA", "007"])
    assert [(k, v.tolist()) for k, v in layers.items()] == [
        ("b/1", [[4, 5], [1, 2]]),
        ("a", [[6], [3]]),
    ]


def test_stimuli_open_whole():
    with open_stimuli(V1 / "stimuli.h5") as (names, pixels):
        assert names == ["7"]
        assert_array_equal(pixels[0], np.arange(18).reshape(2, 3, 3))


def test_tables_keep_names_as_text(tmp_path):
    write_table(tmp_path / "again.tsv", read_table(V1 / "table.tsv"))
    concatenate_tables(tmp_path / "both.tsv", [V1 / "table.tsv", tmp_path / "again.tsv"])
    table = read_table(tmp_path / "both.tsv")
    assert table["subject"].tolist() == ["007", "NA"] * 2
    assert table["dimension"].tolist() == ["1", "a\tb"] * 2
    assert_array_equal(table[["corrected", "corrected_high"]], [[1.1, np.inf], [np.nan] * 2] * 2)


def test_a_newer_format_and_other_content_are_refused(tmp_path):
    newer = shutil.copy(V1 / "responses.h5", tmp_path)
    with h5py.File(newer, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="Upgrade"):
        read_responses(newer)
    with pytest.raises(InputError, match="does not hold responses"):
        read_responses(V1 / "activations.h5")


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    (path := tmp_path / "seed.h5").write_text("old")
    with pytest.raises(ValueError, match="1 of 2 images"):
        write_activations(path, ["a", "b"], [{"layer": np.ones((1, 3))}], {})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_what_a_killed_writer_left_is_cleared(tmp_path):
    (tmp_path / ".partial-0123abcd-a[1].tsv").touch()
    with atomic_path(tmp_path / "a[1].tsv") as partial:
        partial.touch()
    assert [file.name for file in tmp_path.iterdir()] == ["a[1].tsv"]
