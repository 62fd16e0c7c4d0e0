"""reliability.tsv: a row for each dimension."""

from collections.abc import Iterable

import pandas as pd

from integrated_reliability.analysis.scored import COUNTS, Key, LayerScores
from integrated_reliability.common.analysis_settings import VerdictSettings
from integrated_reliability.tables.groups import without_subjects
from integrated_reliability.tables.verdicts import reliability_rows

_BOUNDED = ("r_xx", "r_yy", "r_xy", "brain_ceiling", "integrated_reliability")
SCORE_COLUMNS = [
    *(
        name + end
        for name in (*_BOUNDED, "brain_corrected", "corrected", "brain_asymptote", "asymptote")
        for end in ("", "_low", "_high")
    ),
    *("brain_asymptote_floor", "readout_exponent", "above_ceiling", "control", "control_error"),
    *(
        "verdict",
        "reason",
        "reason_code",
        "images_to_settle",
        "r_xx_needed",
        "features",
        "drift",
        "universality",
    ),
    *(f"{name}_averaged" for name in _BOUNDED[1:]),
    *COUNTS,
    "synthetic",
]


def joined(tables: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """Stack tables, which may be none, with these columns."""
    parts = [table[columns] for table in tables]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)


def dimension_table(scores: Iterable[LayerScores], settings: VerdictSettings) -> pd.DataFrame:
    """Tabulate scores. The dimensions of one layer and region are one family of tests."""
    tables = (
        reliability_rows(
            without_subjects(scored.estimates)
            if scored.pools.key.replicates == "subjects"
            else scored.estimates,
            scored.dimensions.assign(
                control=scored.control.score,
                control_error=scored.control.error,
                features=scored.pools.features,
                images=scored.pools.images,
            ),
            scored.control.method,
            settings,
            scored.powers,
        ).assign(**scored.pools.labels, synthetic=scored.pools.synthetic)
        for scored in scores
    )
    return joined(tables, [*Key._fields, "dimension", *SCORE_COLUMNS])
