"""Asymptotes and verdicts on real features, against brains whose truth is exact.

The brain is made of another network's units. All images of a large set are the population, so the
share of a unit that some features hold is known, and an experiment is a sample of those images.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from integrated_reliability.notebook import analyse_all
from integrated_reliability.tables.verdicts import RELIABILITY_LIMITED, UNDETERMINED
from integrated_reliability.validation.evidence import Evidence

_CHANNELS = 50
# Sets from this size on are split as NSD is, with a fixed test set.
_LARGE, _TEST_IMAGES = 5000, 1000


@dataclass(frozen=True)
class Design:
    """One kind of experiment.

    Attributes:
        layer: of the small ResNet, or `blocks.N` of the transformer.
        grid: the side of the pooled map.
        is_population: two seeds against a brain made from three others, or else one network.
        noise: any of `correlated`, `heavy` (Student's t with 4 degrees) and `uneven` repeats.
        draws: how many experiments are run.
    """

    layer: str
    grid: int
    images: int
    trials: int = 6
    r_yy: float = 0.3
    is_population: bool = False
    noise: tuple[str, ...] = ()
    draws: int = 12

    def describe(self, features: int) -> str:
        """Name the design in a table."""
        model = "2 seeds" if self.is_population else "1 network"
        parts = [f"{self.layer}, {features} features, {model}, {self.images} images"]
        return ", ".join([*parts, f"{self.trials} trials, r_yy {self.r_yy}", *self.noise])


@dataclass(frozen=True)
class Brain:
    """(images, units) noise-free responses, and what is true of them.

    Attributes:
        share: (units,) the squared `brain_asymptote`.
        similarity: the planted correlation with a right model's brain, if there is one.
    """

    signal: np.ndarray
    share: np.ndarray
    similarity: float | None


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


class _WholeSetFit:
    """Fits on all (images, features). It shares no code with the estimator."""

    def __init__(self, features: np.ndarray) -> None:
        features -= features.mean(axis=0)  # in place, since they can be gigabytes
        self._features = features
        values, vectors = np.linalg.eigh((self._features.T @ self._features).astype(float))
        kept = values > 1e-7 * values[-1]
        self._values, self._axes = values[kept], vectors[:, kept] / np.sqrt(values[kept])

    def _along(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give standardised units' coordinates, and their residual variance."""
        along = self._axes.T @ (self._features.T @ units)
        return along, (len(units) - np.square(along).sum(axis=0)) / (len(units) - len(along))

    def share(self, units: np.ndarray) -> np.ndarray:
        """Give the adjusted R^2, which leaves out what so many features fit by chance."""
        return 1 - self._along(units)[1]

    def fitted(self, units: np.ndarray, *, ridge: bool) -> np.ndarray:
        """Project units on the features. Least squares keeps a white readout of chance fits."""
        along, residual = self._along(units)
        if ridge:
            left = 1 / (1 + self._values / (np.logspace(-5, 2, 15)[:, None] * self._values.mean()))
            spare = len(units) - len(along)
            errors = (left**2 @ along**2 + spare * residual) / (spare + left.sum(1))[:, None] ** 2
            along *= 1 - left[errors.argmin(axis=0)].T
        return self._features @ (self._axes @ along).astype(np.float32)


def make_brains(
    seeds: Sequence[np.ndarray], teachers: Sequence[np.ndarray], units: np.ndarray
) -> dict[str, Brain]:
    """Make brains from another network's (images, units), for seeds of (images, features).

    A right brain is what the features predict of those units. A wrong one is mixed with what they
    do not. For a population, the `teachers` take the seeds' place, and the rest is other images'.
    """
    units, fits = _standardised(units), [_WholeSetFit(features) for features in seeds]
    shuffled = np.random.default_rng(0).permutation(units)
    signals: dict[str, tuple[np.ndarray, float | None]] = {}
    if teachers:
        right = np.sum([_WholeSetFit(one).fitted(units, ridge=True) for one in teachers], axis=0)
        foreign = shuffled
    else:
        right, exact = (fits[0].fitted(units, ridge=ridge) for ridge in (True, False))
        foreign = _standardised(units - exact)
        signals["right, least squares"] = _standardised(exact), 1.0
    for name, planted in {"right": 1.0, "0.8": 0.8, "0.7": 0.7}.items():
        mixed = planted * _standardised(right) + (1 - planted**2) ** 0.5 * foreign
        signals[name] = _standardised(mixed), planted
    signals |= {"another network": (units, None), "shuffled": (shuffled, 0.0)}
    brains = {}
    for name, (signal, similarity) in signals.items():
        if similarity and not teachers:
            # Exact, since one part lies within the features and the other has nothing of them.
            share = np.full(units.shape[1], similarity**2)
        else:
            share = np.mean([fit.share(signal) for fit in fits], axis=0)
        brains[name] = Brain(signal, share, similarity)
    return brains


def _record(signal: np.ndarray, design: Design, random: np.random.Generator) -> np.ndarray:
    """Add noise to (images, channels), as (trials x images, channels) with NaN where missing."""
    shape = (design.trials, *signal.shape)
    noise = random.standard_t(4, shape) / 2**0.5 if "heavy" in design.noise else None
    noise = random.standard_normal(shape) if noise is None else noise
    if "correlated" in design.noise:
        noise = 0.7**0.5 * noise + 0.3**0.5 * random.standard_normal((*shape[:2], 1))
    trials = signal + noise * (1 / design.r_yy - 1) ** 0.5
    if "uneven" in design.noise:
        repeats = random.integers(1, design.trials + 1, len(signal))
        trials[np.arange(design.trials)[:, None] >= repeats] = np.nan
    return trials.reshape(-1, signal.shape[1])


def _experiment(
    seeds: Sequence[np.ndarray], brains: dict[str, Brain], design: Design, draw: int
) -> Iterator[pd.DataFrame]:
    """Run one experiment with a region for each brain. Yield its dimensions, then its pools."""
    random = np.random.default_rng([design.images, design.grid, draw])
    population, units = brains["right"].signal.shape
    rows = random.choice(population, design.images, replace=False)
    chosen, names = random.choice(units, _CHANNELS, replace=False), rows.astype(str).tolist()
    signal = np.hstack([brain.signal[np.ix_(rows, chosen)] for brain in brains.values()])
    results = analyse_all(
        [{"image": names, "layer": features[rows]} for features in seeds],
        _record(signal, design, random),
        names * design.trials,
        regions=np.repeat(list(brains), _CHANNELS).tolist(),
        test_images=names[:_TEST_IMAGES] if design.images >= _LARGE else None,
        bases=["channel", "brain_pc"],
        synthetic=True,
    )
    shares = pd.Series({name: brain.share[chosen] for name, brain in brains.items()})
    for table, is_pooled in ((results.reliability, False), (results.pooled, True)):
        truth = np.full(len(table), np.nan)
        for name, share in shares.items():
            own = (table["region"] == name) & (table["basis"] == "channel")
            truth[own] = np.sqrt(np.maximum(share.mean() if is_pooled else share, 0))
        similarity = table["region"].map({name: brain.similarity for name, brain in brains.items()})
        yield table.assign(truth=truth, similarity=similarity.astype(float), is_pooled=is_pooled)


def _verdicts(case: str, rows: pd.DataFrame, design: Design) -> Iterator[Evidence]:
    """Count verdicts. Brain PCs gather signal of one kind, so only a right brain fixes theirs."""
    for (basis, is_pooled), own in rows.groupby(["basis", "is_pooled"], sort=False):
        level = f"{basis} {'pools' if is_pooled else 'dimensions'}"
        right = own[own["similarity"] == 1]["verdict"]
        false = right.str.endswith("mismatch")
        yield Evidence(case, f"false mismatch, {level}", false.mean(), len(false), at_most=0.05)
        if basis == "brain_pc":
            own = own[own["ranks"] == "all"] if is_pooled else own[:0]
        if len(own):
            passed = own[own["similarity"] <= 0.8]["verdict"] == RELIABILITY_LIMITED
            yield Evidence(
                case, f"passed at 0.8, {level}", passed.mean(), len(passed), at_most=0.05
            )
        if is_pooled:
            clear = own[(own["similarity"] == 1) | (own["similarity"] <= 0.7)]
            correct = (clear["verdict"] == RELIABILITY_LIMITED) == (clear["similarity"] == 1)
            correct &= clear["verdict"] != UNDETERMINED
            least = 0.9 if design.images >= 600 and design.r_yy >= 0.3 else None
            yield Evidence(case, f"decisive, {level}", correct.mean(), len(clear), at_least=least)


def run_design(
    design: Design, seeds: Sequence[np.ndarray], brains: dict[str, Brain]
) -> Iterator[Evidence]:
    """Measure the error, the coverage and the verdicts of one design."""
    draws = range(design.draws)
    tables = [table for draw in draws for table in _experiment(seeds, brains, design, draw)]
    rows, features = pd.concat(tables, ignore_index=True), seeds[0].shape[1]
    case, ratio = design.describe(features), features / design.images
    channels = rows[rows["basis"] == "channel"]
    bound = 0.03 if ratio < 1 else 0.05 if ratio <= 4 else None
    # Near 0 a root magnifies any error, so shuffled features are judged by their verdict alone.
    for name, own in channels.query("is_pooled and region != 'shuffled'").groupby("region"):
        error = (own["brain_asymptote"] - own["truth"]).mean()
        yield Evidence(case, f"error, {name}", error, len(own), bound and -bound, bound)
    for is_pooled, own in channels.groupby("is_pooled"):
        own = own.dropna(subset="brain_asymptote")
        holds = own["truth"].between(own["brain_asymptote_low"], own["brain_asymptote_high"])
        measure = f"coverage, {'pools' if is_pooled else 'channels'}"
        yield Evidence(case, measure, holds.mean(), len(holds), at_least=0.92)
    right = channels.query("is_pooled and region == 'right'")
    score = right["corrected" if design.is_population else "brain_corrected"]
    yield Evidence(
        case, "control less a right model's score", (right["control"] - score).mean(), len(right)
    )
    if design.is_population:
        yield Evidence(case, "asymptote, right", right["asymptote"].mean(), len(right))
    yield from _verdicts(case, rows, design)
