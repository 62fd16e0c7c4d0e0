"""Say whether a model is wrong, or the data too noisy to tell."""

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from integrated_reliability.reliability.correlations import XX, XY, YY
from integrated_reliability.reliability.intervals import ceiling, gradient, score_columns
from integrated_reliability.reliability.uncertainty import Error, Estimates

MISMATCH, RELIABILITY_LIMITED, UNDETERMINED = "mismatch", "reliability_limited", "undetermined"
# Below this the control is mostly its own fitting noise, and no share of it means anything.
_LEAST_CONTROL = 0.25


def _distance(
    estimates: Estimates, level: np.ndarray, slope: np.ndarray
) -> tuple[np.ndarray, Error]:
    """Give r_xy less `level` times the ceiling, with its error; `level` has `slope` in r_yy.

    This has the sign of corrected - level, without dividing by an uncertain ceiling.
    """
    value, along = ceiling(estimates.values)
    direction = gradient(0, 1, -slope * value) - level[:, None] * along
    return estimates.values[:, XY] - level * value, estimates.error(direction)


def _chance_of_no_ceiling(estimates: Estimates) -> np.ndarray:
    """Give the larger of the p-values against r_xx = 0 and against r_yy = 0."""
    ones = np.ones(len(estimates.values))
    tests = {XX: gradient(ones, 0, 0), YY: gradient(0, 0, ones)}
    chances = [
        estimates.error(along).probability_below(-estimates.values[:, which])
        for which, along in tests.items()
    ]
    return np.max(chances, axis=0)


def _discoveries(chances: np.ndarray, allowed: np.ndarray, rate: float) -> np.ndarray:
    """Apply Benjamini and Hochberg's procedure.

    Rows that are not `allowed` stay in the family: the same data ruled them out.
    """
    return false_discovery_control(np.where(allowed & np.isfinite(chances), chances, 1)) <= rate


def judge(
    estimates: Estimates, rows: pd.DataFrame, margin: float, false_discovery_rate: float
) -> pd.DataFrame:
    """Give a `verdict` and its `reason` for one family of rows.

    With the ceiling c = sqrt(r_xx r_yy), both are one-sided tests:

        mismatch:             r_xy - margin x control x c < 0
        reliability_limited:  r_xy - margin x c > 0

    `rows` holds the scores, the counts and the control: its value, its standard deviation
    `control_error`, and its slope in r_yy, `control_slope`.
    """
    column = {name: rows[name].to_numpy(float) for name in rows.select_dtypes("number")}
    integrated, corrected = column["integrated_reliability"], column["corrected"]
    control = np.minimum(column["control"], 1)
    credible = column["integrated_reliability_low"] > 0
    # A verdict claims a ceiling too, so it is no surer than that.
    no_ceiling = _chance_of_no_ceiling(estimates)

    distance, error = _distance(estimates, margin * control, margin * column["control_slope"])
    error += Error(margin * integrated * column["control_error"], np.full(len(rows), np.inf))
    mismatch = _discoveries(
        np.maximum(error.probability_below(distance), no_ceiling),
        credible & (control >= _LEAST_CONTROL),
        false_discovery_rate,
    )
    distance, error = _distance(estimates, np.full(len(rows), margin), np.zeros(len(rows)))
    limited = _discoveries(
        np.maximum(error.probability_below(-distance), no_ceiling), credible, false_discovery_rate
    )

    reasons = {
        "no usable pair of model and brain values: constant or missing": np.isnan(column["r_xy"]),
        "r_xx is unknown: fewer than two model instances": np.isnan(column["r_xx"]),
        "r_yy is unknown: no stimulus has two brain instances": np.isnan(column["r_yy"]),
        "no ceiling: r_xx is not positive": column["r_xx"] <= 0,
        "no ceiling: r_yy is not positive": column["r_yy"] <= 0,
        "the ceiling cannot be told from zero": ~credible,
        f"credibly below {margin:g} of what a right model would score": mismatch,
        f"credibly above {margin:g} of the ceiling": limited,
        "no control to compare with": np.isnan(control),
        "a right model would score about as low: too few images or channels for the fit": (
            (control < _LEAST_CONTROL)
            | (control < margin) & (corrected < margin) & (corrected >= margin * control)
        ),
    }
    return pd.DataFrame(
        {
            "above_ceiling": corrected > 1,
            "verdict": np.select(
                [mismatch, limited], [MISMATCH, RELIABILITY_LIMITED], UNDETERMINED
            ),
            "reason": np.select(list(reasons.values()), list(reasons), "the interval is too wide"),
        },
        index=rows.index,
    )


def reliability_rows(
    estimates: Estimates, labels: pd.DataFrame, margin: float, false_discovery_rate: float
) -> pd.DataFrame:
    """Tabulate one family of rows. `labels` has their counts and their control."""
    scores = pd.DataFrame(score_columns(estimates, labels["repeats"].to_numpy(float)))
    rows = pd.concat([scores, labels.reset_index(drop=True)], axis=1)
    verdicts = judge(estimates, rows, margin, false_discovery_rate)
    return pd.concat([rows.drop(columns="control_slope"), verdicts], axis=1)
