import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from integrated_reliability.errors import InputError
from integrated_reliability.storage.stimuli import open_stimuli
from tests.support.nsd import MockNsd, picture
from tests.support.nsd_full_size import fetch_full_size_session
from tests.support.nsd_steps import responses_of, stimuli_of


@pytest.mark.slow
def test_a_full_size_session_moves_a_fraction_of_its_file(tmp_path):
    try:
        transfer = fetch_full_size_session(tmp_path)
    finally:
        (tmp_path / "betas.hdf5").unlink()
    assert transfer.wrong_values == 0
    assert transfer.share_of_file <= 0.2
    assert transfer.requests <= 300
    assert transfer.peak_mb < 1000


@pytest.mark.parametrize("fault", [500, 503, "reset", "drop", "short"])
@pytest.mark.parametrize("after", [1, 3])
def test_passing_faults_leave_the_values_right(mock, server, fault, after):
    server.fail("betas_session02", *[None] * after, fault, fault)
    fetched = responses_of(mock.entry(source=server.url))
    assert not server.faults
    np.testing.assert_array_equal(fetched.values, responses_of(mock.entry()).values)


@pytest.mark.parametrize(
    ("fault", "message"), [(403, "403"), (404, "404"), (503, "503"), ("page", "web page")]
)
@pytest.mark.parametrize("after", [0, 1, 3])
def test_a_lasting_fault_costs_one_session(mock, server, fault, message, after):
    entry = mock.entry(source=server.url)
    server.fail("betas_session02", *[None] * after, *[fault] * 200)
    with pytest.raises(InputError, match=message):
        responses_of(entry)
    assert [path.name for path in Path().glob("resources/**/nsdgeneral/*")] == ["session01.h5"]
    server.faults.clear()
    server.requests.clear()
    np.testing.assert_array_equal(responses_of(entry).values, responses_of(mock.entry()).values)
    assert server.count("session01") == 0


def test_betas_that_change_midway_are_noticed(mock, server):
    path = mock.betas_folder(1) / "betas_session01.hdf5"
    server.fail(path.name, None, None, lambda: os.utime(path, (1, 1)))
    with pytest.raises(InputError, match="changed on the server"):
        responses_of(mock.entry(source=server.url))


def test_fewer_regions_or_other_scaling_fetch_no_betas(mock, server):
    responses_of(mock.entry(source=server.url, regions=["nsdgeneral", "V1"]))
    server.requests.clear()
    fewer = responses_of(mock.entry(source=server.url, regions=["V1"], zscore=False))
    assert server.count() == 0
    expected = responses_of(mock.entry(regions=["V1"], zscore=False))
    np.testing.assert_array_equal(fewer.values, expected.values)


@pytest.mark.parametrize("access", ["local", "ranges", "whole files"])
@pytest.mark.parametrize("chunked", [False, True])
def test_an_id_that_counts_from_one_gets_the_row_before_it(mock, server, access, chunked):
    if chunked:
        with h5py.File(next(mock.root.rglob("nsd_stimuli.hdf5")), "r+") as file:
            file.create_dataset("imgBrick", data=file.pop("imgBrick")[()], compression="gzip")
    server.ranges = access == "ranges"
    entry = mock.entry(source=str(mock.root) if access == "local" else server.url)
    shared, own = stimuli_of(entry, "shared"), stimuli_of(entry, "subj02")
    assert list(shared) == [str(number - 1) for number in mock.sharedix]
    assert set(own) == set(map(str, mock.shown(2))) - set(shared)
    for name, pixels in (shared | own).items():
        np.testing.assert_array_equal(pixels, picture(int(name), mock.side))


def test_images_move_once_and_only_if_they_were_shown(server):
    mock = MockNsd(server.folder, sessions={1: 3, 2: 3}, side=200)
    for sessions in (1, 3):
        for name in ("shared", "subj01"):
            stimuli_of(mock.entry(source=server.url, sessions=sessions), name)
        needed = len(set(mock.shown(1)[: 20 * sessions])) * 200 * 200 * 3
        assert needed <= server.bytes_sent("nsd_stimuli") <= 1.05 * needed


def test_an_interrupted_set_of_images_resumes(server):
    mock = MockNsd(server.folder, sessions={1: 3, 2: 3}, own=100, trials=106, side=64)
    entry = mock.entry(source=server.url)
    server.fail("nsd_stimuli", *[None] * 40, *[403] * 100)
    with pytest.raises(InputError, match="403"):
        stimuli_of(entry, "subj01")
    server.faults.clear()
    server.requests.clear()
    with next(Path().glob("resources/**/.*.part")).open("ab") as spool:
        spool.write(b"half an image")
    pictures = stimuli_of(entry, "subj01")
    assert server.bytes_sent("nsd_stimuli") < 0.7 * 100 * 64 * 64 * 3
    assert len(pictures) == 100
    for name, pixels in pictures.items():
        np.testing.assert_array_equal(pixels, picture(int(name), 64))
    assert not list(Path().glob("resources/**/.*"))


def test_a_local_copys_images_are_not_copied_and_never_read_as_black(tmp_path):
    mock = MockNsd(tmp_path / "nsd", side=200)
    stimuli_of(mock.entry(), "subj01")
    stored = Path("results/mock/stimuli/subj01.h5")
    assert stored.stat().st_size < 200 * 200 * 3
    mock.root.rename(tmp_path / "unmounted")
    with open_stimuli(stored) as (_, pixels), pytest.raises(OSError, match="read"):
        pixels[0]
