"""Asymptotes and verdicts on real features, against synthetic brains whose truth is exact.

A right brain is a linear readout of the features. A wrong one adds signal that is drawn anew for
each photograph, grows with its contrast, and so is shared by twins and by the frames of a clip.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from integrated_reliability.notebook import analyse_all
from integrated_reliability.validation.designs import FeatureDesign
from integrated_reliability.validation.evidence import Evidence
from integrated_reliability.validation.stimulus_sets import DesignedImages

_CHANNELS, _LEADING = 40, 20
_TRUTHS = (1, 0.8, 0.7)
_EXPONENTS = {"random": 1, "whiter": 0.5, "nearly white": 0.25}
# A region's name, its true asymptote, and its noise-free (images, channels).
Brains = Mapping[str, tuple[float, np.ndarray]]


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _components(reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the variances (rank,) and axes (features, rank) of (images, features), largest last."""
    centred = reference - reference.mean(axis=0)
    is_wide = centred.shape[1] > len(centred)
    products = centred @ centred.T if is_wide else centred.T @ centred
    values, axes = np.linalg.eigh(products.astype(float))
    kept = values > 1e-6 * values[-1]
    values, axes = values[kept], axes[:, kept].astype(np.float32)
    return values, centred.T @ (axes / np.sqrt(values, dtype="f4")) if is_wide else axes


def readouts(features: np.ndarray, reference: np.ndarray) -> dict[str, np.ndarray]:
    """Give right brains as (images, units). Their weights rest on other images, the `reference`.

    A PC of variance v carries signal in proportion to v to the power of the readout's exponent.
    """
    values, axes = _components(reference)
    weights = np.random.default_rng(0).standard_normal((features.shape[1], 5 * _CHANNELS), "f4")
    along, scores, plain = axes.T @ weights, features @ axes, features @ weights
    brains = {
        name: plain + scores * ((values / values[0]) ** ((exponent - 1) / 2) - 1) @ along
        for name, exponent in _EXPONENTS.items()
    }
    leading = _standardised(scores[:, -_LEADING:]) @ along[-_LEADING:]
    brains["mixed"] = _standardised(plain) + _standardised(leading)
    return {name: _standardised(signal) for name, signal in brains.items()}


def taught(
    teachers: Sequence[np.ndarray], references: Sequence[np.ndarray], units: np.ndarray
) -> dict[str, np.ndarray]:
    """Give a population's right brain: other seeds' mean prediction of another network's units."""
    total = np.zeros((len(teachers[0]), units.shape[1]))
    for features, reference in zip(teachers, references, strict=True):
        values, axes = _components(reference)
        along = axes.T @ (reference.T @ _standardised(units))
        total += features @ axes / (values + values.mean()) @ along
    return {"taught": _standardised(total)}


def draw_brains(
    right: Mapping[str, np.ndarray],
    stimuli: DesignedImages,
    images: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, Brains]:
    """Choose whole photographs for one experiment. Give their rows, and the brains on those."""
    lots = random.random(len(stimuli.sources))[stimuli.sources]
    rows = np.argsort(lots, kind="stable")[:images]
    missed = random.standard_normal((len(lots), _CHANNELS))[stimuli.sources[rows]]
    missed *= stimuli.contrast[rows, None] / np.sqrt(np.mean(stimuli.contrast**2))
    brains = {"unrelated 0": (0.0, missed)}
    for name, signal in right.items():
        held = random.choice(signal[rows], _CHANNELS, replace=False, axis=1)
        for truth in _TRUTHS:
            brains[f"{name} {truth}"] = truth, truth * held + (1 - truth**2) ** 0.5 * missed
    return rows, brains


def record(signal: np.ndarray, design: FeatureDesign, random: np.random.Generator) -> np.ndarray:
    """Add noise to (images, channels), as (trials, images, channels) with NaN where missing."""
    shape = (design.trials, *signal.shape)
    noise = random.standard_t(4, shape) / 2**0.5 if "heavy" in design.noise else None
    noise = random.standard_normal(shape) if noise is None else noise
    if "correlated" in design.noise:
        noise = 0.7**0.5 * noise + 0.3**0.5 * random.standard_normal((*shape[:2], 1))
    trials = signal + noise * (1 / design.r_yy - 1) ** 0.5
    if "uneven" in design.noise:
        repeats = random.integers(1, design.trials + 1, len(signal))
        trials[np.arange(design.trials)[:, None] >= repeats] = np.nan
    if "gaps" in design.noise:
        trials[:, random.random(signal.shape) < 0.2] = np.nan
    return trials


