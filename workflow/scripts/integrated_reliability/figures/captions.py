"""Phrases that several captions share."""

import pandas as pd

CONTROL = (
    "The control is what a right model would have scored with the same images, channels and noise "
    "(it errs low, and for channels and brain PCs it is a lower bound)."
)
NO_CONTROL = "There is no control, so what a right model would have scored is unknown."


def counted(count: int, noun: str) -> str:
    """Write a number with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def about_control(values: pd.Series) -> str:
    """Say what the control is, or that there is none."""
    return CONTROL if values.notna().any() else NO_CONTROL


def caption(numbers: pd.DataFrame, *sentences: str) -> str:
    """Join the sentences that are not empty, after a warning if the numbers are synthetic."""
    warning = "Synthetic data." * bool(numbers["synthetic"].any())
    return " ".join(filter(None, [warning, *sentences]))
