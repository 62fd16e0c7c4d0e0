"""Say whether a model is wrong, or the data too noisy to tell."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from integrated_reliability.control import powers
from integrated_reliability.control.scores import DECODED, NOTHING_FITTED, READOUT
from integrated_reliability.pipeline.analysis_settings import VerdictSettings
from integrated_reliability.reliability.correlations import XX, XY, YY
from integrated_reliability.reliability.intervals import ceiling, gradient, score_columns
from integrated_reliability.reliability.shared_noise import DRIFT_COLUMNS
from integrated_reliability.reliability.uncertainty import Estimates
from integrated_reliability.tables.drift_doubt import DriftDoubt, removed_share

MISMATCH, NETWORK_MISMATCH = "mismatch", "network_mismatch"
RELIABILITY_LIMITED, UNDETERMINED = "reliability_limited", "undetermined"
_NO_TEST = {
    DECODED: (
        "model_pc measures how well the brain decodes a model PC, which does not test the model: "
        "read the channel rows"
    ),
}
_ASSUMPTION = ", assuming a readout exponent of at least analysis.least_readout_exponent"
_NO_ASYMPTOTE = "no asymptote was measured: run again with analysis.control: true"
_GEOMETRY = ": the geometries differ, though a readout of the features may still fit"
_FEW_CHANNELS = (
    "the shortfall may come from which channels were recorded: against so few, a model with the "
    "whole region's geometry would score only about {:.2f}"
)
_DRIFT = (
    "neighbouring trials of different images agree, and the verdict turns on whether that is drift "
    "or a likeness of those images: list the trials in the order shown, or scatter the repeats"
)
# From this `loudness`, the allowance for it is as large as the missed signal itself.
_LOUD = 0.5


class _Test(NamedTuple):
    """The score that a verdict rests on. All arrays are (rows,).

    Attributes:
        name: its column.
        chance_below: the p-value for a score below the margin.
        chance_above: that for a score above it.
    """

    name: np.ndarray
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    chance_below: np.ndarray
    chance_above: np.ndarray


def _corrected_chances(
    estimates: Estimates, single: np.ndarray, margin: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Test r_xy - margin x ceiling against 0, which does not divide by an uncertain ceiling.

    A single network's ceiling is the brain's alone. Either claim needs a ceiling, so neither is
    surer than that r_xx and r_yy are positive.
    """
    known = estimates.where_unknown(XX, single)
    value, along = ceiling(known.values)
    distance = known.values[:, XY] - margin * value
    error = known.error(gradient(0, np.ones(len(value)), 0) - margin[:, None] * along)
    axes = {which: np.tile(np.eye(3)[which], (len(value), 1)) for which in (XX, YY)}
    no_ceiling = np.max(
        [known.error(axis).probability_below(-known.values[:, at]) for at, axis in axes.items()], 0
    )
    return (
        np.maximum(error.probability_below(distance), no_ceiling),
        np.maximum(error.probability_below(-distance), no_ceiling),
    )


def _test(estimates: Estimates, rows: pd.DataFrame, method: str, margin: np.ndarray) -> _Test:
    single = np.isnan(estimates.values[:, XX])
    if method == NOTHING_FITTED:
        names = "brain_corrected", "corrected"
        chances = _corrected_chances(estimates, single, margin)
    else:
        single = rows["shared"].isna().to_numpy()
        names = "brain_asymptote", "asymptote"
        chances = powers.Share.of(rows, ~single).chances(margin)
    columns = (
        np.where(single, rows[names[0] + end], rows[names[1] + end])
        for end in ("", "_low", "_high")
    )
    value, low, high = columns
    return _Test(np.where(single, *names), value, low, high, *chances)


def _discoveries(chances: np.ndarray, allowed: np.ndarray, rate: float) -> np.ndarray:
    """Apply Benjamini and Hochberg's procedure, to rows whose interval agrees.

    Rows that are not `allowed` stay in the family: the same data ruled them out.
    """
    # SciPy has this, but importing scipy.stats would double the time of most table jobs.
    chances = np.where(allowed & np.isfinite(chances), chances, np.inf)
    ordered = np.sort(chances)
    passes = ordered * len(ordered) <= rate * np.arange(1, len(ordered) + 1)
    return chances <= ordered[passes].max(initial=-1)


