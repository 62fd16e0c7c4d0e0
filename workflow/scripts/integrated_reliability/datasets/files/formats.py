"""The formats of a lab's files, the largest that are read, and the frame around reading one."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from html import unescape

from integrated_reliability.errors import InputError

ARRAYS = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf", ".nc")
WORKBOOKS = (".xlsx", ".xls", ".ods")
TEXT = (".csv", ".tsv", ".txt", *WORKBOOKS)
VOLUMES = (".nii", ".nii.gz")
MAPS = (".dscalar.nii", ".dtseries.nii", ".pscalar.nii", ".ptseries.nii", ".gii", *VOLUMES)
EPOCHS = (".fif", ".fif.gz")
NWB = (".nwb",)
ENDINGS = (*ARRAYS, *TEXT, *MAPS, *EPOCHS, *NWB)
# The check reads no more than this, which takes a few seconds.
QUICK_VALUES = 20_000_000
_QUICK_TEXT_BYTES = 10_000_000
# Each limit is well above real use.
MAX_TRIALS = 2_000_000
MAX_CHANNELS = 2_000_000
MAX_VALUES = 10_000_000_000
MAX_TEXT_BYTES = 500_000_000
MAX_CELLS = 50_000_000
MAX_VOXELS = 100_000_000


def ending_of(path: str) -> str:
    """Give the ending that decides how a file is read."""
    for ending in ENDINGS:
        if path.lower().endswith(ending):
            return ending
    raise InputError(
        f"{path} is not in a format that responses are read from. "
        f"Save it as one of {', '.join(ENDINGS)}."
    )


def data_files(path: str) -> list[str]:
    """Name the files that hold a file's values: MNE's further parts, or a GIfTI's, as SPM's."""
    if path.lower().endswith(EPOCHS):
        stem, _, ending = glob.escape(path).rpartition(".fif")
        parts = stem.replace("split-01", "split-*") if "split-01" in stem else f"{stem}-[0-9]*"
        return sorted(set(glob.glob(f"{parts}.fif{ending}")) - {path})
    if not (path.lower().endswith(".gii") and os.path.isfile(path)):
        return []
    with open(path, "rb") as file:
        # With values inside, the file is long and its first array says so.
        text = file.read(2**20)
        text += file.read() if b"ExternalFileBinary" in text else b""
    names = dict.fromkeys(re.findall(rb"""ExternalFileName\s*=\s*["']([^"']+)""", text))
    return [os.path.join(os.path.dirname(path), unescape(name.decode())) for name in names]


def is_long_text(path: str) -> bool:
    """Whether a response file is text, which has no header to size it by, and slow to read."""
    size = os.path.getsize(path) if ending_of(path) in TEXT and os.path.isfile(path) else 0
    check_text_size(path, size)
    return size > _QUICK_TEXT_BYTES


def check_size(path: str, trials: int, channels: int, samples: int = 1) -> None:
    """Refuse an empty or oversized recording before any of it is read."""
    if trials == 0 or channels == 0:
        raise InputError(f"{path} holds no responses: {trials:,} trials x {channels:,} channels.")
    if trials > MAX_TRIALS or channels > MAX_CHANNELS or trials * channels * samples > MAX_VALUES:
        time = f" x {samples:,} times" if samples > 1 else ""
        raise InputError(
            f"{path} holds {trials:,} trials x {channels:,} channels{time}. The limits are "
            f"{MAX_TRIALS:,} trials, {MAX_CHANNELS:,} channels and {MAX_VALUES:,} values. "
            "Split it by region, or use a smaller mask or `window`."
        )


def check_text_size(path: str, size: int) -> None:
    """Refuse a table of too many bytes, once unpacked, before any of it is read."""
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"{path} has {size / 1e6:,.0f} MB of text, and the limit is "
            f"{MAX_TEXT_BYTES / 1e6:,.0f} MB. Save responses as .npy or HDF5, and take unused "
            "columns out of tables."
        )


@contextmanager
def reading(path: str, form: str) -> Iterator[None]:
    """Name the file and the `form` that it should have had, if the block fails to read it."""
    if not os.path.isfile(path):
        raise InputError(
            f"There is no file {path}. Correct it in the config; "
            f"relative paths start at {os.getcwd()}."
        )
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ModuleNotFoundError as error:
        raise InputError(
            f"Reading {path} needs a package. Run `pip install {error.name}` where "
            "integrated-reliability is installed."
        ) from error
    # On a damaged file, the readers of these formats raise errors of a dozen unrelated types.
    except Exception as error:
        raise InputError(
            f"{path} cannot be read as {form} ({error}). Check that it is complete, and that its "
            "ending is the right one."
        ) from error
