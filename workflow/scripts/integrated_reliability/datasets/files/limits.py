"""The largest inputs that are read. Each is well above real use."""

import os

from integrated_reliability.errors import InputError

MOST_TRIALS = 2_000_000
MOST_CHANNELS = 2_000_000
MOST_VALUES = 10_000_000_000
MOST_TEXT_BYTES = 500_000_000
# Binary arrays are read this many values at a time.
BLOCK_VALUES = 2**22


def check_size(path: str, trials: int, channels: int) -> None:
    """Refuse an empty or oversized recording before any of it is read."""
    if trials == 0 or channels == 0:
        raise InputError(f"{path} holds no responses: {trials:,} trials x {channels:,} channels.")
    if trials > MOST_TRIALS or channels > MOST_CHANNELS or trials * channels > MOST_VALUES:
        raise InputError(
            f"{path} holds {trials:,} trials x {channels:,} channels. The limits are "
            f"{MOST_TRIALS:,} trials, {MOST_CHANNELS:,} channels and {MOST_VALUES:,} values. "
            "Split it by region, or use a smaller mask."
        )


def check_text_size(path: str) -> None:
    """Refuse an oversized table before any of it is read."""
    if (size := os.path.getsize(path)) > MOST_TEXT_BYTES:
        raise InputError(
            f"{path} has {size / 1e6:,.0f} MB, and the limit for text files is "
            f"{MOST_TEXT_BYTES / 1e6:,.0f} MB. Save responses as .npy or HDF5, and take unused "
            "columns out of tables."
        )
