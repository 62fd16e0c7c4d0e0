"""A row of the findings in plain words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from integrated_reliability.analysis.scored import ALL_SUBJECTS
from integrated_reliability.figures.selection import DECODING, GEOMETRY
from integrated_reliability.report.findings import STEPS, VERDICTS
from integrated_reliability.stats.inference.verdicts import (
    MISMATCH,
    NETWORK_MISMATCH,
    RELIABILITY_LIMITED,
    UNDETERMINED,
)
from integrated_reliability.tables.pooled import GAP_PARTS

Row = Mapping[str, Any]
SCORE_NAMES = {
    "r_xy": "raw score",
    "brain_corrected": "brain-corrected score",
    "corrected": "fully corrected score",
    "brain_asymptote": "brain asymptote",
    "asymptote": "asymptote",
}
_HEADLINES = {
    MISMATCH: "These features lack signal that the brain reliably has.",
    NETWORK_MISMATCH: "This network's features lack signal that the brain reliably has.",
    RELIABILITY_LIMITED: (
        "The data cannot tell these features from a right model's. That is no proof that they are "
        "right."
    ),
    UNDETERMINED: "The data do not settle whether these features are right or wrong.",
}
# By the words that mark a reason in `tables.verdicts`.
_REMEDIES = {
    "no usable pair": "check the responses and the features, which are constant or missing",
    "drift": "list the trials in the order shown, or record again with the repeats scattered",
    "r_yy is unknown": "show some images twice, which measures the brain's noise",
    "analysis.control": "run again with analysis.control: true",
    "r_xx is not positive": "try other layers, since the seeds do not agree in this one",
    "r_yy is not positive": "record more trials of each image, until there is a reliable signal",
    "told from zero": "record more trials of each image, until there is a reliable signal",
    "too few images": "record more images that are independent of each other",
    "channels lack": "analyse the channels that saw the same images as a subject of their own",
    "the same images drive": "use images of more even contrast",
    "too few groups": "record more groups of images",
    "shown once": "repeat a random sample of the images, so that their noise stands for all",
    "which channels were recorded": "record more channels, or compare between subjects",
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


def spoken(name: str) -> str:
    """Turn a verdict or a column's name into words."""
    return name.replace("_", " ")


def listed(names: Sequence[str], most: int = 4) -> str:
    """Join names as a sentence does, counting those beyond the first few."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def tested_score(row: Row) -> str | None:
    """Name the column that a row's verdict rests on, if it has one."""
    names = ["asymptote", "brain_asymptote"]
    if row["basis"] in GEOMETRY:
        names = ["corrected", "brain_corrected"]
    return next((name for name in names if not math.isnan(row[name])), None)


def tested_heading(basis: str) -> str:
    """Say in a few words what the tested score of a basis is."""
    return "Without noise" if basis in GEOMETRY else "With unlimited images"


def falls_short(row: Row) -> bool:
    """Whether the verdict is either kind of mismatch."""
    return row["verdict"] in (MISMATCH, NETWORK_MISMATCH)


def verdict(row: Row) -> str:
    """Name the verdict."""
    return "no verdict" if row["basis"] == DECODING else spoken(row["verdict"])


def headline(row: Row) -> str:
    """Say what the verdict means."""
    if row["basis"] == DECODING:
        return "This is how well the brain's responses predict the model's PCs, which is no test."
    if row["basis"] in GEOMETRY and falls_short(row):
        return "The geometry of these features differs from the brain's."
    return _HEADLINES[row["verdict"]]


def short_reason(row: Row) -> str:
    """Give the table's reason, without the advice that is meant for a single dimension."""
    why = row["reason"].removesuffix(": read the pooled row")
    why = why.replace("not credible among", "that is not credible among")
    return "" if row["basis"] == DECODING else why


def reason(row: Row, margin: float) -> str:
    """Give the score that the verdict rests on, and the reason, to follow the features' name."""
    name = tested_score(row)
    why = short_reason(row).replace(f" of these features ({row['features']})", "")
    score = f"The {SCORE_NAMES[name]} is {interval(row, name, margin)}. " if name else ""
    return f"{score}Reason: {why}." if why else score


