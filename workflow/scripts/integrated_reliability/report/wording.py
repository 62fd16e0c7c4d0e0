"""A row of the findings in plain words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from integrated_reliability.analysis.scored import ALL_SUBJECTS
from integrated_reliability.figures.bases import traits
from integrated_reliability.figures.names import (
    LEAST_EXTRAPOLATION,
    VERDICT_PHRASES,
    spoken,
    when,
)
from integrated_reliability.report.findings import STEPS
from integrated_reliability.stats.inference.verdicts import (
    MISMATCH,
    NETWORK_MISMATCH,
    RELIABILITY_LIMITED,
    UNDETERMINED,
    Reason,
)
from integrated_reliability.tables.groups import FEWEST_SUBJECTS
from integrated_reliability.tables.pooled import GAP_PARTS

Row = Mapping[str, Any]
SCORE_NAMES = {
    "r_xy": "raw score",
    "brain_corrected": "brain-corrected score",
    "corrected": "fully corrected score",
    "asymptote": "asymptote",
}
_MORE_TRIALS = "record more trials of each image, until there is a reliable signal"
_MORE_IMAGES = "record more images, which narrows the interval"
NEXT_STEPS = {
    Reason.BELOW_MARGIN: (
        "try another model, other layers or finer pooling. More data of this kind would not remove "
        "the shortfall"
    ),
    Reason.ABOVE_MARGIN: "for a harder test, show other kinds of images or raise verdicts.margin",
    Reason.NO_VALUES: "check the responses and the features, which are constant or missing",
    Reason.NO_REPEATS: (
        "read the raw scores and the ranking, which need no repeats. For a verdict, compare two or "
        "more subjects in the basis cka or rsa, or give each channel's reliability with "
        "columns: {reliability: ...}"
    ),
    Reason.NOT_A_TEST: "for a verdict, read the channel basis",
    Reason.NO_ASYMPTOTE: "run again with analysis.control: true",
    Reason.NO_MODEL_CEILING: "try other layers, since the seeds do not agree in this one",
    Reason.NO_BRAIN_CEILING: _MORE_TRIALS,
    Reason.FEW_STIMULI: "record more images that are independent of each other",
    Reason.NO_SIGNAL: _MORE_TRIALS,
    Reason.TRIAL_ORDER: (
        "set drift: remove if the order was random and responses do not overlap, or record again "
        "with the repeats scattered"
    ),
    Reason.UNLIKE_NOISE: "repeat a random sample of the images, so that their noise stands for all",
    Reason.EXTRAPOLATED: "pool the layer to fewer units, or record more images",
    Reason.HOLDS_MARGIN: _MORE_IMAGES,
    Reason.FEW_CHANNELS: "record more channels, or compare between subjects",
    Reason.MANY_TESTS: _MORE_IMAGES,
}


def number(value: float, digits: int = 2, sign: str = "") -> str:
    """Write a score, which may be undefined or unbounded."""
    if math.isnan(value):
        return "undefined"
    return f"{value:{sign}z.{digits}f}".replace("inf", "∞").replace("-", "\N{MINUS SIGN}")


def _digits(margin: float | None, *values: float) -> int:
    """Find how many decimals it takes for no value to look like the margin that it differs from."""
    enough = (d for d in (2, 3) if all(round(v, d) != margin or v == margin for v in values))
    return next(enough, 4)


def bounds(row: Row, name: str, margin: float | None = None) -> str:
    """Write a score's interval, so that it shows on which side of any `margin` its ends lie."""
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    digits = _digits(margin, low, high)
    return "" if math.isnan(low) else f"{number(low, digits)} to {number(high, digits)}"


def interval(row: Row, name: str, margin: float | None = None) -> str:
    """Write a score with its interval."""
    ends = "" if math.isnan(row[name]) else bounds(row, name, margin)
    value = number(row[name], _digits(margin, row[name]))
    return f"{value} ({ends})" if ends else value


