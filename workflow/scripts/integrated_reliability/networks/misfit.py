"""Refuse weights that do not fill a network exactly."""

from collections.abc import Iterable

from integrated_reliability.errors import InputError, listing

# Batch norm's counter plays no part in eval mode, and older checkpoints lack it.
COUNTER = "num_batches_tracked"


def refuse_misfit(
    where: str, missing: Iterable[str], extra: Iterable[str], reshaped: Iterable[str]
) -> None:
    """Name the tensors by which a file of weights differs from its network, if there are any."""
    faults = {"it lacks": missing, "it has no place for": extra, "shapes differ:": reshaped}
    found = [
        f"{fault} {listing(real)}"
        for fault, names in faults.items()
        if (real := sorted(name for name in names if not name.endswith(COUNTER)))
    ]
    if found:
        raise InputError(
            f"{where} does not fit the architecture: {'; '.join(found)}. Check `architecture` and "
            "its `arguments`, such as `num_classes` or `num_labels`."
        )
