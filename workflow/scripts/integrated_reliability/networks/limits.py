"""The limit on a layer's size."""

from integrated_reliability.errors import InputError

# 10,000 images of this many units take 8 GB.
MOST_UNITS = 200_000


def check_units(layer: str, units: int, where: str = "") -> None:
    """Refuse a layer too large to store and fit."""
    if units > MOST_UNITS:
        raise InputError(
            f"The layer {layer!r}{where} has {units:,} units, or {units * 4e-6:,.1f} GB for every "
            f"1,000 images; the limit is {MOST_UNITS:,} units. Pool it on a coarser grid."
        )
