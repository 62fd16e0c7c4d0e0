"""Name the statistics' fields as columns, and read them back."""

from dataclasses import fields

import numpy as np
import pandas as pd

from integrated_reliability.stats.asymptote.powers import HELD, SHARED, Powers
from integrated_reliability.stats.reliability.intervals import Scores
from integrated_reliability.stats.reliability.shared_noise import OrderEffects
from integrated_reliability.stats.rows import Interval

Columns = dict[str, np.ndarray]
# The part of the signal that each asymptote counts.
ASYMPTOTES = {"brain_asymptote": HELD, "asymptote": SHARED}
ORDER_COLUMNS = [field.name for field in fields(OrderEffects)]


def with_bounds(name: str, value: np.ndarray, low: np.ndarray, high: np.ndarray) -> Columns:
    """Name a value's three columns. An undefined value has no bounds."""
    undefined = np.isnan(value)
    return {
        name: value,
        f"{name}_low": np.where(undefined, np.nan, low),
        f"{name}_high": np.where(undefined, np.nan, high),
    }


def score_columns(scores: Scores) -> Columns:
    """Name every score and bound."""
    columns: Columns = {}
    for name, score in vars(scores).items():
        columns |= with_bounds(name, *score) if isinstance(score, Interval) else {name: score}
    return columns


def asymptote_columns(powers: Powers, order: OrderEffects | None = None) -> Columns:
    """Name both asymptotes with their bounds, and the floor."""
    columns = {"brain_asymptote_floor": powers.floor, "readout_exponent": powers.bracket.exponent}
    for name, part in ASYMPTOTES.items():
        found = powers.asymptote(part)
        columns |= with_bounds(name, *np.minimum(order.widen(found) if order else found, 1))
    return columns


def order_effects(rows: pd.DataFrame) -> OrderEffects:
    """Read what the order of the trials did. Scores of format version 1 do not say."""
    unknown = np.full(len(rows), np.nan)
    return OrderEffects(*(np.asarray(rows.get(name, unknown), float) for name in ORDER_COLUMNS))