def _reasons(
    rows: pd.DataFrame, test: _Test, method: str, verdict: np.ndarray, settings: VerdictSettings
) -> np.ndarray:
    """Give each row the first reason that applies. A verdict's names its score and its features."""
    margin, score = f"{settings.margin:g}", test.name.astype(object)
    r_xx, r_xy, r_yy, signal, attainable = (
        rows[name].to_numpy(float) for name in ("r_xx", "r_xy", "r_yy", "signal", "channel_ceiling")
    )
    extrapolated, noise_doubt, between_groups = (
        rows[name].to_numpy(float) for name in ("extrapolated", "noise_doubt", "between_groups")
    )
    loudness, absent = (rows[name].to_numpy(float) for name in ("loudness", "absent"))
    seems_right = (test.low <= settings.margin) & (test.value > settings.margin)
    tested = method in (READOUT, NOTHING_FITTED)
    about = score + " of these features (" + rows["features"].to_numpy(object) + ") is credibly "
    wide = np.where(extrapolated > 0, _ASSUMPTION, "")
    falls_short = about + f"below {margin}" + np.where(np.isnan(attainable), "", _GEOMETRY) + wide
    holds_margin = (test.low <= settings.margin) & (test.high >= settings.margin)
    reasons = [
        (verdict == MISMATCH, falls_short),
        (verdict == NETWORK_MISMATCH, falls_short + "; other seeds are unknown"),
        (verdict == RELIABILITY_LIMITED, about + f"above {margin}"),
        (np.isnan(r_xy), "no usable pair of model and brain values: constant or missing"),
        (np.isnan(r_yy) & np.isnan(signal), "r_yy is unknown: no stimulus has two brain instances"),
        (not tested, _NO_TEST.get(method, _NO_ASYMPTOTE)),
        ((method == NOTHING_FITTED) & (r_xx <= 0), "no ceiling: r_xx is not positive"),
        (np.isnan(test.value) & (r_yy <= 0), "no ceiling: r_yy is not positive"),
        (
            (method == READOUT) & np.isnan(signal),
            "too few images to measure an asymptote: in all, in independent groups, or, for PCs, "
            "among those that all channels have",
        ),
        (~np.isfinite(test.high - test.low), "the signal cannot be told from zero"),
        (
            holds_margin & (noise_doubt > 0),
            "images shown once vary unlike the repeated ones, so their noise is uncertain",
        ),
        (
            seems_right & (between_groups > 0),
            "too few groups to tell a fit from what the images of a group share",
        ),
        (
            seems_right & (absent > 1 - settings.margin),
            "channels lack many of the images, and the features may tell which",
        ),
        (
            seems_right & (loudness > _LOUD),
            "the same images drive the features and the brain most, which can pass for a fit",
        ),
        (holds_margin, "the interval of " + score + f" includes {margin}"),
        (
            (test.high < settings.margin) & (test.high >= settings.margin * attainable),
            rows["channel_ceiling"].map(_FEW_CHANNELS.format, na_action="ignore"),
        ),
    ]
    conditions = [np.broadcast_to(condition, len(rows)) for condition, _ in reasons]
    texts = [np.asarray(text, object) for _, text in reasons]
    return np.select(conditions, texts, "not credible among this many tests: read the pooled row")


def reliability_rows(
    estimates: Estimates, labels: pd.DataFrame, method: str, settings: VerdictSettings
) -> pd.DataFrame:
    """Tabulate one family of rows, with a `verdict` and its `reason`.

    The verdict rests on the score without fitting error: the asymptote, or the corrected score
    where nothing was fitted. A single network has only the brain's correction.

        mismatch, network_mismatch:  that score is credibly below the margin
        reliability_limited:         it is credibly above

    Args:
        estimates: the rows' correlations.
        labels: their counts, `features`, control and any `powers.COLUMNS`.
        method: that of their control.
        settings: the margin and the false discovery rate.
    """
    optional = (*powers.COLUMNS, *DRIFT_COLUMNS, "channel_ceiling")
    absent = [name for name in optional if name not in labels]
    labels = labels.reset_index(drop=True).reindex(columns=[*labels, *absent])
    scores = score_columns(estimates, labels["repeats"].to_numpy(float))
    for name, part in powers.PARTS.items():
        scores |= powers.Share.of(labels, part == "shared").columns(name)
    rows = pd.concat([pd.DataFrame(scores), labels], axis=1)

    margin, rate = np.full(len(rows), settings.margin), settings.false_discovery_rate
    test = plain = _test(estimates, rows, method, margin)
    doubt = DriftDoubt.of(rows)
    if doubt.exists:
        rows = rows.assign(**doubt.widened(rows))
        test = _test(estimates, rows, method, margin * doubt.least)._replace(
            chance_above=_test(estimates, rows, method, margin * doubt.most).chance_above
        )
    would_decide = (plain.high < margin) | (plain.low > margin)
    rests_on_drift = would_decide & (test.low <= margin) & (test.high >= margin)
    # A sample of channels has a geometry of its own, which no model of the region can match.
    attainable = rows["channel_ceiling"].fillna(1).to_numpy(float)
    below = _discoveries(test.chance_below, test.high < margin * attainable, rate)
    above = _discoveries(test.chance_above, test.low > settings.margin, rate)
    single = np.char.startswith(test.name, "brain_")
    verdict = np.select(
        [below & single, below, above],
        [NETWORK_MISMATCH, MISMATCH, RELIABILITY_LIMITED],
        UNDETERMINED,
    )
    reasons = _reasons(rows, test, method, verdict, settings)
    return rows.drop(columns=[*DRIFT_COLUMNS, "channel_ceiling"]).assign(
        drift=removed_share(rows),
        above_ceiling=rows["corrected"] > 1,
        verdict=verdict,
        reason=np.where(rests_on_drift, _DRIFT, reasons),
        r_xx_needed=np.where(single, np.clip(test.value, 0, 1) ** 2, np.nan),
    )
