"""Files as other programs save them, with synthetic values."""

import gzip
import zipfile
from pathlib import Path

import h5py
import nibabel as nib
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import netcdf_file, savemat
from scipy.spatial.distance import pdist, squareform

from integrated_reliability.datasets.files import formats
from integrated_reliability.errors import InputError
from integrated_reliability.storage.rdms import unpack_rdms
from tests.support.lab_files import (
    dataset_of,
    inspected,
    load,
    recordings,
    save,
    save_images,
    save_matlab_73,
)

VALUES, IMAGES = recordings(channels=24)
NAMES = [f"im{number}" for number in range(1, 31)]
_rng = np.random.default_rng(0)
PATTERNS = _rng.normal(size=(30, 6)) @ _rng.normal(size=(6, 50)) + 2 * _rng.normal(size=(2, 30, 50))
CELLS = np.array([pdist(session, "correlation") for session in PATTERNS])
SQUARES = np.array([squareform(cells) for cells in CELLS])


@pytest.mark.parametrize("file", ["betas.hdf5", "betas.mat", "betas.npy"])
def test_glmsingles_volumes_are_read(file):
    betas = VALUES.T.reshape(4, 3, 2, -1)
    with h5py.File("betas.hdf5", "w") as stored:
        stored["betasmd"] = betas
    save_matlab_73("betas.mat", modelmd=betas)
    np.save("betas.npy", np.asfortranarray(betas))
    found = load(save(VALUES, IMAGES) | {"responses": file})
    assert_array_equal(found.values, VALUES)
    assert found.channels[7] == "1_0_1"


def test_glmsingles_pickle_names_the_option_that_avoids_it():
    np.save("TYPED.npy", np.array({"betasmd": VALUES}))
    with pytest.raises(InputError, match="wanthdf5"):
        load(save(VALUES, IMAGES) | {"responses": "TYPED.npy"})


def test_classic_netcdf_is_read_with_its_fill_value():
    masked = VALUES.copy()
    masked[3, 4] = np.nan
    with netcdf_file("m1.nc", "w", version=2) as file:
        file.createDimension("trial", len(VALUES))
        file.createDimension("unit", 24)
        rates = file.createVariable("rates", "f", ("trial", "unit"))
        rates[:], rates._FillValue = np.nan_to_num(masked, nan=-7.5), -7.5
    assert_array_equal(load(save(VALUES, IMAGES) | {"responses": "m1.nc"}).values, masked)


def rdms(path, **keys):
    """Read to (matrices, cells), each on the scale of the true ones."""
    pd.DataFrame({"image": NAMES}).to_csv("images.csv", index=False)
    found = unpack_rdms(load({"name": "s", "rdms": path, "image_table": "images.csv", **keys}))
    return 2 * np.array([squareform(matrix) for matrix in found])


@pytest.mark.parametrize("keys", [{}, {"variable": "RDMs.RDM"}])
def test_the_matlab_toolboxs_struct_array_is_read(keys):
    struct = np.empty((1, 2), [("RDM", object), ("name", object), ("color", object)])
    for at, square in enumerate(SQUARES):
        struct[0, at] = square, f"IT | session {at}", np.zeros(3)
    savemat("a.mat", {"RDMs": struct})
    assert_allclose(rdms("a.mat", **keys), CELLS, rtol=1e-6)


@pytest.mark.parametrize("file", ["meadows.mat", "rsatoolbox.hdf5", "plain.npz"])
def test_a_files_own_names_decide_the_order(file):
    order = np.argsort(NAMES)
    cells, names = squareform(SQUARES[0][np.ix_(order, order)])[None], np.array(NAMES)[order]
    savemat("meadows.mat", {"rdmutv": cells, "stimuli": names})
    np.savez("plain.npz", rdm=cells, image=names)
    with h5py.File("rsatoolbox.hdf5", "w") as stored:
        stored["dissimilarities"], stored["pattern_descriptors/image"] = cells, names.astype("S")
        stored["pattern_descriptors/index"] = np.arange(30)
    assert_allclose(rdms(file), CELLS[:1], rtol=1e-6)


def test_rs_default_headers_are_positions():
    columns = [f"V{number}" for number in range(1, 31)]
    pd.DataFrame(SQUARES[0], range(1, 31), columns).to_csv("a.csv", quoting=2)
    assert_allclose(rdms("a.csv"), CELLS[:1], rtol=1e-6)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("names", [["a", "b"], [0, 1], ["x"], [0]])
def test_row_numbers_are_no_matrix(header, index, names):
    table = pd.DataFrame(CELLS[: len(names)], names)
    for layout in (table, table.T):
        layout.to_csv("a.csv", header=header, index=index)
        assert_allclose(rdms("a.csv"), CELLS[: len(names)], rtol=1e-6)


def test_row_numbers_saved_as_floats_are_no_matrix():
    np.savetxt("a.csv", np.c_[1 : CELLS.shape[1] + 1, CELLS.T], delimiter=",")
    assert_allclose(rdms("a.csv"), CELLS, rtol=1e-6)


@pytest.mark.parametrize("text", ["a,b,c\n", "title\n", "a,b\nc,d\n"])
def test_matrices_without_a_number_are_refused(text):
    Path("a.csv").write_text(text)
    with pytest.raises(InputError, match="holds no numbers"):
        rdms("a.csv")