def agreement(row: Row) -> str:
    """Count the subjects who have a group's verdict on their own, or any verdict if it has none."""
    total, short, limited = row["n_subjects"], row["n_mismatch"], row["n_reliability_limited"]
    if not total > 1 or row["basis"] == DECODING:
        return ""
    if row["verdict"] != UNDETERMINED:
        return f"{short if falls_short(row) else limited:.0f} of {total:.0f} subjects"
    own = ((short, "mismatch"), (limited, "reliability limited"))
    return ", ".join(f"{name} in {n:.0f} of {total:.0f} subjects" for n, name in own if n)


def new_subjects(row: Row, margin: float, fewest: int) -> str:
    """Say what a group's result means for subjects who were not recorded."""
    if row["subject"] != ALL_SUBJECTS or not tested_score(row):
        return ""
    if math.isnan(row["new_subjects_low"]):
        count = row["n_brains" if row["replicates"] == "subjects" else "n_subjects"]
        more = f" To generalise to others takes {fewest} or more." if count < fewest else ""
        return f"This is about the subjects at hand.{more}"
    return (
        "This is about the subjects at hand. For the mean of all subjects like them, the interval "
        f"is {bounds(row, 'new_subjects', margin)}: {spoken(row['new_subjects_verdict'])}."
    )


def scores(row: Row) -> str:
    """Give the held-out scores that are known, and the control."""
    known = [
        f"{interval(row, name)} {words}"
        for name, words in (
            ("r_xy", "raw"),
            ("brain_corrected", "corrected for brain noise"),
            ("corrected", "corrected for seed variation too"),
        )
        if not math.isnan(row[name])
    ]
    if not known:
        return "Similarity is undefined."
    control = ""
    if len(known) > 1 and not math.isnan(row["control"]):
        control = f" In place of that {known[-1].split()[0]}, a right model would score "
        control += f"{number(row['control'])}."
    return f"Similarity is {listed(known)}.{control}"


def gap(row: Row) -> str:
    """Say where the distance from r_xy to 1 goes."""
    known = [part for part in GAP_PARTS if not math.isnan(row[part])]
    if not known or math.isnan(row["r_xy"]):
        return "The gap to 1 cannot be split."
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
    return f"{text}.{beaten if round(row['mismatch'], 2) < 0 else ''}"


def _remedy(row: Row) -> str:
    """Say what would give a verdict where there is none."""
    found = (remedy for cause, remedy in _REMEDIES.items() if cause in row["reason"])
    return next(found, "record more images, which narrows the interval")


def next_step(row: Row) -> str:
    """Say what could be done about the verdict. A single network is never told to get seeds."""
    if row["basis"] == DECODING:
        return "Next step: for a verdict, read the channel basis."
    if row["verdict"] == UNDETERMINED:
        return f"Next step: {_remedy(row)}."
    if row["verdict"] == RELIABILITY_LIMITED:
        return "Next step: for a harder test, show other kinds of images or raise verdicts.margin."
    is_pooled = "grid of" in row["features"] or "whole image" in row["features"]
    text = (
        f"Next step: try another model or other layers{', or finer pooling' if is_pooled else ''}. "
        "More data of this kind would not remove the shortfall."
    )
    if row["verdict"] == NETWORK_MISMATCH:
        text += (
            " Variation between training runs would explain all of it if their reliability were "
            f"as low as {number(row['r_xx_needed'])}."
        )
    return text


def forecast(row: Row) -> str:
    """Say what doubling the images, trials or seeds would add, largest first."""
    steps = [step for step in STEPS if step != "seeds" or row["n_models"] > 1]
    gains = {step: row[f"gain_from_doubling_{step}"] for step in steps}
    known = sorted((s for s in steps if not math.isnan(gains[s])), key=lambda step: -gains[step])
    if not known or row["basis"] == DECODING:
        return ""
    parts = [f"{number(gains[step], 3)} for {step}" for step in known]
    return f"Doubling would raise the brain-corrected score by {listed(parts)}."


def layer_verdicts(row: Row) -> str:
    """Count the verdicts of all layers."""
    counts = {name: row[f"layers_{name}"] for name in VERDICTS if row["basis"] != DECODING}
    return ", ".join(f"{count} {spoken(name)}" for name, count in counts.items() if count)
