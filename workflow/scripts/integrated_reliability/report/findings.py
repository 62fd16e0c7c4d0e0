"""findings.tsv: the best layer of each region, population and basis, from the other tables."""

import pandas as pd

from integrated_reliability.figures.selection import CASE, VIEW, by_layer, groups
from integrated_reliability.tables.pooled import GAP_PARTS
from integrated_reliability.tables.verdicts import MISMATCH, RELIABILITY_LIMITED, UNDETERMINED

VERDICTS = (MISMATCH, RELIABILITY_LIMITED, UNDETERMINED)
STEPS = ("trials", "seeds", "unclear")
_KEY = ["subject", *CASE, "layer", *VIEW]
_BOUNDED = ("r_xx", "r_yy", "r_xy", "brain_corrected", "corrected")
_FROM_POOLED = [
    *(*_KEY, "verdict", "reason", "n_dimensions"),
    *(name + end for name in _BOUNDED for end in ("", "_low", "_high")),
    "control",
]


def _best(layers: pd.DataFrame) -> pd.DataFrame:
    """Take the layer with the highest raw score: the corrected one would favour the unstable."""
    counts = {f"layers_{name}": (layers["verdict"] == name).sum() for name in VERDICTS}
    ranked = layers.sort_values("r_xy", ascending=False, kind="stable")
    return ranked.head(1)[_FROM_POOLED].assign(**counts)


def _next_steps(plan: pd.DataFrame, finding: pd.DataFrame) -> dict[str, float]:
    """Count the subjects for whom each step is the better one, and average the gains."""
    now = plan[plan["is_current"].astype(bool)].merge(finding[[*CASE, "layer", *VIEW]])
    gains = ("gain_from_doubling_trials", "gain_from_doubling_seeds")
    return {f"next_step_{step}": (now["next_step"] == step).sum() for step in STEPS} | {
        gain: now[gain].astype(float).mean() for gain in gains
    }


def findings_table(pooled: pd.DataFrame, gap: pd.DataFrame, plan: pd.DataFrame) -> pd.DataFrame:
    """Give each best layer's scores, verdict, gap and next step, over all ranks and subjects."""
    best = [_best(layers) for layers in groups(by_layer(pooled), CASE + VIEW)]
    findings = pd.concat([row.assign(**_next_steps(plan, row)) for row in best], ignore_index=True)
    parts = by_layer(gap)[[*_KEY, *GAP_PARTS, "mismatch_low", "mismatch_high", "synthetic"]]
    return findings.merge(parts, on=_KEY, how="left", validate="one_to_one")
