"""The rows of a table: scores, their intervals, and a verdict with its reason."""

import numpy as np
import pandas as pd

from integrated_reliability.common.analysis_settings import VerdictSettings
from integrated_reliability.control.scores import NOTHING_FITTED
from integrated_reliability.reliability.intervals import Columns, score_columns, with_bounds
from integrated_reliability.reliability.shared_noise import DRIFT_COLUMNS
from integrated_reliability.reliability.uncertainty import Estimates
from integrated_reliability.stats.asymptote.leave_out import NARROW_SHARE
from integrated_reliability.stats.asymptote.powers import HELD, SHARED, Interval, Powers
from integrated_reliability.stats.inference.verdicts import (
    MISMATCH as MISMATCH,
)
from integrated_reliability.stats.inference.verdicts import (
    NETWORK_MISMATCH as NETWORK_MISMATCH,
)
from integrated_reliability.stats.inference.verdicts import (
    RELIABILITY_LIMITED as RELIABILITY_LIMITED,
)
from integrated_reliability.stats.inference.verdicts import (
    UNDETERMINED as UNDETERMINED,
)
from integrated_reliability.stats.inference.verdicts import Case, Reason, judge
from integrated_reliability.tables.drift_doubt import DriftDoubt, removed_drift, removed_share
from integrated_reliability.tables.reasons import worded

# The part of the signal that each asymptote counts.
ASYMPTOTES = {"brain_asymptote": HELD, "asymptote": SHARED}


def asymptote_columns(powers: Powers) -> Columns:
    """Name both asymptotes with their bounds, and the floor."""
    columns = {"brain_asymptote_floor": powers.floor, "readout_exponent": powers.bracket.exponent}
    for name, part in ASYMPTOTES.items():
        columns |= with_bounds(name, *powers.asymptote(part))
    return columns


def _two_digits(values: np.ndarray) -> np.ndarray:
    step = 10 ** np.floor(np.log10(np.where(np.isfinite(values), values, 1)) - 1)
    return np.round(values / step) * step


def reliability_rows(
    estimates: Estimates,
    labels: pd.DataFrame,
    method: str,
    settings: VerdictSettings,
    powers: Powers | None = None,
) -> pd.DataFrame:
    """Tabulate one family of rows, with a `verdict` and its `reason`.

    Args:
        estimates: the rows' correlations.
        labels: their counts, `features` and control, and the subject's number of `images`.
        method: that of their control.
        settings: the margin and the false discovery rate.
        powers: those behind their asymptotes, if they have any.
    """
    notes = [*DRIFT_COLUMNS, "channel_ceiling", "images"]
    absent = [name for name in notes if name not in labels]
    labels = labels.reset_index(drop=True).reindex(columns=[*labels, *absent])
    powers = powers or Powers.unknown(len(labels))
    scores = score_columns(estimates, labels["repeats"].to_numpy(float), removed_drift(labels))
    scores |= asymptote_columns(powers)
    rows = pd.concat([pd.DataFrame(scores), labels.drop(columns=scores, errors="ignore")], axis=1)

    single, doubt = np.isnan(scores["r_xx"]), DriftDoubt.of(rows)
    ends = (f"corrected{end}" for end in ("", "_low", "_high"))
    corrected = Interval(
        *(np.where(single, scores[f"brain_{name}"], scores[name]) for name in ends)
    )
    attainable = rows["channel_ceiling"].fillna(1).to_numpy(float)
    case = Case(method, estimates, powers, corrected, doubt.least, doubt.most, attainable)
    judged = judge(case, settings.margin, settings.false_discovery_rate)
    if doubt.exists:
        rows = rows.assign(**doubt.widened(rows))
        rows = rows.assign(
            **{f"{name}_high": rows[f"{name}_high"].clip(0, 1) for name in ASYMPTOTES}
        )

    tested = "corrected" if method == NOTHING_FITTED else "asymptote"
    images = _two_digits(judged.more_stimuli * rows["images"].to_numpy(float))
    is_wide = judged.reason == Reason.EXTRAPOLATED
    details = rows[["features"]].assign(
        code=judged.reason,
        score=np.where(single, f"brain_{tested}", tested),
        single=single,
        attainable=rows["channel_ceiling"],
        images=images,
        units=_two_digits(np.where(is_wide, NARROW_SHARE * powers.bracket.stimuli, np.nan)),
    )
    return rows.drop(columns=notes).assign(
        drift=removed_share(rows),
        above_ceiling=rows["corrected"] > 1,
        verdict=judged.verdict,
        reason=worded(details, settings.margin, is_pooled="ranks" in rows),
        reason_code=judged.reason,
        images_to_settle=images,
        r_xx_needed=np.where(single, np.clip(judged.score, 0, 1) ** 2, np.nan),
    )
