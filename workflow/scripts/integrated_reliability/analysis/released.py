"""Scores of format version 2, whose asymptotes were stored as variances and allowances."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import hadamard

from integrated_reliability.stats.asymptote.powers import SIGNAL, Bracket, PooledPowers, Powers
from integrated_reliability.stats.reliability.correlations import Influence
from integrated_reliability.stats.reliability.uncertainty import NORMAL_QUANTILE, Error, Estimates

# Made-up stimuli, whose influences give back a pool's stored covariance.
_PLACEHOLDERS = 64


def powers_of_version_2(rows: pd.DataFrame) -> Powers:
    """Read the powers of dimensions or pools. They have no floor."""
    if "signal" not in rows:
        return Powers.unknown(len(rows))
    values = rows[["shared", "held", "signal"]].to_numpy(float)
    variances = rows[["shared_variance", "held_variance", "signal_variance"]].to_numpy(float)
    across = np.nan_to_num(rows[["shared_covariance", "held_covariance"]].to_numpy(float))
    # The two parts' covariance was not stored, and no score needs it.
    along = np.c_[across, variances[:, SIGNAL]] / np.sqrt(variances[:, [SIGNAL]])
    covariance = along[:, :, None] * along[:, None]
    covariance[:, *np.diag_indices(3)] = np.nan_to_num(variances)
    found = np.maximum(values[:, :SIGNAL], 0)
    missed = np.maximum(values[:, [SIGNAL]] - values[:, :SIGNAL], np.sqrt(variances[:, :SIGNAL]))
    between, loud, absent = rows[["between_groups", "loudness", "absent"]].to_numpy().T[..., None]
    bracket = replace(
        Bracket.unknown(len(rows)),
        below=np.minimum(between + missed * loud / (1 - loud) + absent * found, found),
        above=np.outer(rows["room"], [1, 0]),
        exponent=rows["readout_exponent"].to_numpy(float),
    )
    return Powers(Estimates.of(values, covariance, np.inf), bracket)


def pooled_powers_of_version_2(rows: pd.DataFrame) -> list[PooledPowers | None]:
    """Give each pool influences with its stored errors. All pools' errors count as correlated."""
    powers, count = powers_of_version_2(rows), _PLACEHOLDERS
    waves = hadamard(count, float)[[1, 2, 4]]
    student = Error(np.ones(1), np.full(1, count - 1)).half_width
    waves *= np.sqrt(count - 2) / count * NORMAL_QUANTILE / student
    found: list[PooledPowers | None] = [None] * len(rows)
    for row in np.flatnonzero(np.isfinite(powers.signal)).tolist():
        sizes, axes = np.linalg.eigh(powers.estimates.stimuli[row])
        stimuli = axes * np.sqrt(np.maximum(sizes, 0)) @ axes.T @ waves
        none = np.empty((1, 3, 0, count))
        influence = Influence(powers.estimates.values[[row]], stimuli[None], none, none)
        found[row] = PooledPowers(
            influence, list(map(str, range(count))), powers.bracket.rows([row])
        )
    return found
