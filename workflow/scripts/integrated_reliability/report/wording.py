"""A row of the findings in plain words."""

import math
from collections.abc import Mapping
from typing import Any

from integrated_reliability.report.findings import STEPS, VERDICTS
from integrated_reliability.tables.pooled import GAP_PARTS

Row = Mapping[str, Any]
_HEADLINES = {
    "mismatch": "The model differs from the brain by more than noise and fitting explain.",
    "reliability_limited": (
        "The data cannot tell this model from a right one. That is no proof that it is right."
    ),
    "undetermined": "The data do not settle whether this model is right or wrong.",
}
_STEPS = {
    "trials": "more trials",
    "seeds": "more seeds",
    "unclear": "no clear choice between more trials and more seeds",
}


def number(value: float, digits: int = 2) -> str:
    """Write a score, which may be undefined or unbounded."""
    if math.isnan(value):
        return "undefined"
    return f"{value:z.{digits}f}".replace("inf", "∞").replace("-", "\N{MINUS SIGN}")


def interval(row: Row, name: str) -> str:
    """Write a score with its interval."""
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    return number(value) + ("" if math.isnan(value) else f" ({number(low)} to {number(high)})")


def spoken(name: str) -> str:
    """Turn a verdict or a column's name into words."""
    return name.replace("_", " ")


def headline(row: Row) -> str:
    """Say what the verdict means."""
    return _HEADLINES[row["verdict"]]


def scores(row: Row) -> str:
    """Give the three scores together, and the control."""
    control = (
        "There is no control to say what a right model would score."
        if math.isnan(row["control"])
        else f"A right model would get a fully corrected score of {number(row['control'])}"
        + ("." if row["basis"] == "model_pc" else " or more.")
    )
    return (
        f"Similarity is {interval(row, 'r_xy')} raw, {interval(row, 'brain_corrected')} corrected "
        f"for brain noise, and {interval(row, 'corrected')} corrected for seed variation too. "
        + control
    )


def gap(row: Row) -> str:
    """Say where the distance from r_xy to 1 goes."""
    known = [part for part in GAP_PARTS if not math.isnan(row[part])]
    if not known or math.isnan(row["r_xy"]):
        return "The gap to 1 cannot be split."
    shares = ", ".join(
        f"{spoken(part)} {interval(row, part) if part == 'mismatch' else number(row[part])}"
        for part in known
    )
    rest = 1 - row["r_xy"] - sum(row[part] for part in known)
    unsplit = f"; the other {number(rest)} cannot be split" if len(known) < len(GAP_PARTS) else ""
    beaten = (
        " A negative mismatch means that the model beat the control."
        if round(row["mismatch"], 2) < 0
        else ""
    )
    return f"The gap of {number(1 - row['r_xy'])} to 1 goes to {shares}{unsplit}.{beaten}"


def next_step(row: Row) -> str:
    """Say whether more trials or more seeds would raise the ceiling more."""
    if math.isnan(row["r_xx"]) and not math.isnan(row["r_xy"]):
        return "Next step: more seeds, without which the model's reliability is unknown."
    counts = {step: row[f"next_step_{step}"] for step in STEPS if row[f"next_step_{step}"]}
    by_trials, by_seeds = (row[f"gain_from_doubling_{step}"] for step in ("trials", "seeds"))
    if not counts or math.isnan(by_trials):
        return "There is no forecast for more trials or seeds."
    total = sum(counts.values())
    choice = "; ".join(
        _STEPS[step] + (f" for {count} of {total} subjects" if count < total else "")
        for step, count in counts.items()
    )
    return (
        f"Next step: {choice}. Doubling the trials would raise the ceiling of the averages by "
        f"{number(by_trials, 3)}, and doubling the seeds by {number(by_seeds, 3)}."
        + (" Neither would remove the mismatch." if row["verdict"] == "mismatch" else "")
    )


def layer_verdicts(row: Row) -> str:
    """Count the verdicts of all layers."""
    counts = {name: row[f"layers_{name}"] for name in VERDICTS}
    return ", ".join(f"{count} {spoken(name)}" for name, count in counts.items() if count)
