from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.stats import zscore

from integrated_reliability.datasets.nsd import sessions
from integrated_reliability.errors import InputError
from tests.support.nsd import MockNsd, coded, save_volume
from tests.support.nsd_steps import responses_of


def expected_percent(responses):
    x, y, z = np.array([name.split("_") for name in responses.channels], int).T
    return coded(x, y, z, np.arange(len(responses.images))[:, None]) / 300


@pytest.mark.parametrize(
    ("options", "access"),
    [
        ({}, "local"),
        ({"nifti": True}, "local"),
        ({"space": "func1mm", "version": "betas_fithrf"}, "ranges"),
        ({"version": "betas_assumehrf"}, "whole files"),
    ],
)
@pytest.mark.parametrize("subject", [1, 2])
def test_orientation_scale_and_trial_order(server, options, access, subject, monkeypatch):
    monkeypatch.setattr(sessions, "_SLAB_VALUES", 2000)
    mock = MockNsd(server.folder, **options)
    server.ranges = access == "ranges"
    source = str(mock.root) if access == "local" else server.url
    responses = responses_of(mock.entry(source=source, zscore=False), f"subj0{subject}")
    width = mock.shape_of(subject)[0]
    voxels = [(x, y, z) for x in range(1, width) for y in range(4) for z in range(6)]
    assert responses.channels == ["_".join(map(str, voxel)) for voxel in voxels]
    np.testing.assert_array_equal(responses.coordinates, voxels)
    np.testing.assert_allclose(responses.values, expected_percent(responses), rtol=1e-6)
    assert responses.images == list(map(str, mock.shown(subject)))
    assert list(responses.is_test) == [image + 1 in mock.sharedix for image in mock.shown(subject)]
    assert responses.metadata["synthetic"] is True
    assert not list(Path().glob("resources/**/.*"))


@pytest.mark.parametrize("remote", [False, True])
def test_surfaces_are_not_scaled_again_and_drop_their_nans(server, remote):
    mock = MockNsd(server.folder, space="fsaverage")
    broken = mock.values[1][..., :20].astype(float)
    broken[0, 0, 1, 4] = np.nan
    mock.write_session(1, 1, broken)
    responses = responses_of(
        mock.entry(source=server.url if remote else str(mock.root), zscore=False)
    )
    assert len(responses.channels) == 5 * 6 * (4 + 2) - 2
    assert {"lh_1", "rh_1"}.isdisjoint(responses.channels)
    for name, values in zip(responses.channels, responses.values.T, strict=True):
        side, vertex = name.split("_")
        wanted = coded(*np.unravel_index(int(vertex), mock.shape), np.arange(60)) / 300
        np.testing.assert_allclose(values, wanted if side == "lh" else -wanted, rtol=1e-6)


def test_each_voxel_is_zscored_in_each_session(tmp_path):
    mock = MockNsd(tmp_path / "nsd", signal=True)
    responses = responses_of(mock.entry())
    raw = mock.values[1][tuple(responses.coordinates.T)].T.astype(float)
    expected = np.vstack([zscore(session) for session in np.split(raw, 3)])
    np.testing.assert_allclose(responses.values, expected, atol=1e-5)


def test_saturated_values_do_not_overflow(mock):
    extreme = np.broadcast_to(np.int16([-32768, 32767] * 10), (*mock.shape, 20))
    mock.write_session(1, 1, extreme)
    assert list(responses_of(mock.entry()).values[:20, 0]) == [-1, 1] * 10


def test_a_voxel_without_data_in_one_session_is_dropped_and_counted(mock):
    before = responses_of(mock.entry())
    session = mock.values[1][..., 20:40].copy()
    session[2, 1, 3] = 0
    mock.write_session(1, 2, session)
    after = responses_of(mock.entry())
    kept = [name != "2_1_3" for name in before.channels]
    assert after.metadata["dropped_channels"] == 1
    np.testing.assert_array_equal(after.values, before.values[:, kept])
    assert list(after.regions["nsdgeneral"]) == list(range(sum(kept)))


def test_v1_is_dorsal_plus_ventral_by_the_label_table(mock):
    responses = responses_of(mock.entry(regions=["V1", "prf-visualrois.V2d", "hV4", "nsdgeneral"]))
    z = {name: set(responses.coordinates[rows, 2]) for name, rows in responses.regions.items()}
    # hV4 has no voxels in this subject.
    assert z == {"V1": {2, 4}, "prf-visualrois.V2d": {3}, "nsdgeneral": set(range(6))}
    assert len(responses.regions["V1"]) == 4 * 5 * 2
    assert len(set(responses.channels)) == len(responses.channels)


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ("nsdgenral", "Did you mean 'nsdgeneral'.*'V1'.*'PPA'"),
        ("v1", "Did you mean 'V1'"),
        ("prf-visualrois.V9d", "no label 'V9d'.*'hV4'"),
        ("hV4", "no voxels"),
    ],
)
def test_a_misspelt_region_lists_the_valid_names(mock, region, message):
    with pytest.raises(InputError, match=message):
        responses_of(mock.entry(regions=[region]))


@pytest.mark.parametrize("difference", ["shape", "affine"])
def test_another_subjects_ncsnr_is_refused(mock, difference):
    shape = mock.shape_of(2 if difference == "shape" else 1)
    save_volume(mock.betas_folder(1) / "ncsnr.nii.gz", np.ones(shape), mock.affine(2))
    with pytest.raises(InputError, match=f"ncsnr.nii.gz has .*{difference}"):
        responses_of(mock.entry())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: values.transpose(2, 1, 0, 3), "has the shape"),
        (lambda values: values / 300, "scale is unknown"),
        (lambda values: values[..., :19], "Session 2 .* has 19 trials"),
        (lambda values: 0 * values, "No voxel"),
    ],
)
@pytest.mark.parametrize("remote", [False, True])
def test_betas_that_do_not_fit_are_refused(mock, server, change, message, remote):
    mock.write_session(1, 2, change(mock.values[1][..., 20:40]))
    with pytest.raises(InputError, match=message):
        responses_of(mock.entry(source=server.url if remote else str(mock.root)))
    assert not Path("responses.h5").exists()


@pytest.mark.parametrize("name", ["betas_session01.hdf5", "nsd_expdesign.mat", "nsdgeneral.nii.gz"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_cut_off_file_is_named(mock, name, kept):
    for path in mock.root.rglob(name):
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        responses_of(mock.entry())


def test_a_design_that_counts_from_zero_is_refused(mock):
    mock.write_design(mock.ordering - 1)
    with pytest.raises(InputError, match="from 1"):
        responses_of(mock.entry())


@pytest.mark.parametrize(
    "storage",
    [{}, {"chunks": (1, 6, 7, 5)}, {"chunks": (20, 2, 3, 2), "compression": "gzip"}],
)
def test_a_mirror_that_repacked_the_betas_gives_the_same_values(mock, server, storage):
    with h5py.File(mock.betas_folder(1) / "betas_session01.hdf5", "w", libver="latest") as file:
        file.create_dataset("betas", data=mock.values[1][..., :20].T, **storage)
    responses = responses_of(mock.entry(source=server.url, zscore=False))
    np.testing.assert_allclose(responses.values, expected_percent(responses), rtol=1e-6)
