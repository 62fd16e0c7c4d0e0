"""Text files, workbooks and MATLAB files, each as the text of one or more tables."""

import csv
import io
import math
import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from charset_normalizer import from_path

from integrated_reliability.datasets.files.formats import (
    MAX_CELLS,
    WORKBOOKS,
    check_text_size,
    reading,
)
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


def as_text(rows: Any) -> str:
    """Write rows of cells as a table with tabs."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _cells_up_to(column: bytes, row: bytes) -> tuple[int, int]:
    """Turn a reference such as AB12 into numbers of columns and rows."""
    return sum((letter - 64) * 26**at for at, letter in enumerate(column[::-1])), int(row)


def _check_workbook_size(path: str) -> None:
    """Refuse what a small zipped workbook would take gigabytes to hold."""
    with zipfile.ZipFile(path) as book:
        check_text_size(path, sum(member.file_size for member in book.infolist()))
        for name in (name for name in book.namelist() if re.match(r"xl/worksheets/[^/]+$", name)):
            text = book.read(name)
            stated = re.search(rb'<dimension ref="[^"]*?([A-Z]+)(\d+)"', text[:10_000])
            if stated and math.prod(_cells_up_to(*stated.groups())) <= MAX_CELLS:
                continue
            # The stated extent counts cells that are only formatted, and those cost nothing.
            columns = rows = 0
            for cell in re.finditer(rb'<c [^>]*?r="([A-Z]+)(\d+)"[^>]*(?<!/)>', text):
                columns, rows = map(max, (columns, rows), _cells_up_to(*cell.groups()))
                if columns * rows > MAX_CELLS:
                    raise InputError(
                        f"A sheet of {path} reaches to {b''.join(cell.groups()).decode()}, over "
                        f"the limit of {MAX_CELLS:,} cells. Delete any stray cell there, or save "
                        "the table as CSV."
                    )


def _workbook(path: str) -> Iterator[str]:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        _check_workbook_size(path)
    with CalamineWorkbook.from_path(path) as book:
        for sheet in map(book.get_sheet_by_name, book.sheet_names):
            rows = [
                [int(c) if isinstance(c, float) and c.is_integer() else c for c in row]
                for row in sheet.to_python(skip_empty_area=False)
            ]
            # Only the first of merged cells holds their value. A title needs it only once.
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            if rows:
                yield as_text(rows)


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
            yield name, [str(cell).strip() if np.size(cell) else "" for cell in value]


def matlab_vectors(path: str) -> list[tuple[str, list[str]]]:
    """Give the text of a MATLAB file's vectors and cell arrays, by variable or field."""
    import h5py
    from scipy.io import loadmat

    if not h5py.is_hdf5(path):
        return list(_vectors(loadmat(path, simplify_cells=True)))
    with h5py.File(path, "r", locking=False) as file:
        return list(_vectors(_from_hdf5(file)))


def read_sheets(path: str, sole_name: str = "") -> list[str]:
    """Read a file's tables. `sole_name` heads the column of a MATLAB file with just one vector."""
    with reading(path, "a table"):
        if path.lower().endswith(".mat"):
            # The vectors of each length make a table, under their variables' or fields' names.
            vectors, tables = matlab_vectors(path), defaultdict(list)
            for name, cells in vectors:
                tables[len(cells)].append([name if vectors[1:] else sole_name or name, *cells])
            return [as_text(zip(*columns, strict=True)) for columns in tables.values()]
        check_text_size(path, os.path.getsize(path))
        if path.lower().endswith(WORKBOOKS):
            return list(_workbook(path))
        fits = from_path(path, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    # Text is valid UTF-8 only by design, however unlike a language a few names may be.
    decoded = next((fit for fit in fits if fit.encoding == "utf_8"), fits.best())
    if decoded is None:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it again as UTF-8 "
            "(CSV UTF-8 in Excel)."
        )
    # Fixed-width exports pad with NUL, and typeset numbers have a minus sign of their own.
    return [re.sub(r"\u2212(?=[\d.,])", "-", str(decoded).replace("\0", ""))]
