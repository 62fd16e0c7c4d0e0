"""Widen intervals by what the order of the trials may have added to r_yy."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from integrated_reliability.reliability.intervals import Columns

# The power of sqrt(r_yy) that each score is proportional to.
_POWERS = {
    **{"r_yy": 2, "brain_ceiling": 1, "integrated_reliability": 1},
    **dict.fromkeys(("corrected", "brain_corrected", "asymptote", "brain_asymptote"), -1),
}


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, to between -1 and 1: a noisy whole can be smaller than its part."""
    return part / np.fmax(whole, np.abs(part) + 1e-30)


def removed_drift(rows: pd.DataFrame) -> np.ndarray:
    """Give the amount of r_yy that was removed as drift; 0 for scores that do not say."""
    return np.nan_to_num(rows.reindex(columns=["drift_removed"]).to_numpy(float)[:, 0])


def removed_share(rows: pd.DataFrame) -> np.ndarray:
    """Give the share of the measured r_yy that was removed as drift."""
    return _share(rows["drift_removed"].to_numpy(float), rows["r_yy_measured"].to_numpy(float))


@dataclass(frozen=True)
class DriftDoubt:
    """The `least` and the `most` that the true sqrt(r_yy) may be, as (rows,) factors on ours."""

    least: np.ndarray
    most: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        """Read `shared_noise.DRIFT_COLUMNS`, which are NaN in scores of format version 1."""
        measured, removed, disputed, possible = (
            np.fmax(rows[name].to_numpy(float), 0)
            for name in ("r_yy_measured", "drift_removed", "drift_disputed", "drift_possible")
        )
        restored = np.minimum(disputed, removed) / np.maximum(measured - removed, 1e-6)
        return cls(np.sqrt(1 - _share(possible, measured)), np.sqrt(1 + restored))

    @property
    def exists(self) -> bool:
        """Whether any row is in doubt."""
        return bool((self.least < self.most).any())

    @np.errstate(divide="ignore", invalid="ignore")
    def widened(self, rows: pd.DataFrame) -> Columns:
        """Give bounds that hold under either reading."""
        bounds = {}
        for name, power in _POWERS.items():
            for end, extreme in (("low", np.fmin), ("high", np.fmax)):
                bound = rows[f"{name}_{end}"].to_numpy(float)
                bound = extreme(bound * self.least**power, bound * self.most**power)
                bounds[f"{name}_{end}"] = np.minimum(bound, 1) if power > 0 else bound
        return bounds
