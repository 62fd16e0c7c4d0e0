"""Coverage of pooled scores."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from integrated_reliability.stats.reliability.intervals import Scores
from integrated_reliability.stats.reliability.standardise import Stimuli
from integrated_reliability.stats.reliability.statistics import Aligned, correlate_dimensions
from integrated_reliability.stats.reliability.uncertainty import Estimates, summarise
from integrated_reliability.tables.columns import score_columns
from integrated_reliability.validation.arrays import coverage
from integrated_reliability.validation.evidence import Evidence

_IMAGES, _SEEDS, _TRIALS, _SIMILARITY = 500, 5, 3, 0.8


def _draw(r_yy: np.ndarray, rng: np.random.Generator) -> Estimates:
    """Pool independent dimensions with these reliabilities, and r_xx falling from 0.9 to 0.6."""

    def observe(signal: np.ndarray, share: np.ndarray | float, count: int) -> np.ndarray:
        noise = rng.standard_normal((count, *signal.shape[-2:]), np.float32)
        return (np.sqrt(share) * signal + np.sqrt(1 - share) * noise).astype(np.float32)

    model = rng.standard_normal((_IMAGES, len(r_yy)), np.float32)
    aligned = Aligned(
        observe(model, np.linspace(0.9, 0.6, len(r_yy)), _SEEDS),
        observe(observe(model, _SIMILARITY**2, 1), r_yy, _TRIALS),
    )
    stimuli = Stimuli((_IMAGES,), tuple(map(str, range(_IMAGES))))
    pool = {"all": np.ones(len(r_yy), bool)}
    return summarise(correlate_dimensions([aligned], stimuli, pool).pool_means(), folds=1)


def pooled_coverage(draws: int = 1000) -> Iterator[Evidence]:
    """Cover the corrected score of 32 dimensions, of even and uneven reliability."""
    inside = {"r_yy 0.3": np.full(32, 0.3), "r_yy 0.5 to 0.15": np.linspace(0.5, 0.15, 32)}
    beyond = {
        "r_yy 0.03": np.full(32, 0.03),
        "r_yy 0.5 to 0": np.linspace(0.5, 0, 32),
        "r_yy 0.4 and 0": np.repeat([0.4, 0], 16),
        "r_yy 0.9 / rank": 0.9 / np.arange(1, 33),
    }
    for seed, (case, r_yy) in enumerate((inside | beyond).items()):
        rng = np.random.default_rng(seed)
        estimates = Estimates.concatenate([_draw(r_yy, rng) for _ in range(draws)])
        table = pd.DataFrame(score_columns(Scores.of(estimates, np.full(draws, _TRIALS))))
        bounds = (0.93, 0.97) if case in inside else ()
        yield Evidence(case, "corrected", *coverage(table, "corrected", _SIMILARITY), *bounds)
        yield Evidence(case, "bias", table["corrected"].mean() - _SIMILARITY, draws)
