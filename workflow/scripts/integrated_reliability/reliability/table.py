"""Put scores, counts, the control and verdicts into rows."""

import pandas as pd

from integrated_reliability.reliability.intervals import score_columns
from integrated_reliability.reliability.uncertainty import Estimates
from integrated_reliability.reliability.verdicts import judge


def reliability_rows(
    estimates: Estimates, facts: pd.DataFrame, margin: float, false_discovery_rate: float
) -> pd.DataFrame:
    """Tabulate one family of rows. `facts` has their counts and their control."""
    scores = pd.DataFrame(score_columns(estimates, facts["repeats"].to_numpy(float)))
    rows = pd.concat([scores, facts.reset_index(drop=True)], axis=1)
    verdicts = judge(estimates, rows, margin, false_discovery_rate)
    return pd.concat([rows.drop(columns="control_slope"), verdicts], axis=1)
