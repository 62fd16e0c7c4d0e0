"""Arrays in .npy, .npz, .mat, netCDF and HDF5 files, read in blocks. Nothing is unpickled."""

import math
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, Any, NamedTuple

import h5py
import numpy as np
from numpy.lib import format as npy

from integrated_reliability.common.progress import progress
from integrated_reliability.datasets.files.formats import ending_of, reading
from integrated_reliability.errors import InputError, listing, suggestion

BLOCK_VALUES = 2**22
_MATLAB_NUMBERS = ("double", "single", "logical", "sparse", "int", "uint")
# Attributes, in lower case and without underscores, that hold the code of a missing value.
_CODE = re.compile(r"fillvalue|missing(values?)?|nodata(value)?")
_MASK = re.compile(r"(^|[/_.])(is_?)?(mask|masked|valid|invalid|missing|bad|good)($|_)")
Slices = tuple[slice, ...]


class StoredArray(NamedTuple):
    """An array in a file, with its axes as the program that wrote it shows them.

    `part` reads a slice of each axis. `chunks` is the shape of the least that is worth reading.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    part: Callable[[Slices], Any]
    chunks: tuple[int, ...] | None = None


def sliced(array: Any, *, by_column: bool = False) -> StoredArray:
    """Take anything that slices as an array does. `by_column`, it is in Fortran's order."""
    chunks = (*array.shape[:-1], 1) if by_column else None
    return StoredArray(array.shape, array.dtype, array.__getitem__, chunks)


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    is_first_version = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)


def _npy(path: str) -> Iterator[tuple[str, StoredArray]]:
    with open(path, "rb") as file:
        is_pickle = file.peek(1).startswith(b"\x80") or _npy_header(file)[2].hasobject
    array = np.array(None) if is_pickle else np.load(path, mmap_mode="r")
    yield "", sliced(array, by_column=np.isfortran(array))


def _npz(path: str) -> Iterator[tuple[str, StoredArray]]:
    def part(member: str, index: Slices) -> Any:
        with np.load(path) as archive:
            return archive[member][index]

    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as file:
                shape, _, dtype = _npy_header(file)
            yield name.removesuffix(".npy"), StoredArray(shape, dtype, partial(part, name), shape)


def _masked(values: np.ndarray, attributes: Mapping[str, Any], fill: Any = 0) -> np.ndarray:
    """Put NaN where netCDF's conventions say so. HDF5's own `fill` says nothing if it is 0."""
    stated = {
        key: np.ravel(attributes[name]).astype(float)
        for name in attributes
        if _CODE.fullmatch(key := name.lower().replace("_", ""))
        or key in ("validrange", "validmin", "validmax")
    }
    if values.dtype.kind not in "iuf" or not (stated or fill):
        return values
    codes = [code for key in stated if _CODE.fullmatch(key) for code in stated[key]]
    exact = np.array([*codes, fill or np.nan], values.dtype if values.dtype.kind == "f" else float)
    low = stated.get("validmin", stated.get("validrange", [-np.inf]))[0]
    high = stated.get("validmax", stated.get("validrange", [np.inf]))[-1]
    return np.where(np.isin(values, exact) | (values < low) | (values > high), np.nan, values)


def _netcdf(path: str) -> Iterator[tuple[str, StoredArray]]:
    from scipy.io import netcdf_file

    with netcdf_file(path, mmap=False) as file:
        for name, item in file.variables.items():
            yield name, sliced(_masked(item.data, vars(item)))


def _hdf5(path: str) -> Iterator[tuple[str, StoredArray]]:
    with open(path, "rb") as start:
        # MATLAB stores the axes in reverse.
        turn = -1 if path.lower().endswith(".mat") or start.read(6) == b"MATLAB" else 1

    def part(name: str, index: Slices) -> np.ndarray:
        with h5py.File(path, "r", locking=False) as file:
            values = _masked(file[name][index[::turn]], file[name].attrs, file[name].fillvalue)
        return values.T if turn < 0 else values

    with h5py.File(path, "r", locking=False) as file:
        items: dict[str, Any] = {}
        file.visititems(items.__setitem__)
        for name, item in items.items():
            if isinstance(item, h5py.Dataset) and item.shape and not name.startswith("#"):
                kind = np.bytes_(item.attrs.get("MATLAB_class", b"double")).decode()
                dtype = item.dtype if kind.startswith(_MATLAB_NUMBERS) else np.dtype(str)
                chunks = (item.chunks or (1, *item.shape[1:]))[::turn]
                yield name, StoredArray(item.shape[::turn], dtype, partial(part, name), chunks)