def test_a_rare_script_among_many_numbers_is_read_as_utf8():
    names = ["劫焚店狄", *NAMES[1:12]]
    pd.DataFrame(SQUARES[0, :12, :12].round(4), names, NAMES[:12]).to_csv("a.csv", header=False)
    assert load({"name": "s", "rdms": "a.csv"}).channels == names


def test_a_table_of_pairs_is_refused():
    first, second = np.triu_indices(30, 1)
    pd.DataFrame({"i": first, "j": second, "distance": CELLS[0]}).to_csv("a.csv", index=False)
    with pytest.raises(InputError, match="table of pairs"):
        rdms("a.csv")


@pytest.mark.parametrize("diagonal", [None, np.nan, 0, 1, np.inf])
def test_similarities_are_refused_until_they_are_declared(diagonal):
    squares = np.where(np.eye(30), diagonal or 0, 1 - SQUARES)
    np.save("a.npy", 1 - CELLS if diagonal is None else squares)
    with pytest.raises(InputError, match="`rdm_values: similarities`"):
        rdms("a.npy")
    for keys, sign in (("similarities", 1), ("dissimilarities", -1)):
        found = rdms("a.npy", rdm_values=keys)
        assert np.corrcoef(found[0], CELLS[0])[0, 1] == pytest.approx(sign)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "crossed", "noise"])
def test_distances_are_not_taken_for_similarities(metric):
    rng = np.random.default_rng(1)
    for channels in (10, 300):
        one, other = rng.normal(size=(30, channels)) * 0.3 + rng.normal(size=(2, 30, channels))
        crossed = (pdist(one + other, "sqeuclidean") - pdist(one - other, "sqeuclidean")) / 4
        cells = {"crossed": crossed, "noise": rng.standard_t(3, 435)}.get(metric)
        np.save("a.npy", pdist(one, metric) if cells is None else cells)
        assert np.corrcoef(rdms("a.npy")[0], np.load("a.npy"))[0, 1] == pytest.approx(1)


def test_merged_cells_give_every_row_their_value():
    groups = [f"object{int(image[2:6]) // 3}" for image in IMAGES]
    table = pd.DataFrame({"group": groups, "image": IMAGES, "view": 1})
    table.set_index(["group", "image"]).to_excel("t.xlsx")
    assert load(save(VALUES, IMAGES) | {"trials": "t.xlsx"}).groups == groups


def workbook():
    book = openpyxl.Workbook()
    for cell in ["image", *IMAGES]:
        book.active.append([cell])
    return book


def test_a_stray_cell_is_named_and_a_formatted_one_is_harmless():
    book, subject = workbook(), save(VALUES, IMAGES) | {"trials": "t.xlsx"}
    book.active["XFD20000"].number_format = "0.0"
    book.save("t.xlsx")
    assert load(subject).images == IMAGES
    book.active["XFD20000"] = "x"
    book.save("t.xlsx")
    with pytest.raises(InputError, match="reaches to XFD20000"):
        load(subject)


def test_the_limit_on_text_holds_for_a_workbook_once_unpacked(monkeypatch):
    workbook().save("t.xlsx")
    with zipfile.ZipFile("t.xlsx", "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet2.xml", bytes(2_000_000))
    monkeypatch.setattr(formats, "MAX_TEXT_BYTES", 1_000_000)
    with pytest.raises(InputError, match="has 2 MB of text"):
        load(save(VALUES, IMAGES) | {"trials": "t.xlsx"})


def test_a_nifti_header_that_claims_billions_of_voxels_is_refused():
    header = nib.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000, len(IMAGES)))
    header["vox_offset"] = 352
    Path("y.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)))
    with pytest.raises(InputError, match="claims volumes of"):
        load(save(VALUES, IMAGES) | {"responses": "y.nii.gz", "mask": "y.nii.gz"})


def test_a_giftis_external_values_are_an_input_of_its_job():
    arrays = "".join(
        '<DataArray Intent="NIFTI_INTENT_NONE" DataType="NIFTI_TYPE_FLOAT32" Dimensionality="1" '
        'ArrayIndexingOrder="RowMajorOrder" Dim0="24" Encoding="ExternalFileBinary" '
        f'Endian="LittleEndian" ExternalFileName="y.dat" ExternalFileOffset="{96 * trial}">'
        "<Data></Data></DataArray>"
        for trial in range(len(IMAGES))
    )
    Path("spm").mkdir()
    Path("spm/y.gii").write_text(f'<GIFTI NumberOfDataArrays="{len(IMAGES)}">{arrays}</GIFTI>')
    VALUES.tofile("spm/y.dat")
    subject = save(VALUES, IMAGES) | {"responses": "spm/y.gii"}
    assert_array_equal(load(subject).values, VALUES)
    assert "spm/y.dat" in dataset_of(subject).import_job("m1").params["subject"]["sha256"]


def test_a_blank_coded_as_minus_one_is_not_sent_to_image_one():
    subject = save(VALUES, [*range(-1, 29)] * 3)
    with pytest.raises(InputError, match="blank trial, write n/a") as refusal:
        load(subject, images=save_images(f"{number}.png" for number in range(29)))
    assert "nearest" not in str(refusal.value)


def test_allow_copies_lets_trials_and_subjects_pass():
    pasted = np.r_[VALUES, VALUES[:30]], IMAGES + IMAGES[:30]
    assert len(load(save(*pasted), allow_copies=True).values) == 120
    subjects = save(VALUES, IMAGES), save(2 * VALUES, IMAGES, "m2")
    assert "have the same responses" in inspected(*subjects).problems[0]
    assert inspected(*subjects, allow_copies=True).problems == []
