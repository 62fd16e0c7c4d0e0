"""Whether `added` is 0 for two populations of one recipe, and right for a planted share.

On trained seeds: python -m integrated_reliability.validation.added RESPONSES.h5 SEED*.h5
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.notebook import analyse_all
from integrated_reliability.storage.activations import SeedActivations
from integrated_reliability.storage.responses import read_responses
from integrated_reliability.validation.evidence import Evidence, departures

_Seed = Mapping[str, np.ndarray]
_FITTED: dict[str, Any] = {"analysis": {"control": False}, "twins": "apart"}


@dataclass(frozen=True)
class TwoModels:
    """B's seeds see some of the brain's latents through noise. A's see others, or the same.

    Attributes:
        share: of the brain's signal, what only A's latents hold. With 0, A has B's recipe.
        nested: whether A sees B's latents as well as its own.
        quality: the share of a feature's variance that is its latent.
        seed_spread: the standard deviation of that, between seeds.
        layers: each sees latents of its own that are all equally good, if there are several.
        uneven: whether r_yy runs from 0 to twice its mean over the channels.
        test_images: how many of the images are a fixed test set; 0 leaves all to the folds.
    """

    share: float = 0
    nested: bool = False
    images: int = 600
    test_images: int = 0
    latents: int = 6
    channels: int = 20
    trials: int = 4
    r_yy: float = 0.4
    uneven: bool = False
    seeds: int = 3
    quality: float = 0.7
    seed_spread: float = 0
    layers: int = 1
    subjects: int = 1

    def __str__(self) -> str:
        return departures(self, "share").replace("_", " ")


def draw_two_models(design: TwoModels, seed: int) -> dict[str, Any]:
    """Draw the arguments of `analyse_all`. B's latents hold half of the brain's signal."""
    rng = np.random.default_rng(seed)

    def mix(signal: np.ndarray, share: float | np.ndarray) -> np.ndarray:
        return share**0.5 * signal + (1 - share) ** 0.5 * rng.standard_normal(signal.shape)

    def read(latents: np.ndarray) -> np.ndarray:
        weights = rng.standard_normal((design.latents, design.channels))
        return latents @ (weights / np.linalg.norm(weights, axis=0))

    names = [f"{number:04d}" for number in range(design.images)]
    of_b, of_a, unseen = rng.standard_normal((3, design.images, design.latents))
    layers_b = [mix(of_b, 0.7 if design.layers > 1 else 1) for _ in range(design.layers)]
    layers_a = [np.hstack([of_a, one] if design.nested else [of_a]) for one in layers_b]

    def network(layers: Sequence[np.ndarray]) -> _Seed:
        quality = np.clip(rng.normal(design.quality, design.seed_spread), 0.1, 0.98)
        own = {f"layer {at}": mix(one, quality) for at, one in enumerate(layers)}
        return {"image": np.array(names), **own}

    def subject() -> np.ndarray:
        shares = np.array([0.5, design.share, 0.5 - design.share])[:, None, None]
        signal = (shares**0.5 * [read(one) for one in (of_b, of_a, unseen)]).sum(axis=0)
        r_yy = design.r_yy * (np.linspace(0, 2, design.channels) if design.uneven else 1)
        return mix(np.tile(signal, (design.trials, 1)), r_yy)

    recipes = {"A": layers_a if design.share else layers_b, "B": layers_b}
    return {
        "features": {
            name: [network(layers) for _ in range(design.seeds)] for name, layers in recipes.items()
        },
        "responses": {f"subject {at}": subject() for at in range(design.subjects)},
        "images": names * design.trials,
        "test_images": names[: design.test_images] or None,
        "synthetic": True,
    }


def a_beyond_b(arguments: Mapping[str, Any], bases: Sequence[str] = ("channel",)) -> pd.DataFrame:
    """Give the group's row, or the only subject's, for each basis."""
    table = analyse_all(**arguments, **_FITTED, bases=list(bases)).added
    table = table[(table["population"] == "A") & (table["replicates"] == "trials")]
    return table.groupby("basis").tail(1)


def _seeds_ignored(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Keep one network of each model, which makes it the usual partition of variance."""
    return {**arguments, "features": {name: own[:1] for name, own in arguments["features"].items()}}


