"""The same recordings give the same stored responses in every format."""

import pickle
import tracemalloc
from itertools import permutations
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from integrated_reliability.datasets.files import containers
from integrated_reliability.errors import InputError
from tests.support.lab_files import load, recordings, save, save_images, save_matlab_73, save_volume

VALUES, IMAGES = recordings()
VALUES[4, 2] = np.nan
FRAME = pd.DataFrame(VALUES)
TURNED = {"axes": ["channels", "trials"]}


def hdf5(path, name, values, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset(name, data=values, **options)


def volumes(path):
    save_volume(path, VALUES.T.reshape(1, 2, 3, -1))
    save_volume("mask.nii", np.ones((1, 2, 3), np.uint8))


FORMATS = {
    "plain.npy": (lambda path: np.save(path, VALUES), {}),
    "fortran.npy": (lambda path: np.save(path, np.asfortranarray(VALUES, dtype=">f8")), {}),
    "turned.npy": (lambda path: np.save(path, VALUES.T), TURNED),
    "glmsingle.npy": (lambda path: np.save(path, VALUES.T[:, None, None]), {}),
    "only.npz": (lambda path: np.savez_compressed(path, r=VALUES, times=np.arange(9)), {}),
    "named.npz": (lambda path: np.savez(path, raw=VALUES * 2, r=VALUES), {"variable": "r"}),
    "five.mat": (lambda path: scipy.io.savemat(path, {"r": VALUES, "note": "text"}), {}),
    "struct.mat": (
        lambda path: scipy.io.savemat(path, {"data": {"r": VALUES, "raw": VALUES * 2}}),
        {"variable": "data.r"},
    ),
    "sparse.mat": (
        lambda path: scipy.io.savemat(path, {"r": scipy.sparse.csc_array(VALUES.astype(float))}),
        {},
    ),
    "seven.mat": (lambda path: save_matlab_73(path, r=VALUES), {}),
    "turned.mat": (lambda path: save_matlab_73(path, r=VALUES.T), TURNED),
    "nested.H5": (lambda path: hdf5(path, "day/r", VALUES), {"variable": "/day/r"}),
    "chunked.hdf5": (lambda path: hdf5(path, "r", VALUES, chunks=(90, 1)), {}),
    "savetxt.csv": (lambda path: np.savetxt(path, VALUES), {}),
    "bare.csv": (lambda path: FRAME.to_csv(path, index=False, header=False), {}),
    "header.csv": (lambda path: FRAME.to_csv(path, index=False), {}),
    "pandas.csv": (FRAME.to_csv, {}),
    "tabs.tsv": (lambda path: FRAME.to_csv(path, sep="\t", na_rep="NA", index_label="trial"), {}),
    "german.csv": (lambda path: FRAME.to_csv(path, sep=";", decimal=","), {}),
    "images.csv": (lambda path: FRAME.set_axis(IMAGES).to_csv(path), {}),
    "turned.csv": (FRAME.T.to_csv, TURNED),
    "plain.nii": (volumes, {"mask": "mask.nii"}),
    "packed.nii.gz": (volumes, {"mask": "mask.nii"}),
}


@pytest.mark.parametrize("path", FORMATS)
@pytest.mark.parametrize("block", [50, 10**6])
def test_every_format_gives_the_same_responses(path, block, monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_VALUES", block)
    write, keys = FORMATS[path]
    write(path)
    found = load({**save(VALUES, IMAGES), "responses": path, **keys})
    np.testing.assert_array_equal(found.values, VALUES)
    assert found.images == IMAGES
    assert {name: list(at) for name, at in found.regions.items()} == {"all": list(range(6))}
    assert ".nii" in path or found.channels == list("012345")


@pytest.mark.parametrize("axes", list(permutations(["repeats", "images", "channels"])))
@pytest.mark.parametrize("path", ["cube.npy", "cube.mat"])
def test_named_axes_with_missing_repeats_equal_the_trial_table(axes, path, monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_VALUES", 50)
    cube = VALUES.reshape(3, 30, 6).copy()
    cube[2, 10:] = cube[1, 20:] = np.nan
    shown = [*range(50), *range(60, 70)]
    stored = cube.transpose([["repeats", "images", "channels"].index(axis) for axis in axes])
    np.save(path, stored) if path.endswith("npy") else save_matlab_73(path, r=stored)
    Path("images.csv").write_text("\n".join(["image", *IMAGES[:30]]))
    Path("units.csv").write_text("region\nIT\nV4\nV4\nIT\nIT\nV4\n")
    keys = {"axes": list(axes), "image_table": "images.csv", "channels": "units.csv"}
    found = load({"name": "m1", "responses": path, **keys}, regions=["V4"])
    np.testing.assert_array_equal(found.values, VALUES[shown][:, [1, 2, 5]])
    assert found.images == [IMAGES[trial] for trial in shown]
    assert found.channels == ["1", "2", "5"]
    assert found.metadata["trials_missing"] == 30


def test_a_sparse_logical_matrix_is_read():
    scipy.io.savemat("spikes.mat", {"r": scipy.sparse.csc_array(VALUES > 0)})
    found = load({**save(VALUES, IMAGES), "responses": "spikes.mat"})
    np.testing.assert_array_equal(found.values, VALUES > 0)


def test_a_file_that_matlab_itself_saved_as_7_3_has_the_shape_that_matlab_shows():
    samples = Path(scipy.io.__file__).parent / "matlab" / "tests" / "data"
    if not samples.is_dir():
        pytest.skip("this build of SciPy has no sample files")
    old = scipy.io.loadmat(samples / "testdouble_7.4_GLNX86.mat")["testdouble"]
    (new,) = containers.list_arrays(str(samples / "testhdf5_7.4_GLNX86.mat")).values()
    assert new.shape == old.shape == (1, 9)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float16])
def test_counts_of_any_type_are_z_scored_as_floats(dtype):
    counts = np.random.default_rng(0).integers(100, 250, size=(90, 6))
    sessions = np.repeat([1, 2, 3], 30)
    expected = load(save(counts.astype(float), IMAGES, session=sessions)).values
    found = load(save(counts.astype(dtype), IMAGES, session=sessions)).values
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("path", ["m1.npy", "square.csv"])
def test_a_square_array_is_refused_until_its_axes_are_named(path):
    values, images = recordings(images=4, channels=12)
    subject = {**save(values, images), "responses": path}
    np.savetxt("square.csv", values, delimiter=",")
    with pytest.raises(InputError, match="either axis could be the trials"):
        load(subject)
    np.testing.assert_array_equal(load(subject | TURNED).values, values.T)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (VALUES[:-1], "m1.npy has 89 trials, but m1.csv lists 90"),
        (VALUES.T, r"other way round, set `axes: \[channels, trials\]`"),
        (VALUES.reshape(3, 30, 6), "shape 3 x 30 x 6.*`axes`"),
        (VALUES[:, :0], "holds no responses"),
        (VALUES.astype(complex), "real numbers"),
        (VALUES.astype(str), "real numbers"),
        (VALUES.astype(object), "pickled"),
        (np.where(np.isnan(VALUES), -np.inf, VALUES), "-inf in the channel '2'.*im0004.png"),
        (np.ma.masked_invalid(VALUES).filled(), "huge values.*masked"),
        (VALUES.astype(float) * 1e200, "infinite or huge"),
        (VALUES * 0, "Every channel"),
        (np.tile(VALUES[:30], (3, 1)), "all repeats of an image are identical"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(values, message):
    with pytest.raises(InputError, match=message):
        load(save(values, IMAGES))


class Marker:
    def __reduce__(self):
        return Path("unpickled").touch, ()


def test_pickles_are_never_loaded():
    subject = save(np.array([Marker()]), IMAGES)
    np.savez("objects.npz", r=np.full((90, 6), Marker()))
    Path("dumped.npy").write_bytes(pickle.dumps(Marker()))
    for path in ("m1.npy", "objects.npz", "dumped.npy"):
        with pytest.raises(InputError, match="pickled"):
            load(subject | {"responses": path})
    assert not Path("unpickled").exists()


def test_masked_values_become_missing_or_are_refused():
    subject = save(VALUES, IMAGES)
    with h5py.File("filled.h5", "w") as file:
        file["r"] = np.nan_to_num(VALUES, nan=-999)
        file["r"].attrs["_FillValue"] = -999
    np.testing.assert_array_equal(load(subject | {"responses": "filled.h5"}).values, VALUES)
    np.savez("masked.npz", data=np.nan_to_num(VALUES), mask=np.isnan(VALUES))
    with pytest.raises(InputError, match="has a `mask`"):
        load(subject | {"responses": "masked.npz", "variable": "data"})


def test_one_of_several_arrays_must_be_named():
    np.savez("two.npz", rates=VALUES, baseline=VALUES)
    subject = {**save(VALUES, IMAGES), "responses": "two.npz"}
    with pytest.raises(InputError, match=r"'rates', 'baseline'.*`variable`"):
        load(subject)
    with pytest.raises(InputError, match="Did you mean 'rates'"):
        load(subject | {"variable": "rate"})


@pytest.mark.parametrize(
    "path", ["plain.npy", "only.npz", "five.mat", "nested.H5", "packed.nii.gz"]
)
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_file_is_named(path, share):
    write, keys = FORMATS[path]
    write(path)
    content = Path(path).read_bytes()
    Path(path).write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=f"{path} cannot be read"):
        load({**save(VALUES, IMAGES), "responses": path, **keys})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"responses": "absent.npy"}, "no file absent.npy"),
        ({"responses": "m1.pkl"}, "not in a format"),
        ({"image_order": "sorted"}, "exactly one of"),
        ({"mask": "mask.nii"}, "does not apply to a .npy"),
        ({"responses": "betas.nii"}, "needs a `mask` or an `atlas`"),
        ({"axes": ["images", "channels"]}, "`image_table`"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        load(save(VALUES, IMAGES) | keys)


def test_an_oversized_array_is_refused_unread():
    hdf5("huge.h5", "r", None, shape=(90, 10**9), dtype="f4", chunks=(1, 1000))
    with pytest.raises(InputError, match="The limits are"):
        load({**save(VALUES, IMAGES), "responses": "huge.h5"})


def test_hdf5_is_read_in_blocks(monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_VALUES", 20_000)
    values, images = recordings(images=400, channels=1000)
    subject = {**save(values, images), "responses": "big.h5", "channels": "units.csv"}
    hdf5("big.h5", "r", values.astype(float))
    Path("units.csv").write_text("region\n" + "V1\n" * 20 + "other\n" * 980)
    load(subject, regions=["V1"])
    tracemalloc.start()
    found = load(subject, regions=["V1"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found.values, values[:, :20])
    assert peak < Path("big.h5").stat().st_size / 5


def test_sorted_order_is_taken_only_where_programs_agree_on_it():
    np.save("mean.npy", VALUES[:3])
    subject = {"name": "m1", "responses": "mean.npy", "image_order": "sorted"}
    padded = save_images(["10.png", "01.png", "02.png"], "padded")
    assert load(subject, images=padded).images == ["01.png", "02.png", "10.png"]
    with pytest.raises(InputError, match=r"ambiguous.*'10.png' before '2.png'"):
        load(subject, images=save_images(["1.png", "2.png", "10.png"]))


def test_sorted_order_of_stimuli_in_one_array_is_the_order_of_its_rows():
    np.save("mean.npy", VALUES[:12])
    subject = {"name": "m1", "responses": "mean.npy", "image_order": "sorted"}
    pixels = np.random.default_rng(0).integers(256, size=(12, 8, 8, 3), dtype=np.uint8)
    np.save("stimuli.npy", pixels)
    found = load(subject, images="stimuli.npy")
    assert found.images == [str(row) for row in range(12)]
    np.testing.assert_array_equal(found.values, VALUES[:12])
    np.savez("shuffled.npz", images=pixels, names=list("bacdefghijkl"))
    with pytest.raises(InputError, match="rows are not in the order of their names"):
        load(subject, images="shuffled.npz")
