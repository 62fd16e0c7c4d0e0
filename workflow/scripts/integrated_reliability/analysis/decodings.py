"""What each subject hands to the comparison between subjects."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Decoded:
    """PCs read from the real and the planted brain: (references, instances, test images, PCs)."""

    real: np.ndarray
    planted: np.ndarray | None

    def averaged(self) -> "Decoded":
        """Average the trials of each image into one instance."""
        counts = (~np.isnan(self.real)).sum(axis=1, keepdims=True, dtype=np.float32)
        total = np.nansum(self.real, axis=1, keepdims=True)
        return replace(self, real=total / np.where(counts > 0, counts, np.nan))


@dataclass(frozen=True)
class SubjectDecodings:
    """One subject's trial-averaged decodings by region and layer, on these test `images`."""

    images: list[str]
    decoded: Mapping[tuple[str, str], Decoded]


def write_decodings(path: FilePath, decodings: SubjectDecodings) -> None:
    """Store a subject's decodings."""
    with container.create(path, "decodings", FORMAT_VERSION, {}) as file:
        container.write_names(file, "images", decodings.images)
        container.write_names(file, "keys", map(json.dumps, decodings.decoded))
        for position, decoded in enumerate(decodings.decoded.values()):
            file[f"real/{position}"] = decoded.real
            if decoded.planted is not None:
                file[f"planted/{position}"] = decoded.planted


def read_decodings(path: FilePath) -> SubjectDecodings:
    """Read a subject's decodings."""
    with container.open_stored(path, "decodings", FORMAT_VERSION) as file:
        decoded = {
            tuple(json.loads(key)): Decoded(
                file[f"real/{position}"][()],
                file[f"planted/{position}"][()] if f"planted/{position}" in file else None,
            )
            for position, key in enumerate(container.read_names(file, "keys"))
        }
        return SubjectDecodings(container.read_names(file, "images"), decoded)
