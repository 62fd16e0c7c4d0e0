"""Find the one array of responses in a .npy, .npz, .mat or HDF5 file. Nothing is unpickled."""

import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import h5py
import numpy as np
from numpy.lib import format as npy

from integrated_reliability.datasets.files.reading import reading
from integrated_reliability.errors import InputError, listing, suggestion

_MATLAB_NUMBERS = ("double", "single", "logical", "sparse", "int", "uint")


@dataclass(frozen=True)
class StoredArray:
    """An array in a file.

    Attributes:
        shape: as the program that wrote it shows it.
        dtype: the type of its values.
        open: gives something to slice, which stays on disk where the format allows.
        is_reversed: whether what `open` gives has its axes in the opposite order to `shape`.
        missing: the value that the file itself declares to mean missing.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    open: Callable[[], Any]
    is_reversed: bool = False
    missing: Any = None


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    is_first_version = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)


def _npy(path: str) -> dict[str, StoredArray]:
    with open(path, "rb") as file:
        is_pickle = file.peek(1).startswith(b"\x80")
        shape, is_fortran, dtype = ((), False, np.dtype(object)) if is_pickle else _npy_header(file)
    if dtype.hasobject:
        return {"": StoredArray(shape, dtype, list)}
    array = np.load(path, mmap_mode="r")
    return {"": StoredArray(shape, dtype, lambda: array.T if is_fortran else array, is_fortran)}


def _npz(path: str) -> dict[str, StoredArray]:
    def load(member: str) -> np.ndarray:
        with np.load(path) as archive:
            return np.asarray(archive[member])

    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                shape, _, dtype = _npy_header(file)
            arrays[member.removesuffix(".npy")] = StoredArray(shape, dtype, partial(load, member))
    return arrays


def _hdf5(path: str) -> dict[str, StoredArray]:
    def load(name: str) -> h5py.Dataset:
        return h5py.File(path, "r", locking=False)[name]

    def add(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or item.shape is None:
            return
        matlab_class = item.attrs.get("MATLAB_class", b"double")
        is_number = np.bytes_(matlab_class).decode().startswith(_MATLAB_NUMBERS)
        arrays[name] = StoredArray(
            item.shape[::-1] if from_matlab else item.shape,
            item.dtype if is_number else np.dtype(str),
            partial(load, name),
            is_reversed=from_matlab,
            missing=item.attrs.get("_FillValue", item.attrs.get("missing_value")),
        )

    arrays: dict[str, StoredArray] = {}
    with open(path, "rb") as start:
        from_matlab = path.lower().endswith(".mat") or start.read(6) == b"MATLAB"
    with h5py.File(path, "r", locking=False) as file:
        file.visititems(add)
    return arrays


def _fields(name: str, value: Any) -> Iterator[tuple[str, StoredArray]]:
    """Walk a MATLAB struct that is in memory."""
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}/{field}", value[field].item())
    else:
        yield name, StoredArray(value.shape, value.dtype, getattr(value, "toarray", lambda: value))


def _mat(path: str) -> dict[str, StoredArray]:
    if h5py.is_hdf5(path):
        return _hdf5(path)
    from scipy.io import loadmat, whosmat

    def load(name: str) -> Any:
        return loadmat(path, variable_names=[name])[name]

    arrays: dict[str, StoredArray] = {}
    for name, shape, matlab_class in whosmat(path):
        if matlab_class in ("struct", "sparse"):
            arrays.update(_fields(name, load(name)))
        else:
            dtype = np.dtype(float if matlab_class.startswith(_MATLAB_NUMBERS) else str)
            arrays[name] = StoredArray(shape, dtype, partial(load, name))
    return arrays


READERS = {".npy": _npy, ".npz": _npz, ".mat": _mat, ".h5": _hdf5, ".hdf5": _hdf5, ".hdf": _hdf5}


def _choose(path: str, arrays: dict[str, StoredArray], variable: str | None) -> str:
    if variable is not None and "" not in arrays:
        for name in (variable.strip("/"), variable.replace(".", "/")):
            if name in arrays:
                return name
        raise InputError(f"{path} has no array {variable!r}. {suggestion(variable, arrays)}")
    matrices = [
        name
        for name, array in arrays.items()
        if array.dtype.kind in "biuf" and sum(length > 1 for length in array.shape) > 1
    ]
    if len(matrices) == 1 or len(arrays) == 1:
        return (matrices or list(arrays))[0]
    raise InputError(
        f"{path} holds {len(arrays)} arrays, {len(matrices)} of them matrices of numbers: "
        f"{listing(matrices or arrays, 20)}. Name the responses in `variable`."
    )


def find_array(path: str, ending: str, variable: str | None) -> StoredArray:
    """Find the named array, or the only matrix of numbers."""
    with reading(path, f"a {ending} file"):
        arrays = READERS[ending](path)
    name = _choose(path, arrays, variable)
    if arrays[name].dtype.hasobject:
        raise InputError(
            f"{path} holds pickled objects or cells, which are not loaded, since a pickle can run "
            "code. Save a plain array of numbers, with NaN where a value is missing or masked."
        )
    if name != "mask" and "mask" in arrays and arrays["mask"].shape == arrays[name].shape:
        raise InputError(
            f"{path} has a `mask` beside {name!r}, which could mark the good values or the bad "
            "ones. Save the responses without it, with NaN where a value is missing."
        )
    return arrays[name]
