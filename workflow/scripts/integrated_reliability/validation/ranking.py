"""How often a ranking names a winner, through the whole analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from integrated_reliability.notebook import analyse_all
from integrated_reliability.tables.ranking import WINNER
from integrated_reliability.validation.evidence import Evidence, departures

_LATENTS, _CHANNELS, _TRIALS, _R_YY = 8, 8, 3, 0.3
# The share of a feature's variance that is a latent which the brain reads.
_QUALITY = 0.5


@dataclass(frozen=True)
class Contest:
    """Models of one recipe: each layer of each seed sees the brain's latents with its own noise.

    So all layers are equally good and unrelated, which gives the choice of one the most room.

    Attributes:
        first_layers: the first model's number of layers, if it has more than the others.
        seed_spread: the standard deviation of the seeds' quality.
        advantage: by how much the quality of the first model's last layer exceeds all others.
        test_images: how many of the images are a fixed test set; 0 leaves all to the folds.
        signal: the share of the brain's signal that is the latents.
    """

    models: int = 2
    layers: int = 1
    seeds: int = 1
    images: int = 200
    test_images: int = 0
    first_layers: int = 0
    seed_spread: float = 0
    signal: float = 1
    advantage: float = 0

    def __str__(self) -> str:
        named = departures(self, "models", "layers", "seeds", "test_images")
        return named.replace("test_images 0", "5 folds").replace("_", " ")


def rank_contest(contest: Contest, seed: int) -> pd.DataFrame:
    """Draw one experiment and rank its models, which are named by their number from 0."""
    rng = np.random.default_rng(seed)

    def mix(signal: np.ndarray, share: float) -> np.ndarray:
        return share**0.5 * signal + (1 - share) ** 0.5 * rng.standard_normal(signal.shape)

    names = [f"{number:04d}" for number in range(contest.images)]
    latents = rng.standard_normal((contest.images, _LATENTS))
    weights = rng.standard_normal((_LATENTS, _CHANNELS))
    signal = mix(latents, contest.signal) @ (weights / np.linalg.norm(weights, axis=0))

    def network(model: int) -> dict[str, np.ndarray]:
        layers = contest.layers if model else max(contest.layers, contest.first_layers)
        qualities = np.full(layers, np.clip(rng.normal(_QUALITY, contest.seed_spread), 0.1, 0.9))
        qualities[-1] += 0 if model else contest.advantage
        own = {f"layer {at}": mix(latents, quality) for at, quality in enumerate(qualities)}
        return {"image": np.array(names), **own}

    return analyse_all(
        {str(at): [network(at) for _ in range(contest.seeds)] for at in range(contest.models)},
        mix(np.tile(signal, (_TRIALS, 1)), _R_YY),
        names * _TRIALS,
        test_images=names[: contest.test_images] or None,
        synthetic=True,
        bases=["channel"],
        analysis={"control": False},
    ).ranking


def winners(contest: Contest, draws: int) -> pd.Series:
    """Name the winner of each of these many experiments that has one."""
    tables = pd.concat(rank_contest(contest, seed) for seed in range(draws))
    return tables["population"][tables["standing"] == WINNER]


def ranking_winners(draws: int = 100) -> Iterator[Evidence]:
    """Count winners among equal models, and among models of which one has a better layer."""
    equal = [
        Contest(),
        Contest(seeds=3),
        Contest(seeds=3, seed_spread=0.1),
        Contest(layers=10),
        Contest(first_layers=20),
        Contest(first_layers=20, signal=0),
        Contest(models=10, layers=2),
    ]
    planted = [
        Contest(layers=5, images=600, advantage=0.2),
        Contest(models=10, layers=2, images=600, advantage=0.2),
        Contest(seeds=3, layers=2, images=600, seed_spread=0.02, advantage=0.2),
    ]
    for fixed in (False, True):
        for contest in (replace(one, test_images=fixed * one.images // 2) for one in equal):
            share = len(winners(contest, draws)) / draws
            yield Evidence(str(contest), "any winner", share, draws, at_most=0.05)
        for contest in (replace(one, test_images=fixed * one.images // 2) for one in planted):
            count = draws // 4
            right = winners(contest, count) == "0"
            yield Evidence(str(contest), "right winner", right.sum() / count, count, at_least=0.8)
            yield Evidence(
                str(contest), "wrong winner", (~right).sum() / count, count, at_most=0.05
            )
