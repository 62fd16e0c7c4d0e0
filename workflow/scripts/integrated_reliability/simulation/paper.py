"""The simulations of the paper's Figure 1, measured by the estimator that real data meets."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.common.inspection import refuse
from integrated_reliability.common.schemas import schema, schema_problems, with_defaults
from integrated_reliability.simulation.instances import simulate_instances, simulate_signals
from integrated_reliability.tables.estimate import estimate

_MEASURED = ["r_xx", "r_yy", "r_xy", "integrated_reliability", "corrected"]


def _measure(
    panel: str,
    condition: str,
    similarity: np.ndarray | float,
    reliability: np.ndarray,
    settings: Mapping[str, Any],
) -> pd.DataFrame:
    """Simulate one condition. r_xx and r_yy are uniform between the two rows of `reliability`."""
    # A stream for each condition, so that adding one moves no other's points.
    rng = np.random.default_rng([settings["seed"], zlib.crc32(f"{panel} {condition}".encode())])
    count = settings["dimensions"]
    rho = np.broadcast_to(similarity, count)
    r_xx, r_yy = rng.uniform(reliability.min(axis=0), reliability.max(axis=0), (2, count))
    model, brain = simulate_signals(rho, settings["stimuli"], rng)
    measured = estimate(
        simulate_instances(model, r_xx, settings["models"], settings["model_exponent"], rng),
        simulate_instances(brain, r_yy, settings["brains"], settings["brain_exponent"], rng),
    )
    truth = pd.DataFrame(
        {"panel": panel, "condition": condition, "dimension": np.arange(1, count + 1).astype(str)}
        | {"true_similarity": rho, "true_r_xx": r_xx, "true_r_yy": r_yy}
    )
    return truth.join(measured[_MEASURED]).assign(synthetic=True)


def simulate_figure1(**options: Any) -> pd.DataFrame:
    """Simulate panels b, c and d, with the keys of a config's `simulation`.

    Returns:
        A row for each panel, condition and PC: the planted values, and the estimated ones.
    """
    refuse(schema_problems(options, "simulation", "simulation"))
    settings = with_defaults(options, schema("simulation"))
    ranks = np.arange(1, settings["dimensions"] + 1)
    conditions: list[tuple[str, str, np.ndarray | float, np.ndarray]] = [
        ("b", f"similarity {rho:g}", rho, np.array(settings["reliability_range"]))
        for rho in settings["similarities"]
    ]
    conditions += [
        ("c", f"reliability {min(ends):g} to {max(ends):g}", 1.0, np.array(ends))
        for ends in settings["reliability_ranges"]
    ]
    similarity, reliability = (
        np.exp(-ranks / settings[key]) for key in ("similarity_decay", "reliability_decay")
    )
    conditions.append(("d", "both fall with rank", similarity, reliability[None]))
    return pd.concat([_measure(*one, settings) for one in conditions], ignore_index=True)
