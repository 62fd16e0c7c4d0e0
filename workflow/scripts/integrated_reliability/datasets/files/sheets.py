"""Text files, workbooks and MATLAB files, each as the text of one or more tables."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from charset_normalizer import from_path

from integrated_reliability.datasets.files.formats import WORKBOOKS, check_text_size, reading
from integrated_reliability.errors import InputError

SEPARATORS = "\t;,"
# With every code page allowed, a few accents in a table of numbers pass for Korean.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def split_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number, and its cells without their outer spaces."""
    reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        yield line, [cell.strip() for cell in row]
        line = reader.line_num + 1


def _as_text(rows: Any) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _workbook(path: str) -> list[str]:
    import pandas as pd

    sheets = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    return [_as_text(sheet.to_numpy()) for sheet in sheets.values() if sheet.size]


def _from_hdf5(item: Any) -> Any:
    """Give a MATLAB 7.3 variable as SciPy gives an older one, or None for a matrix."""
    if hasattr(item, "keys"):
        return {name: _from_hdf5(item[name]) for name in item if not name.startswith("#")}
    if item.attrs.get("MATLAB_empty"):
        return ""
    if item.attrs.get("MATLAB_class") == b"char":
        return np.squeeze([row.astype("<u2").tobytes().decode("utf-16-le") for row in item[()].T])
    if item.size != max(item.shape):
        return None
    cells = item[()].ravel()
    return np.squeeze([_from_hdf5(item.file[at]) for at in cells] if cells.dtype == "O" else cells)


def _vectors(variables: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _vectors(value)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield from ((field, [str(entry[field]) for entry in value]) for field in value[0])
        elif isinstance(value, np.ndarray) and value.ndim == 1:
            yield name, [str(cell) if np.size(cell) else "" for cell in value]


def _matlab(path: str, sole_name: str) -> list[str]:
    """Make a table of the vectors of each length, under the variables' or fields' names."""
    import h5py
    from scipy.io import loadmat

    if h5py.is_hdf5(path):
        with h5py.File(path, "r", locking=False) as file:
            vectors = list(_vectors(_from_hdf5(file)))
    else:
        vectors = list(_vectors(loadmat(path, simplify_cells=True)))
    by_length = defaultdict(list)
    for name, cells in vectors:
        by_length[len(cells)].append(
            [sole_name if len(vectors) == 1 and sole_name else name, *cells]
        )
    return [_as_text(zip(*columns, strict=True)) for columns in by_length.values()]


def read_sheets(path: str, sole_name: str = "") -> list[str]:
    """Read a file's tables. `sole_name` heads the column of a MATLAB file with just one vector."""
    with reading(path, "a table"):
        if path.lower().endswith(".mat"):
            return _matlab(path, sole_name)
        check_text_size(path)
        if path.lower().endswith(WORKBOOKS):
            return _workbook(path)
        decoded = from_path(path, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if decoded is None:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it again as UTF-8 "
            "(CSV UTF-8 in Excel)."
        )
    # Fixed-width exports pad with NUL, and typeset numbers have a minus sign of their own.
    return [re.sub(r"\u2212(?=[\d.,])", "-", str(decoded).replace("\0", ""))]
