"""The rows of a table: scores, their intervals, and a verdict with its reason."""

import numpy as np
import pandas as pd

from integrated_reliability.common.analysis_settings import VerdictSettings
from integrated_reliability.stats.asymptote.leave_out import NARROW_SHARE
from integrated_reliability.stats.asymptote.powers import Powers
from integrated_reliability.stats.inference.verdicts import NOTHING_FITTED, Case, Reason, judge
from integrated_reliability.stats.reliability.intervals import Scores
from integrated_reliability.stats.reliability.uncertainty import Estimates
from integrated_reliability.tables.columns import (
    ORDER_COLUMNS,
    asymptote_columns,
    order_effects,
    score_columns,
)
from integrated_reliability.tables.reasons import worded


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
    """Tabulate rows, with a `verdict` and its `reason`.

    Args:
        estimates: the rows' correlations.
        labels: their counts, `features` and control, and the subject's number of `images`.
            Each run of one `family` is a family of tests; without that column, all rows are.
        method: that of their control.
        settings: the margin and the false discovery rate.
        powers: those behind their asymptotes, if they have any.
    """
    notes = [*ORDER_COLUMNS, "channel_ceiling", "images", "family"]
    absent = [name for name in notes if name not in labels]
    labels = labels.reset_index(drop=True).reindex(columns=[*labels, *absent])
    powers, order = powers or Powers.unknown(len(labels)), order_effects(labels)
    scores = Scores.of(estimates, labels["repeats"].to_numpy(float), order.removed)
    attainable = labels["channel_ceiling"].fillna(1).to_numpy(float)
    families = np.flatnonzero(np.diff(labels["family"].factorize()[0])) + 1
    case = Case(method, estimates, powers, scores, order, attainable, families.tolist())
    judged, single = judge(case, settings.margin, settings.false_discovery_rate), case.single
    columns = score_columns(scores.spanning(order)) | asymptote_columns(powers, order)
    rows = pd.concat([pd.DataFrame(columns), labels.drop(columns=columns, errors="ignore")], axis=1)

    images = _two_digits(judged.more_stimuli * rows["images"].to_numpy(float))
    is_wide = judged.reason == Reason.EXTRAPOLATED
    details = rows[["features"]].assign(
        code=judged.reason,
        score="the corrected score" if method == NOTHING_FITTED else "the asymptote",
        single=single,
        attainable=rows["channel_ceiling"],
        images=images,
        units=_two_digits(np.where(is_wide, NARROW_SHARE * powers.bracket.stimuli, np.nan)),
    )
    return rows.drop(columns=notes).assign(
        drift=order.removed_share,
        above_ceiling=rows["corrected"] > 1,
        verdict=judged.verdict,
        reason=worded(details, settings.margin, is_pooled="ranks" in rows),
        reason_code=judged.reason,
        images_to_settle=images,
        r_xx_needed=np.where(single, np.clip(judged.score, 0, 1) ** 2, np.nan),
    )
