"""Headers and row labels in CSV responses are never a trial or a channel."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from integrated_reliability.errors import InputError
from tests.support.lab_files import load, recordings, save

VALUES, IMAGES = recordings(images=5, repeats=2, channels=4)
FRAME = pd.DataFrame(VALUES, columns=list("abcd"))


def read(text, **keys):
    Path("r.csv").write_text(text, encoding="utf-8", newline="")
    return load({**save(VALUES, IMAGES), "responses": "r.csv", **keys})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffRates of m1\r\n\r\n" + FRAME.to_csv(index=False, lineterminator="\r\n"),
        "Rates,,,\n,,,\n" + FRAME.to_csv(index=False) + ",,,\n\n",
        FRAME.to_csv(index=False).replace("\n", ",\n"),
        FRAME.to_csv(index=False).replace("-", "\u2212").replace("a", "a\0"),
        "# " + FRAME.to_csv(index=False),
        FRAME.to_csv(index=False, decimal=","),
        FRAME.set_axis([7, 3, 9, 1, 0, 2, 8, 4, 6, 5]).to_csv(),
        FRAME.assign(Image=IMAGES, session=1, stim_id=[4, 2, 3, 1, 0] * 2, rt=0.3).to_csv(),
    ],
)
def test_only_channels_and_trials_are_read(text):
    found = read(text)
    np.testing.assert_array_equal(found.values, VALUES)
    assert found.channels == list("abcd")


def test_one_file_can_hold_the_trial_table_and_the_responses():
    found = read(FRAME.assign(image=IMAGES).to_csv(index=False), trials="r.csv")
    np.testing.assert_array_equal(found.values, VALUES)


def test_a_row_of_empty_cells_can_be_a_missing_trial():
    frame = FRAME.copy()
    frame.iloc[3] = np.nan
    found = read(frame.to_csv(index=False))
    np.testing.assert_array_equal(found.values, np.delete(VALUES, 3, axis=0))
    assert found.images == IMAGES[:3] + IMAGES[4:]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FRAME.to_csv(header=False), "only counts upwards"),
        (FRAME.to_csv(index_label="n"), "only counts upwards"),
        (pd.DataFrame(VALUES[:9]).to_csv(index=False), "has 9 trials, but m1.csv lists 10"),
        (FRAME.set_axis([17, 4, 9, 2], axis=1).to_csv(index=False), "If the first is a header"),
        (FRAME.set_axis(IMAGES).iloc[::-1].to_csv(), "Trial 1 has 'im0004'"),
        (FRAME.set_axis(list("abca"), axis=1).to_csv(), "several channels named 'a'"),
        (FRAME.T.to_csv(), "other way round"),
        ("1.5,2\n" * 9 + "1.5\n", "Line 10 of r.csv has 1 cells"),
        ("#DIV/0!,2,5\n" + "1.5,2,5\n" * 9, "'#DIV/0!' among the responses of its trial 1"),
        ("1,250;17\n" * 10, "1,250 could be a fraction or over a thousand"),
        ("1.250;17\n" * 10, "1.250 could be a fraction or over a thousand"),
        ("1.250,5;17,5\n" * 10, "with points and with commas"),
        ("\n", "holds no responses"),
    ],
)
def test_what_cannot_be_told_apart_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_channel_table_is_joined_on_the_headers_names():
    Path("units.csv").write_text("Region;Channel\nIT;d\nV4;a\nit;c\n;b\n")
    found = read(FRAME.to_csv(), channels="units.csv")
    assert found.channels == list("abcd")
    regions = {name: list(members) for name, members in found.regions.items()}
    assert regions == {"IT": [2, 3], "V4": [0], "unassigned": [1]}
    with pytest.raises(InputError, match="lacks 'e'"):
        read(FRAME.rename(columns={"d": "e"}).to_csv(), channels="units.csv")
