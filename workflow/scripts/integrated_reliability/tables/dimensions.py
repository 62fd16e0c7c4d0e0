"""reliability.tsv: a row for each dimension."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import COUNTS, Key, LayerScores, by_layer
from integrated_reliability.common.analysis_settings import VerdictSettings
from integrated_reliability.stats.asymptote.powers import Powers
from integrated_reliability.stats.reliability.uncertainty import Estimates
from integrated_reliability.tables.groups import without_subjects
from integrated_reliability.tables.stacking import joined, labelled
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


def _layer_rows(sites: Sequence[LayerScores], settings: VerdictSettings) -> pd.DataFrame:
    first = sites[0]
    estimates = Estimates.concatenate([one.estimates for one in sites])
    labels = labelled([one.dimensions for one in sites], [one.pools for one in sites])
    return reliability_rows(
        without_subjects(estimates) if first.pools.key.replicates == "subjects" else estimates,
        labels.assign(
            control=np.concatenate([one.control.score for one in sites]),
            control_error=np.concatenate([one.control.error for one in sites]),
            family=labels["region"],
        ),
        first.control.method,
        settings,
        Powers.concatenate([one.powers for one in sites]),
    )


def dimension_table(scores: Iterable[LayerScores], settings: VerdictSettings) -> pd.DataFrame:
    """Tabulate scores. One layer and region's dimensions, in all bins, are one family of tests."""
    tables = (_layer_rows(sites, settings) for sites in by_layer(scores))
    return joined(tables, [*Key._fields, "dimension", *SCORE_COLUMNS])
