"""No column, label or row is dropped or reinterpreted in silence."""

import csv
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io

from integrated_reliability.errors import InputError
from tests.support.lab_files import inspected, load, recordings, save, save_volume

VALUES, IMAGES = recordings()
DAYS = np.repeat([1, 2, 3], 30)
UNITS = pd.DataFrame(VALUES).add_prefix("u")
same = np.testing.assert_array_equal


@pytest.mark.parametrize("header", ["session_id", "SessionNo", "day", "run"])
def test_a_column_that_may_be_the_session_is_refused_until_it_is_settled(header):
    drifting = VALUES + DAYS[:, None]
    expected = load(save(drifting, IMAGES, session=DAYS)).values
    subject = save(drifting, IMAGES, **{header: DAYS})
    with pytest.raises(InputError, match=f"`columns: {{session: {header}}}`"):
        load(subject)
    same(load(subject, columns={"session": header}).values, expected)
    same(load(subject, columns={"session": None}).values, drifting.astype("f4"))


def test_other_columns_are_listed_as_ignored():
    found = inspected(save(VALUES, IMAGES, run=DAYS, trial_in_session=np.arange(90) % 30))
    assert "ignored columns of m1.csv: 'run', 'trial_in_session'" in found.findings[0]


def test_groups_and_regions_under_other_headers_are_refused_until_they_are_named():
    subject = save(VALUES, IMAGES, groups=list("abcdef") * 15) | {"channels": "units.csv"}
    pd.DataFrame({"channel": list("abcdef"), "area": ["V4", "NA"] * 3}).to_csv("units.csv")
    with pytest.raises(InputError, match=r"`columns: \{group: groups\}`"):
        load(subject)
    with pytest.raises(InputError, match=r"`columns: \{region: area\}`"):
        load(subject, columns={"group": "groups"})
    with pytest.raises(InputError, match="has no column 'family'"):
        load(subject, columns={"group": "family"})
    found = load(subject, columns={"group": "groups", "region": "area"})
    assert (found.groups, list(found.regions)) == (list("abcdef") * 15, ["V4", "unassigned"])


def test_session_labels_are_read_as_they_are_meant():
    same(load(save(VALUES, IMAGES, session=["1", "1.0"] * 45)).values, VALUES)
    with pytest.raises(InputError, match="no session in 30 of its rows"):
        load(save(VALUES, IMAGES, session=np.repeat(["1", "2", "NA"], 30)))


@pytest.mark.parametrize("sessions", [2, 4])
def test_sessions_of_different_images_are_refused_until_zscore_is_set(sessions):
    values, images = recordings(images=200, repeats=2)
    kind = np.arange(400) % 2
    values += 2 * kind[:, None]
    subject = save(values, images, session=(kind + 2 * (np.arange(400) >= 200)) % sessions)
    with pytest.raises(InputError, match="too few images in common"):
        load(subject)
    same(load(subject, zscore=False).values, values)
    assert abs(load(subject, zscore=True).values[kind == 1].mean()) < 1e-5


def test_many_drifting_sessions_of_random_images_need_no_key():
    values, images = recordings(images=300)
    sessions = np.random.default_rng(1).permutation(900) % 20
    assert load(save(values + sessions[:, None], images, session=sessions)).metadata["zscore"]


def test_a_total_row_is_refused():
    with pytest.raises(InputError, match=r"Line 91 .* 'total'"):
        load(save(VALUES, [*IMAGES[:-1], "Total"]))


@pytest.mark.parametrize(
    "header", ["stim_onset_ms", "reaction_time", "correct", "score", "RT", "Id"]
)
def test_a_doubtful_column_of_responses_is_refused_until_the_channels_are_named(header):
    UNITS.assign(**{header: VALUES[::-1, 0]}, image=IMAGES).to_csv("all.csv", index=False)
    subject = {"name": "m1", "responses": "all.csv", "trials": "all.csv"}
    with pytest.raises(InputError, match=rf"'{header}'.*`channel_columns: \['u\*'\]`"):
        load(subject)
    same(load(subject | {"channel_columns": ["u*"]}).values, VALUES)
    assert load(subject | {"channel_columns": ["*"]}).channels == [*UNITS, header]