def listed(names: Sequence[str], most: int = 4) -> str:
    """Join names as a sentence does, counting those beyond the first few."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def tested_score(row: Row) -> str | None:
    """Name the column that a verdict rests on, if any, in a row `with_one_asymptote`."""
    names = ["asymptote"] if traits(row["basis"]).fits else ["corrected", "brain_corrected"]
    return next((name for name in names if not math.isnan(row[name])), None)


def measured(row: Row) -> str:
    """Say how much of an asymptote is measured, if any of it is extrapolated."""
    floor = row["brain_asymptote_floor"]
    wide = row["brain_asymptote"] - floor >= LEAST_EXTRAPOLATION
    return when(wide, f"measured up to {number(floor)}, extrapolated beyond")


def verdict(row: Row) -> str:
    """Give the verdict, if the row can have one. A baseline is no network, and has no seeds."""
    if not traits(row["basis"]).tests_model or row["reason_code"] == Reason.NO_REPEATS:
        return ""
    return MISMATCH if row["verdict"] == NETWORK_MISMATCH and row["is_baseline"] else row["verdict"]


def phrase(row: Row) -> str:
    """Say in a few plain words what the verdict means, or why there is none."""
    if not verdict(row):
        unknown = row["reason_code"] == Reason.NO_REPEATS
        return "the brain's noise is unknown" if unknown else "decoding does not test the model"
    if verdict(row) in (MISMATCH, NETWORK_MISMATCH) and not traits(row["basis"]).fits:
        return "its geometry differs from the brain's"
    if verdict(row) != row["verdict"]:
        return "this baseline, with any noise of its own, falls short"
    return VERDICT_PHRASES[verdict(row)]


def settling(row: Row) -> str:
    """Say what would settle a wide layer."""
    count = row["images_to_settle"]
    if math.isinf(count):
        return "Fewer units may settle it. It is too near the margin to say how many images would."
    return f"About {count:,.0f} images, or fewer units, may settle it."


def reason(row: Row) -> str:
    """Say why a verdict is undetermined."""
    if row["reason_code"] == Reason.EXTRAPOLATED:
        return f"The layer is too wide for so few images. {settling(row)}"
    return when(verdict(row) == UNDETERMINED, f"Reason: {row['reason']}.")


def tested(row: Row, margin: float) -> str:
    """Give the score that the verdict rests on."""
    if (name := tested_score(row)) is None:
        return ""
    what = when(name == "asymptote", ", the score with unlimited images,")
    parts = [f"Its {SCORE_NAMES[name]}{what} is {interval(row, name, margin)}", measured(row)]
    return ": ".join(filter(None, parts)) + "."


def agreement(row: Row) -> str:
    """Count the subjects who have a group's verdict on their own, or any verdict if it has none."""
    total, short, limited = row["n_subjects"], row["n_mismatch"], row["n_reliability_limited"]
    if not total > 1 or math.isnan(short) or not verdict(row):
        return ""
    if row["verdict"] != UNDETERMINED:
        count = limited if row["verdict"] == RELIABILITY_LIMITED else short
        return f"{count:.0f} of {total:.0f} subjects"
    own = ((short, MISMATCH), (limited, RELIABILITY_LIMITED))
    return ", ".join(f"{spoken(name)} in {n:.0f} of {total:.0f} subjects" for n, name in own if n)


def new_subjects(row: Row, margin: float) -> str:
    """Say what a group's result means for subjects who were not recorded."""
    if row["subject"] != ALL_SUBJECTS or not tested_score(row):
        return ""
    if math.isnan(row["new_subjects_low"]):
        count = row["n_brains" if row["replicates"] == "subjects" else "n_subjects"]
        more = f" To generalise to others takes {FEWEST_SUBJECTS} or more."
        return f"This is about the subjects at hand.{when(count < FEWEST_SUBJECTS, more)}"
    further = spoken(verdict({**row, "verdict": row["new_subjects_verdict"]}))
    return (
        "This is about the subjects at hand. For the mean of all subjects like them, the interval "
        f"is {bounds(row, 'new_subjects', margin)}: {further}."
    )


def scores(row: Row) -> str:
    """Give the held-out scores that are known, and the control."""
    known = [name for name in list(SCORE_NAMES)[:3] if not math.isnan(row[name])]
    parts = [f"its {SCORE_NAMES[name]} is {interval(row, name)}" for name in known]
    control = f" For the last, a right model would score {number(row['control'])}."
    has_control = len(known) > 1 and not math.isnan(row["control"])
    return when(bool(known), f"With these images, {listed(parts)}.{when(has_control, control)}")


def gap(row: Row) -> str:
    """Say where the distance from r_xy to 1 goes."""
    known = [part for part in GAP_PARTS if not math.isnan(row[part])]
    if not known or math.isnan(row["r_xy"]):
        return ""
    shares = ", ".join(
        f"{spoken(part)} {interval(row, part) if part == 'mismatch' else number(row[part])}"
        for part in known
    )
    text = f"The gap of {number(1 - row['r_xy'])} to 1 goes to {shares}"
    if "mismatch" not in known:
        rest = 1 - row["r_xy"] - sum(row[part] for part in known)
        return f"{text}; the other {number(rest)} cannot be split."
    if "seed_variation" not in known:
        return f"{text}, which includes any seed variation."
    beaten = " A negative mismatch means that the model beat the control."
    return f"{text}.{when(round(row['mismatch'], 2) < 0, beaten)}"


def next_step(row: Row) -> str:
    """Say what could be done about the verdict. A single network is never told to get seeds."""
    seeds = (
        " Variation between training runs would explain all of it if their reliability were as low "
        f"as {number(row['r_xx_needed'])}."
    )
    step = NEXT_STEPS[row["reason_code"]]
    return f"Next step: {step}.{when(verdict(row) == NETWORK_MISMATCH, seeds)}"


def forecast(row: Row) -> str:
    """Say what doubling the images, trials or seeds would add, largest first."""
    steps = [s for s in STEPS if s != "seeds" or row["n_models"] > 1]
    gains = {step: row[f"gain_from_doubling_{step}"] for step in steps}
    known = sorted((s for s in steps if not math.isnan(gains[s])), key=lambda step: -gains[step])
    parts = [f"{number(gains[step], 3)} for {step}" for step in known]
    text = f"Doubling would raise the brain-corrected score by {listed(parts)}."
    return when(bool(known and verdict(row)), text)
