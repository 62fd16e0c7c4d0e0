"""Coverage and bias on aligned arrays."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from integrated_reliability.tables.estimate import estimate
from integrated_reliability.validation.evidence import Evidence

# Draws that are estimated in one call, which bounds the memory.
_AT_ONCE = 500


class Planted(NamedTuple):
    """Sizes and truth. A spread is the standard deviation of instances' loadings on the signal."""

    images: int
    seeds: int
    brains: int
    r_xx: float
    r_yy: float
    similarity: float
    seed_spread: float = 0.0
    subject_spread: float = 0.0

    def __str__(self) -> str:
        spreads = {"seeds": self.seed_spread, "subjects": self.subject_spread}
        return (
            f"{self.images} images, {self.seeds} seeds, {self.brains} brains, r_xx {self.r_xx}, "
            f"r_yy {self.r_yy}, similarity {self.similarity}"
        ) + "".join(f", {who} differ by {spread}" for who, spread in spreads.items() if spread)

    @property
    def truth(self) -> dict[str, float]:
        """What each column estimates."""
        integrated = (self.r_xx * self.r_yy) ** 0.5
        return {
            "r_xx": self.r_xx,
            "r_yy": self.r_yy,
            "r_xy": self.similarity * integrated,
            "integrated_reliability": integrated,
            "corrected": self.similarity,
        }


def _instances(
    signal: np.ndarray, count: int, reliability: float, spread: float, rng: np.random.Generator
) -> np.ndarray:
    """Observe (images, dimensions) `signal`, with loadings cut on both sides to stay below 1."""
    room = 0.999 - reliability**0.5
    deviation = np.clip(spread * rng.standard_normal((count, 1, signal.shape[1])), -room, room)
    loading = (reliability**0.5 + deviation).astype(np.float32)
    noise = rng.standard_normal((count, *signal.shape), np.float32)
    return loading * signal + np.sqrt(1 - loading**2) * noise


def replications(planted: Planted, count: int, seed: int) -> pd.DataFrame:
    """Estimate from `count` independent draws of stimuli and instances, a row each."""
    rng, tables = np.random.default_rng(seed), []
    for start in range(0, count, _AT_ONCE):
        shape = (2, planted.images, min(_AT_ONCE, count - start))
        model, foreign = rng.standard_normal(shape, np.float32)
        brain = planted.similarity * model + (1 - planted.similarity**2) ** 0.5 * foreign
        tables.append(
            estimate(
                _instances(model, planted.seeds, planted.r_xx, planted.seed_spread, rng),
                _instances(brain, planted.brains, planted.r_yy, planted.subject_spread, rng),
                replicates="subjects" if planted.subject_spread else "trials",
            )
        )
    return pd.concat(tables, ignore_index=True)


def coverage(table: pd.DataFrame, column: str, truth: float | np.ndarray) -> tuple[float, int]:
    """Give the share of defined intervals that hold the truth, and their number."""
    holds = (table[f"{column}_low"] <= truth) & (truth <= table[f"{column}_high"])
    defined = table[column].notna()
    return float(holds[defined].mean()), int(defined.sum())


def interval_coverage(draws: int = 5000) -> Iterator[Evidence]:
    """Cover the corners of the supported range, unequal instances, and cases beyond the range."""
    levels = [(0.15, 0.15, 0.6), (0.8, 0.3, 1.0)]
    inside = [
        Planted(images, seeds, brains, *level)
        for images, seeds, brains, level in product((200, 1000), (3, 20), (2, 8), levels)
    ]
    inside += [Planted(500, seeds, 3, 0.5, 0.3, 0.8, 0.13) for seeds in (3, 5, 10, 20)]
    inside += [Planted(500, 5, brains, 0.5, 0.3, 0.8, 0.13, 0.13) for brains in (3, 8)]
    beyond = [
        Planted(515, 5, 3, 0.7, 0.03, 0.8),
        Planted(30, 5, 3, 0.7, 0.3, 0.8),
        Planted(500, 2, 3, 0.5, 0.3, 0.8, 0.13),
    ]
    for seed, planted in enumerate([*inside, *beyond]):
        table = replications(planted, draws, seed)
        bounds = (0.93, 0.97) if planted in inside else ()
        for column, truth in planted.truth.items():
            yield Evidence(str(planted), column, *coverage(table, column, truth), *bounds)


def correction_bias(draws: int = 500) -> Iterator[Evidence]:
    """Set the mean error of the brain-only correction beside that of the integrated one."""
    for seed, r_xx in enumerate((0.2, 0.4, 0.6, 0.8, 0.95)):
        table = replications(Planted(1000, 5, 3, r_xx, 0.3, 0.8), draws, seed)
        bias = table[["brain_corrected", "corrected"]].mean() - 0.8
        yield Evidence(f"r_xx {r_xx}", "brain_corrected", bias["brain_corrected"], draws)
        yield Evidence(f"r_xx {r_xx}", "corrected", bias["corrected"], draws, -0.02, 0.02)