def test_rows_are_joined_on_a_column_that_both_files_have():
    subject = save(VALUES, IMAGES, trial=range(90)) | {"responses": "r.csv"}
    shuffled = UNITS.sample(frac=1, random_state=0)
    shuffled.to_csv("r.csv", index_label="trial")
    same(load(subject).values, VALUES)
    shuffled.to_csv("r.csv", index_label="trial_id")
    with pytest.raises(InputError, match="Put both in the same order"):
        load(subject)


@pytest.mark.parametrize("has_blank_rows", [True, False])
def test_blank_trials_of_bids_events_are_left_out_and_counted(has_blank_rows):
    subject = save(np.insert(VALUES, [0, 9], 1, axis=0) if has_blank_rows else VALUES, IMAGES)
    events = pd.DataFrame({"onset": range(92), "stim_file": np.insert(IMAGES, [0, 9], "n/a")})
    events.to_csv("m1.csv", sep="\t", index=False)
    same(load(subject).values, VALUES)
    assert load(subject).images == IMAGES
    assert "blank trials left out: 2" in inspected(subject).findings[0]


def test_decimal_ids_are_whole_numbers_unless_some_are_fractions():
    assert load(save(VALUES[:2], [5.0, 10.0])).images == ["5", "10"]
    assert load(save(VALUES[:2], [5.0, 5.5])).images == ["5.0", "5.5"]


def as_r_writes(frame, path):
    text = frame.rename(index=str).to_csv(sep=" ", quoting=csv.QUOTE_NONNUMERIC, index_label=False)
    Path(path).write_text(text)


def as_cells(frame, path):
    scipy.io.savemat(path, {name: frame[name].to_numpy(object) for name in frame})


@pytest.mark.parametrize("columns", [["image"], ["image", "rt"]])
@pytest.mark.parametrize(
    ("path", "write"),
    [("t.xlsx", pd.DataFrame.to_excel), ("t.txt", as_r_writes), ("t.mat", as_cells)],
)
def test_a_table_from_another_program_is_read(path, write, columns):
    write(pd.DataFrame({"image": IMAGES, "rt": 0.5})[columns], path)
    assert load(save(VALUES, IMAGES) | {"trials": path}).images == IMAGES


@pytest.mark.parametrize(
    ("path", "write"), [("r.xlsx", pd.DataFrame.to_excel), ("r.txt", as_r_writes)]
)
def test_responses_from_another_program_are_read(path, write):
    write(UNITS, path)
    same(load(save(VALUES, IMAGES) | {"responses": path}).values, VALUES)


def test_a_cell_array_of_names_is_read_from_matlab_7_3():
    with h5py.File("names.mat", "w") as file:
        cells = file.create_dataset("names", (1, len(IMAGES)), h5py.ref_dtype)
        for at, name in enumerate(IMAGES):
            text = file.create_dataset(f"#refs#/{at}", data=np.uint16([[ord(c)] for c in name]))
            text.attrs["MATLAB_class"] = np.bytes_("char")
            cells[0, at] = text.ref
    assert load(save(VALUES, IMAGES) | {"trials": "names.mat"}).images == IMAGES


def test_atlas_labels_that_count_from_0_are_refused_until_they_are_shifted():
    subject = save(VALUES, IMAGES) | {
        "responses": save_volume("betas.nii", VALUES.T.reshape(1, 2, 3, -1)),
        "atlas": save_volume("atlas.nii", np.tile(np.uint8([1, 2, 3]), (1, 2, 1))),
        "atlas_labels": "labels.csv",
    }
    Path("labels.csv").write_text("index,name\n0,V1\n1,V2\n2,V3\n")
    with pytest.raises(InputError, match="Add 1 to every index"):
        load(subject)
    Path("labels.csv").write_text("index,name\n1,V1\n2,V2\n3,V3\n")
    assert load(subject, regions=["V3"]).channels == ["0_0_2", "0_1_2"]