def _false_gains(case: str, runs: Sequence[Mapping[str, Any]], *bases: str) -> Iterator[Evidence]:
    for measure, own, most in (
        ("", runs, 0.05),
        (", seeds ignored", map(_seeds_ignored, runs[:20]), None),
    ):
        table = pd.concat(a_beyond_b(arguments, bases) for arguments in own)
        for basis, rows in table.groupby("basis"):
            name, share = f"{basis}: {case}", (rows["added_low"] > 0).mean()
            yield Evidence(name, f"credibly above 0{measure}", share, len(rows), at_most=most)
            yield Evidence(name, f"mean added{measure}", rows["added"].mean(), len(rows))


def _planted(design: TwoModels, draws: int) -> Iterator[Evidence]:
    """Fits learn only part of a share. What they reach is measured on many more test images."""
    rows = pd.concat(a_beyond_b(draw_two_models(design, seed)) for seed in range(draws))
    training = design.images - (design.test_images or design.images // 5)
    large = replace(design, images=training + 2000, test_images=2000)
    others = range(draws, draws + 1 + draws // 5)
    reached = pd.concat(a_beyond_b(draw_two_models(large, seed)) for seed in others)["added"].mean()
    case, share = f"channel: {design}", design.share
    yield Evidence(case, "mean added", rows["added"].mean(), draws, share - 0.04, share + 0.04)
    yield Evidence(case, "credibly above 0", (rows["added_low"] > 0).mean(), draws, at_least=0.9)
    for name, truth in (("the planted share", share), ("what fits reach", reached)):
        covered = (rows["added_low"] <= truth) & (truth <= rows["added_high"])
        yield Evidence(case, f"coverage of {name}", covered.mean(), draws, at_least=0.92)


def _geometry(design: TwoModels, draws: int) -> Iterator[Evidence]:
    """A geometry's share depends on its channels, so a draw's truth is from other images."""
    rows = []
    for seed in range(draws):
        whole = draw_two_models(replace(design, images=5 * design.images), seed)
        shown = np.array(whole["images"]).astype(int) < design.images
        first, rest = (
            a_beyond_b(
                whole
                | {"responses": {name: own[part] for name, own in whole["responses"].items()}}
                | {"images": np.array(whole["images"])[part]},
                ["cka", "rsa"],
            )
            for part in (shown, ~shown)
        )
        rows.append(first.assign(truth=rest["added"]))
    for basis, own in pd.concat(rows).groupby("basis"):
        case = f"{basis}: {design}"
        covered = own["truth"].between(own["added_low"], own["added_high"])
        yield Evidence(case, "bias", (own["added"] - own["truth"]).mean(), draws, -0.04, 0.04)
        yield Evidence(case, "coverage", covered.mean(), draws, at_least=0.92)


def added_shares(draws: int = 100) -> Iterator[Evidence]:
    """Measure false gains and planted ones, on Gaussian features."""
    small: dict[str, Any] = {"images": 200}
    for design in (
        TwoModels(**small),
        TwoModels(**small, seeds=2, seed_spread=0.1),
        TwoModels(**small, seeds=5, quality=0.4, seed_spread=0.1, uneven=True),
        TwoModels(**small, layers=4),
        TwoModels(**small, subjects=3, test_images=80, latents=30),
    ):
        runs = [draw_two_models(design, seed) for seed in range(draws)]
        yield from _false_gains(str(design), runs, "channel", "cka", "rsa")
    for design in (
        TwoModels(0.2),
        TwoModels(0.2, nested=True),
        TwoModels(0.2, seeds=5, quality=0.5, seed_spread=0.1, uneven=True),
        TwoModels(0.2, subjects=3, test_images=200),
        TwoModels(0.2, latents=30),
    ):
        yield from _planted(design, draws)
    yield from _geometry(TwoModels(0.3, images=150), draws // 2)


def real_seeds(responses: str, *activations: str) -> Iterator[Evidence]:
    """Split stored seeds into two populations, in every way that leaves two or more in each."""
    recorded = read_responses(responses)
    names = sorted(set(recorded.images))
    stored = (SeedActivations([path], names) for path in activations)
    seeds = [{"image": np.array(names)} | {name: own[name] for name in own} for own in stored]
    numbers = set(range(len(seeds)))
    runs = [
        {"responses": recorded.values, "images": recorded.images}
        | {"features": {"A": [seeds[at] for at in a], "B": [seeds[at] for at in numbers - set(a)]}}
        for size in range(2, len(seeds) - 1)
        for a in combinations(numbers, size)
    ]
    return _false_gains("real seeds", runs, "channel", "cka", "rsa")


if __name__ == "__main__":
    pd.DataFrame(real_seeds(*sys.argv[1:])).to_csv(sys.stdout, sep="\t", index=False)
