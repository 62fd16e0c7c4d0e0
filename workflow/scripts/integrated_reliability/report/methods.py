"""What was done: the recordings and the populations in words, and the steps of the analysis."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from integrated_reliability.analysis.scored import ALL_SUBJECTS, JOINT
from integrated_reliability.figures.bases import traits
from integrated_reliability.report.wording import listed

Record = Mapping[str, Any]
_MOST_NAMED_LAYERS = 12


def _values(numbers: list[float]) -> str:
    return ", ".join(f"{value:.3g}" for value in numbers)


def _preprocessing(steps: Record, *, normalised: bool = True) -> str:
    size, done = steps["size"], []
    if "resize" in steps:
        side = "both sides" if steps.get("squash") else "the shorter side"
        done += [
            f"resized to {steps['resize']} pixels on {side} ({steps['interpolation']})",
            f"cropped to the central {size} x {size}",
        ]
    else:
        if steps.get("crop"):
            done.append(f"cropped to a central square of {steps['crop']:.1%} of the shorter side")
        elif steps.get("fit") == "pad":
            done.append("padded to a square")
        done.append(f"resized to {size} x {size} pixels ({steps['interpolation']})")
    if steps.get("greyscale"):
        done.append("turned to grey")
    if normalised:
        done.append(f"normalised (mean {_values(steps['mean'])}; SD {_values(steps['std'])})")
    return f"Its images were {listed(done, most=len(done))}."


def _layers(record: Record) -> str:
    """List the layers with their pooling and numbers of features, those that are alike together."""
    alike: dict[str, list[str]] = {}
    for name in record["layers"]:
        units = f"{record['units'][name]:,} units"
        alike.setdefault((record["descriptions"] or {}).get(name, units), []).append(name)
    parts = [f"{listed(names, _MOST_NAMED_LAYERS)} ({text})" for text, names in alike.items()]
    noun = "layer" if len(record["layers"]) == 1 else "layers"
    return f"The features were those of the {noun} {'; '.join(parts)}."


def _span(counts: list[int]) -> str:
    return " to ".join(dict.fromkeys(f"{count:,}" for count in (min(counts), max(counts))))


def _each(subjects: Sequence[Record]) -> str:
    return "One subject" if len(subjects) == 1 else f"Each of {len(subjects)} subjects"


def _responses(subjects: Sequence[Record]) -> str:
    images, trials, channels = (
        _span([subject[key] for subject in subjects]) for key in ("images", "trials", "channels")
    )
    readings = [subject["reading"] for subject in subjects]
    scored = sum(
        bool(one.get("zscore")) or one.get("units") == "z-score in session" for one in readings
    )
    text = f"{_each(subjects)} saw {images} images in {trials} trials ({channels} channels)."
    if scored:
        whose = "" if scored == len(subjects) else f" of {scored} of them"
        text += f" The responses{whose} were z-scored within each session."
    return text


def _matrices(subjects: Sequence[Record]) -> str:
    count = _span([subject["reading"]["rdms"] for subject in subjects])
    images = _span([subject["images"] for subject in subjects])
    noun = "matrix" if count == "1" else "matrices"
    return f"{_each(subjects)} had {count} precomputed dissimilarity {noun} of {images} images."


def recording_methods(subjects: Sequence[Record]) -> str:
    """Describe the size of the recordings, and whether they were z-scored."""
    given = [subject for subject in subjects if "rdms" in subject["reading"]]
    recorded = [subject for subject in subjects if "rdms" not in subject["reading"]]
    return " ".join(say(own) for say, own in ((_responses, recorded), (_matrices, given)) if own)


def population_methods(name: str, record: Record) -> str:
    """Describe a population's seeds, input, pooling and layers."""
    if record.get("is_baseline"):
        prepared = _preprocessing(record["preprocess"], normalised=False)
        features = listed(list(record["descriptions"].values()))
        return f"The baseline {name} ({features}) has no weights. {prepared}"
    seeds = len(record["seeds"])
    count = "a single network" if seeds == 1 else f"{seeds} seeds"
    layers = _layers(record)
    if not record["preprocess"]:
        return f"Model {name} ({count}) was supplied as precomputed features. {layers}"
    architecture = record["published"] or record["architecture"]["name"]
    origins = {(seed.get("weights") or {}).get("origin") for seed in record["seeds"].values()}
    untrained = ", untrained" if origins == {"untrained"} else ""
    return (
        f"Model {name} was {count} of {architecture}{untrained}. "
        f"{_preprocessing(record['preprocess'])} {layers}"
    )


def steps_taken(pooled: pd.DataFrame, ranking: pd.DataFrame) -> dict[str, Any]:
    """Say which parts of the method these results really went through."""
    scored = pooled[pooled["r_xy"].notna()]
    bases = {name: traits(name) for name in scored["basis"]}
    known = ("brain_corrected", "corrected", "brain_asymptote", "asymptote", "readout_exponent")
    return {
        "bases": bases,
        "fitted": [basis for basis in bases.values() if basis.fits],
        "unfitted": [basis for basis in bases.values() if not basis.fits],
        "between_subjects": (scored["replicates"] == "subjects").any(),
        "group": (scored["subject"] == ALL_SUBJECTS).any(),
        "windows": list(ranking["window"].replace("", None).dropna().unique()),
        "joint": (scored["layer"] == JOINT).any(),
        **{name: scored[name].notna().any() for name in (*known, "new_subjects_low")},
        "layer_choice": (ranking["n_layers"] > 1).any(),
        "comparisons": max(ranking.query("primary and rank > 1")["n_comparisons"], default=0),
        "drift": (scored["drift"] > 0).any(),
    }
