"""Find an array in a .npy, .npz, .mat, netCDF or HDF5 file. Nothing is unpickled."""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import h5py
import numpy as np
from numpy.lib import format as npy

from integrated_reliability.datasets.files.formats import ending_of, reading
from integrated_reliability.datasets.files.matrix import check_real
from integrated_reliability.errors import InputError, listing, suggestion

_MATLAB_NUMBERS = ("double", "single", "logical", "sparse", "int", "uint")
# Attributes, in lower case and without underscores, that hold the code of a missing value.
_CODE_ATTRIBUTE = re.compile(r"fillvalue|missing(values?)?|nodata(value)?")
_MASK = re.compile(
    r"(^|[/_.])(is_?)?(mask|masked|valid|invalid|missing|bad|good)($|_)", re.IGNORECASE
)


@dataclass(frozen=True)
class StoredArray:
    """An array in a file.

    Attributes:
        shape: as the program that wrote it shows it.
        dtype: the type of its values.
        open: gives something to slice, which stays on disk where the format allows.
        is_reversed: whether what `open` gives has its axes in the opposite order to `shape`.
        is_missing: marks the values of a block that the file itself declares to be missing.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    open: Callable[[], Any]
    is_reversed: bool = False
    is_missing: Callable[[np.ndarray], np.ndarray] | None = None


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


def _declared_missing(
    attributes: Mapping[str, Any], dtype: np.dtype, fill: Any = 0
) -> Callable[[np.ndarray], np.ndarray] | None:
    """Read the attributes of netCDF's conventions. HDF5's own `fill` says nothing if it is 0."""
    if dtype.kind not in "iuf":
        return None
    stated = {
        key: np.ravel(attributes[name]).astype(float)
        for name in attributes
        if _CODE_ATTRIBUTE.fullmatch(key := name.lower().replace("_", ""))
        or key in ("validrange", "validmin", "validmax")
    }
    codes = [code for key in stated if _CODE_ATTRIBUTE.fullmatch(key) for code in stated[key]]
    if not stated and not fill:
        return None
    low = stated.get("validmin", stated.get("validrange", [-np.inf]))[0]
    high = stated.get("validmax", stated.get("validrange", [np.inf]))[-1]
    exact = np.array([*codes, fill] if fill else codes, dtype if dtype.kind == "f" else float)
    return lambda block: np.isin(block, exact) | (block < low) | (block > high)


def _in_memory(values: np.ndarray, **more: Any) -> StoredArray:
    return StoredArray(values.shape, values.dtype, lambda: values, **more)


def _netcdf(path: str) -> dict[str, StoredArray]:
    """Read netCDF 4, which is HDF5, or the classic format."""
    if h5py.is_hdf5(path):
        return _hdf5(path)
    from scipy.io import netcdf_file

    with netcdf_file(path, mmap=False) as file:
        return {
            name: _in_memory(item.data, is_missing=_declared_missing(vars(item), item.data.dtype))
            for name, item in file.variables.items()
        }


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
            is_missing=_declared_missing(item.attrs, item.dtype, item.fillvalue),
        )

    arrays: dict[str, StoredArray] = {}
    with open(path, "rb") as start:
        from_matlab = path.lower().endswith(".mat") or start.read(6) == b"MATLAB"
    with h5py.File(path, "r", locking=False) as file:
        file.visititems(add)
    return arrays


def _fields(name: str, value: Any) -> Iterator[tuple[str, StoredArray]]:
    """Walk a MATLAB struct that is in memory. A struct array's fields of one shape are stacked."""
    if not value.dtype.names:
        yield name, StoredArray(value.shape, value.dtype, getattr(value, "toarray", lambda: value))
        return
    for field in value.dtype.names:
        entries = list(value[field].flat)
        if len(entries) == 1:
            yield from _fields(f"{name}/{field}", entries[0])
        elif len({entry.shape for entry in entries}) == 1:
            stacked = np.array(entries).reshape(*value.squeeze().shape, *entries[0].shape)
            yield f"{name}/{field}", _in_memory(stacked)


def _mat(path: str) -> dict[str, StoredArray]:
    if h5py.is_hdf5(path):
        return _hdf5(path)
    from scipy.io import loadmat, whosmat
    from scipy.sparse import issparse

    def load(name: str) -> Any:
        value = loadmat(path, variable_names=[name])[name]
        return value.toarray() if issparse(value) else value

    arrays: dict[str, StoredArray] = {}
    for name, shape, matlab_class in whosmat(path):
        if matlab_class == "struct":
            arrays.update(_fields(name, load(name)))
        else:
            dtype = np.dtype(float if matlab_class.startswith(_MATLAB_NUMBERS) else str)
            arrays[name] = StoredArray(shape, dtype, partial(load, name))
    return arrays


_READERS = {".npy": _npy, ".npz": _npz, ".mat": _mat, ".nc": _netcdf}


def list_arrays(path: str) -> dict[str, StoredArray]:
    """Give a file's arrays by name. That of a .npy file has the empty name."""
    with reading(path, f"a {ending_of(path)} file"):
        return _READERS.get(ending_of(path), _hdf5)(path)


def _is_matrix(shape: tuple[int, ...]) -> bool:
    return sum(length > 1 for length in shape) > 1


def choose_array(
    path: str,
    arrays: Mapping[str, StoredArray],
    variable: str | None,
    fits: Callable[[tuple[int, ...]], bool] = _is_matrix,
) -> StoredArray:
    """Take the named array, or the only one of numbers whose shape `fits`."""
    if variable is not None and "" not in arrays:
        names = [
            name for name in (variable.strip("/"), variable.replace(".", "/")) if name in arrays
        ]
        if not names:
            raise InputError(f"{path} has no array {variable!r}. {suggestion(variable, arrays)}")
    else:
        names = [
            name for name, one in arrays.items() if one.dtype.kind in "biuf" and fits(one.shape)
        ]
        if len(names) != 1 and len(arrays) != 1:
            raise InputError(
                f"{path} holds {len(arrays)} arrays, {len(names)} of them of a shape that could "
                f"fit: {listing(names or arrays, 20)}. Name the one to read in `variable`."
            )
    name = next(iter(names or arrays))
    if arrays[name].dtype.hasobject:
        raise InputError(
            f"{path} holds pickled objects or cells, which are not loaded, since a pickle can run "
            "code. Save a plain array of numbers, with NaN where a value is missing or masked. "
            "For GLMsingle's output, set its option `wanthdf5` to 1."
        )
    for other, array in arrays.items():
        if other != name and _MASK.search(other) and array.shape == arrays[name].shape:
            raise InputError(
                f"{path} has a `{other}` beside {name!r}, which could mark the good values or the "
                "bad ones. Save the responses without it, with NaN where a value is missing."
            )
    check_real(path, arrays[name].dtype)
    return arrays[name]
