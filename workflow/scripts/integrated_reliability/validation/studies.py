"""The studies by name."""

import pandas as pd

from integrated_reliability.common.progress import progress
from integrated_reliability.validation import (
    added,
    arrays,
    fitted,
    geometry,
    groups,
    pools,
    ranking,
)

STUDIES = {
    "coverage": arrays.interval_coverage,
    "pooled_coverage": pools.pooled_coverage,
    "bias": arrays.correction_bias,
    "fold_coverage": fitted.fold_coverage,
    "false_mismatches": fitted.false_mismatches,
    "found_mismatches": fitted.found_mismatches,
    "ranking_winners": ranking.ranking_winners,
    "group_verdicts": groups.group_verdicts,
    "geometry_coverage": geometry.geometry_coverage,
    "added_shares": added.added_shares,
}


def run_study(name: str) -> pd.DataFrame:
    """Run one study, with a row for each measurement."""
    rows = progress(STUDIES[name](), name)
    return pd.DataFrame(
        {"study": name, **row._asdict(), "met": row.met, "synthetic": True} for row in rows
    )