def _experiment(
    seeds: Sequence[np.ndarray],
    right: Mapping[str, np.ndarray],
    stimuli: DesignedImages,
    design: FeatureDesign,
    draw: int,
) -> pd.DataFrame:
    """Run one experiment with a region for each brain. Nothing is said about twins or clips."""
    random = np.random.default_rng([design.images, design.grid, draw])
    rows, brains = draw_brains(right, stimuli, design.images, random)
    trials = record(np.hstack([signal for _, signal in brains.values()]), design, random)
    order = random.permutation(design.trials * design.images)
    results = analyse_all(
        [{"image": rows, "layer": features[rows]} for features in seeds],
        trials.reshape(len(order), -1)[order],
        np.tile(rows, design.trials)[order].tolist(),
        regions=np.repeat(list(brains), _CHANNELS).tolist(),
        twins="apart",
        bases=["channel", "brain_pc"],
        analysis={"components": 15},
        synthetic=True,
    )
    table = pd.concat([results.reliability, results.pooled], ignore_index=True)
    score = "asymptote" if len(seeds) > 1 else "brain_asymptote"
    return table.assign(
        truth=table["region"].map({name: truth for name, (truth, _) in brains.items()}),
        readout=table["region"].str.rpartition(" ")[0],
        level=table["basis"] + np.where(table["ranks"].isna(), " dimensions", " pools"),
        **{end: table[f"{score}_{end}"] for end in ("low", "high")},
        value=table[score],
    )


def _rate(case: str, measure: str, hits: pd.Series, **target: float | None) -> Evidence:
    return Evidence(case, measure, hits.mean(), len(hits), **target)


def run_design(
    design: FeatureDesign,
    seeds: Sequence[np.ndarray],
    right: Mapping[str, np.ndarray],
    stimuli: DesignedImages,
) -> Iterator[Evidence]:
    """Measure the error, the coverage and the verdicts of one design."""
    rows = pd.concat([_experiment(seeds, right, stimuli, design, n) for n in range(design.draws)])
    rows["fails"] = rows["verdict"].str.endswith("mismatch")
    rows["passes"] = rows["verdict"] == "reliability_limited"
    rows["covers"] = rows["truth"].between(rows["low"], rows["high"])
    features = seeds[0].shape[1]
    case = design.describe(features)
    for level, own in rows.groupby("level"):
        yield _rate(case, f"false mismatch, {level}", own.query("truth == 1").fails, at_most=0.05)
        # A brain PC gathers signal of one kind, so only the pure brains fix its truth.
        own = own.query("truth in (0, 1)") if "brain_pc" in level else own
        yield _rate(case, f"false pass, {level}", own.query("truth < 1").passes, at_most=0.05)
        yield _rate(case, f"coverage, {level}", own.dropna(subset="value").covers, at_least=0.92)
    decisive = 0.9 if design.images >= 600 and design.r_yy >= 0.3 else None
    passing = decisive if features < design.images else None
    for readout, own in rows.query("level == 'channel pools'").groupby("readout"):
        yield _rate(case, f"coverage, {readout}", own["covers"])
        yield Evidence(case, f"error, {readout}", (own["value"] - own["truth"]).mean(), len(own))
        wrong, true = own.query("truth <= 0.7"), own.query("truth == 1")
        yield _rate(case, f"0.7 or less is a mismatch, {readout}", wrong.fails, at_least=decisive)
        if len(true):
            yield _rate(case, f"a right model passes, {readout}", true.passes, at_least=passing)
            score = true["corrected" if len(seeds) > 1 else "brain_corrected"]
            excess = (true["control"] - score).mean()
            yield Evidence(
                case, f"control less a right model's score, {readout}", excess, len(true)
            )
