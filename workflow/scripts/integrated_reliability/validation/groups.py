"""Asymptotes and verdicts of groups of subjects, through the whole analysis."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_SUBJECTS
from integrated_reliability.notebook import analyse_all
from integrated_reliability.stats.inference.verdicts import MISMATCH
from integrated_reliability.validation.arrays import coverage
from integrated_reliability.validation.evidence import Evidence

_IMAGES, _LATENTS, _CHANNELS, _SEEDS, _TRIALS, _R_XX = 300, 12, 8, 3, 3, 0.9


def pool_group(
    similarities: Sequence[float], r_yy: float, seed: int, *, alike: bool
) -> pd.DataFrame:
    """Give the pooled rows of subjects with these true asymptotes.

    Subjects who are `alike` have the same tuning, also to what the model lacks. Their errors from
    sampling images then agree as far as they can.
    """
    rng = np.random.default_rng(seed)

    def mix(signal: np.ndarray, share: float) -> np.ndarray:
        return share**0.5 * signal + (1 - share) ** 0.5 * rng.standard_normal(signal.shape)

    names = np.array([f"{number:04d}" for number in range(_IMAGES)])
    latents, responses = rng.standard_normal((_IMAGES, _LATENTS)), {}
    for subject, similarity in enumerate(similarities):
        if subject == 0 or not alike:
            weights = rng.standard_normal((_LATENTS, _CHANNELS))
            weights /= np.linalg.norm(weights, axis=0)
            missed = rng.standard_normal(latents.shape)
        signal = (similarity * latents + (1 - similarity**2) ** 0.5 * missed) @ weights
        responses[str(subject)] = mix(np.tile(signal, (_TRIALS, 1)), r_yy)
    seeds = [{"image": names, "layer": mix(latents, _R_XX)} for _ in range(_SEEDS)]
    images = names.tolist() * _TRIALS
    return analyse_all(seeds, responses, images, synthetic=True, bases=["channel"]).pooled


def _groups(tables: Iterator[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(table[table["subject"] == ALL_SUBJECTS] for table in tables)


def _true_asymptote(similarities: Sequence[float] | np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(similarities))))


def group_verdicts(draws: int = 100) -> Iterator[Evidence]:
    """Cover the asymptote of the subjects at hand, and that of all subjects like them."""
    cases = [
        ((0.4, 0.7), 0.3, False),
        ((0.6, 0.6), 0.7, True),
        ((0.6, 0.6, 0.6), 0.15, True),
        ((1.0, 1.0, 1.0), 0.3, False),
    ]
    for similarities, r_yy, alike in cases:
        case = f"asymptotes {similarities}, r_yy {r_yy}" + ", tuned alike" * alike
        rows = _groups(pool_group(similarities, r_yy, seed, alike=alike) for seed in range(draws))
        truth, called = _true_asymptote(similarities), (rows["verdict"] == MISMATCH).mean()
        yield Evidence(case, "covered", *coverage(rows, "asymptote", truth), at_least=0.92)
        yield Evidence(
            case, "mismatch", called, draws, *((0.9, None) if truth < 1 else (None, 0.05))
        )
    for subjects in (4, 8):
        drawn = np.random.default_rng(subjects).uniform(0.35, 0.85, (draws, subjects))
        rows = _groups(pool_group(own, 0.3, seed, alike=False) for seed, own in enumerate(drawn))
        truth = _true_asymptote(np.linspace(0.35, 0.85, 1001))
        share = coverage(rows.assign(new_subjects=rows["asymptote"]), "new_subjects", truth)
        case = f"{subjects} subjects with asymptotes from 0.35 to 0.85"
        yield Evidence(case, "covered for new subjects", *share, at_least=0.92)
