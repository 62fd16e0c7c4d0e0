import h5py
import numpy as np
import pytest

from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import open_images

COLOUR = np.random.default_rng(0).integers(0, 256, (5, 6, 8, 3), dtype=np.uint8)
COLOUR[1] //= 200
GREY = COLOUR[:, :, :6, 0]
ROWS = ["0", "1", "2", "3", "4"]


def read(path, images=None, **others):
    if path.suffix == ".npy":
        np.save(path, images)
    elif path.suffix == ".npz":
        np.savez(path, images=images, **others)
    elif images is not None:
        with h5py.File(path, "w") as file:
            file.update({"stimuli/pixels": images, **others})
    with open_images(path) as source:
        return source.names, np.stack([source.picture(name, (0, 0, 0)) for name in source.names])


@pytest.mark.parametrize("file", ["a.npy", "a.npz", "a.hdf5"])
@pytest.mark.parametrize(
    ("saved", "shown"),
    [
        (COLOUR, COLOUR),
        (COLOUR.transpose(0, 3, 1, 2), COLOUR),
        (COLOUR / 255, COLOUR),
        (COLOUR.astype(np.int64), COLOUR),
        (COLOUR.astype(np.float32), COLOUR),
        (COLOUR.astype(np.uint16) * 257, COLOUR),
        (np.insert(COLOUR, 3, 255, axis=3), COLOUR),
        (COLOUR[..., :1], COLOUR[..., [0, 0, 0]]),
        (GREY, np.stack([GREY] * 3, -1)),
        (GREY > 99, np.stack([255 * (GREY > 99)] * 3, -1)),
    ],
)
def test_an_array_gives_its_images_named_by_row(tmp_path, file, saved, shown):
    names, pictures = read(tmp_path / file, saved)
    assert names == ROWS
    np.testing.assert_array_equal(pictures, shown)


def test_matlabs_images_are_upright(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["images"] = np.moveaxis(COLOUR, 0, -1).T
        file["images"].attrs["MATLAB_class"] = "uint8"
    np.testing.assert_array_equal(read(tmp_path / "a.mat")[1], COLOUR)


@pytest.mark.parametrize("file", ["a.npz", "a.h5"])
def test_names_in_the_file_are_used_and_numbers_only_when_called_so(tmp_path, file):
    letters, numbers = np.array(list("edcba"), "S"), np.arange(5) + 1
    assert read(tmp_path / file, COLOUR, files=letters, label=numbers % 2)[0] == list("edcba")
    with pytest.raises(InputError, match="'ids', which may or may not name"):
        read(tmp_path / file, COLOUR, ids=numbers)
    assert read(tmp_path / file, COLOUR, names=numbers, files=letters)[0] == list("12345")


@pytest.mark.parametrize(
    ("images", "others", "cause"),
    [
        (np.moveaxis(COLOUR, 0, -1), {}, "does not tell its images"),
        (np.moveaxis(GREY, 0, -1), {}, "does not tell its images"),
        (COLOUR / 128 - 1, {}, "what black and white are"),
        (COLOUR / 100, {}, "what black and white are"),
        (np.where(COLOUR > 250, np.nan, 0), {}, "what black and white are"),
        (COLOUR, {"test": COLOUR}, "several arrays"),
        (COLOUR, {"names": np.zeros(5)}, "of its own"),
        (COLOUR.reshape(5, -1), {}, "no images"),
        (COLOUR.astype(object), {}, "pickled objects are never loaded"),
    ],
)
def test_an_array_that_could_be_misread_is_refused(tmp_path, images, others, cause):
    with pytest.raises(InputError, match=f"a.npz.*{cause}"):
        read(tmp_path / "a.npz", images, **others)