def _fields(name: str, value: Any) -> Iterator[tuple[str, StoredArray]]:
    """Walk a MATLAB struct that is in memory. A struct array's fields of one shape are stacked."""
    if not value.dtype.names:
        yield name, StoredArray(value.shape, value.dtype, partial(_dense, value), value.shape)
    for field in value.dtype.names or ():
        entries = list(value[field].flat)
        if len(entries) == 1:
            yield from _fields(f"{name}/{field}", entries[0])
        elif len({entry.shape for entry in entries}) == 1:
            stacked = np.array(entries).reshape(*value.squeeze().shape, *entries[0].shape)
            yield f"{name}/{field}", sliced(stacked)


def _dense(value: Any, index: Slices) -> Any:
    return (value.toarray() if hasattr(value, "toarray") else value)[index]


def _mat(path: str) -> Iterator[tuple[str, StoredArray]]:
    from scipy.io import loadmat, whosmat

    def part(name: str, index: Slices) -> Any:
        return _dense(loadmat(path, variable_names=[name])[name], index)

    for name, shape, kind in whosmat(path):
        if kind == "struct":
            yield from _fields(name, loadmat(path, variable_names=[name])[name])
        else:
            number = {"logical": "bool", "sparse": "double"}.get(kind, kind)
            dtype = np.dtype(number if kind.startswith(_MATLAB_NUMBERS) else str)
            yield name, StoredArray(shape, dtype, partial(part, name), shape)


def list_arrays(path: str) -> dict[str, StoredArray]:
    """Give a file's arrays by name. That of a .npy file has the empty name."""
    readers = {".npy": _npy, ".npz": _npz, ".mat": _mat, ".nc": _netcdf}
    with reading(path, f"a {ending_of(path)} file"):
        return dict((_hdf5 if h5py.is_hdf5(path) else readers.get(ending_of(path), _hdf5))(path))


def choose_array(
    path: str, variable: str | None, fits: Callable[[tuple[int, ...]], bool]
) -> StoredArray:
    """Take the named array, or the only one of numbers whose shape `fits`."""
    arrays = list_arrays(path)
    names = [name for name, one in arrays.items() if one.dtype.kind in "biuf" and fits(one.shape)]
    if variable and "" not in arrays:
        names = [key for key in (variable.strip("/"), variable.replace(".", "/")) if key in arrays]
        if not names:
            raise InputError(f"{path} has no array {variable!r}. {suggestion(variable, arrays)}")
    elif len(names) != 1 and len(arrays) != 1:
        raise InputError(
            f"{path} holds {len(arrays)} arrays, {len(names)} of them of a shape that could "
            f"fit: {listing(names or arrays, 20)}. Name the one to read in `variable`."
        )
    array = arrays.pop(next(iter(names or arrays)))
    check_real(path, array.dtype)
    for name, other in arrays.items():
        if _MASK.search(name.lower()) and other.shape == array.shape:
            raise InputError(
                f"{path} has a `{name}` beside the responses, which could mark the good values or "
                "the bad ones. Save the responses without it, with NaN where a value is missing."
            )
    return array


def check_real(path: str, dtype: np.dtype) -> None:
    """Refuse an array of anything but real numbers."""
    if dtype.hasobject:
        raise InputError(
            f"{path} holds pickled objects or cells, which are not loaded, since a pickle can run "
            "code. Save a plain array of numbers, with NaN where a value is missing or masked. "
            "For GLMsingle's output, set its option `wanthdf5` to 1."
        )
    if dtype.kind not in "biuf":
        raise InputError(f"{path} holds values of type {dtype}. Save an array of real numbers.")


def read_array(
    path: str, array: StoredArray, order: Sequence[int], picks: Mapping[int, np.ndarray]
) -> np.ndarray:
    """Copy an array into floats with its axes in `order`, keeping only the `picks` of some axes."""
    picks = {at: p for at, p in picks.items() if not np.array_equal(p, np.arange(array.shape[at]))}
    sizes = [len(picks[axis]) if axis in picks else array.shape[axis] for axis in order]
    values = np.empty(sizes, np.float32 if np.can_cast(array.dtype, np.float32) else float)
    # Along the first axis whose slabs are small, in steps that read each chunk once.
    chunks = array.chunks or (1,) * len(order)
    slabs = [math.prod(array.shape) // n * c for n, c in zip(array.shape, chunks, strict=True)]
    axis = next(at for at, slab in enumerate(slabs) if slab <= max(BLOCK_VALUES, min(slabs)))
    step = chunks[axis] * max(1, BLOCK_VALUES // slabs[axis])
    target = np.moveaxis(values.transpose(np.argsort(order)), axis, 0)
    kept = picks.get(axis, np.arange(array.shape[axis]))
    with reading(path, "an array"):
        for start in progress((np.unique(kept // step) * step).tolist(), "Reading"):
            span, inside = slice(start, start + step), kept // step == start // step
            block = array.part(tuple(span if at == axis else slice(None) for at in sorted(order)))
            check_real(path, block.dtype)
            for at, pick in picks.items():
                block = block[*[slice(None)] * at, pick[inside] - start if at == axis else pick]
            target[inside if axis in picks else span] = np.moveaxis(block, axis, 0)
    return values
