"""Dissimilarity matrices (RDMs) in the format of stored responses.

Each row of each matrix takes the place of a trial, and each column that of a channel. The
metadata's `rdms` counts the matrices, and marks the values as no responses.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from integrated_reliability.errors import InputError
from integrated_reliability.storage.responses import Responses


def pack_rdms(
    matrices: np.ndarray,
    images: Sequence[str],
    region: str,
    groups: Sequence[str] | None,
    metadata: Mapping[str, Any],
    times: np.ndarray | None = None,
) -> Responses:
    """Lay out float32 (matrices, images, bins x images), with each image's name and group."""
    count, size, _ = matrices.shape
    return Responses(
        matrices.reshape(count * size, -1),
        count * list(images),
        list(images),
        {region: np.arange(size)},
        groups=None if groups is None else count * list(groups),
        metadata={**metadata, "rdms": count},
        times=times,
    )


def holds_rdms(responses: Responses) -> bool:
    """Whether a subject brought matrices in place of responses."""
    return "rdms" in responses.metadata


def unpack_rdms(responses: Responses, position: int = 0) -> np.ndarray:
    """View one bin's (matrices, images, images), in the order of `responses.channels`."""
    size = len(responses.channels)
    return responses.one_bin(position).values.reshape(-1, size, size)


def needs_responses(subject: str) -> InputError:
    """Word the refusal of anything but RSA."""
    return InputError(
        f"The subject {subject!r} has `rdms` and no responses, so only RSA is possible. "
        "Set `bases: [rsa]`, or give its responses."
    )
