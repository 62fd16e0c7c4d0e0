"""Compare networks with brains under a ceiling that counts the noise of both."""

import gc
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from integrated_reliability.common import layout as _layout
from integrated_reliability.version import __version__ as __version__

if TYPE_CHECKING:
    from integrated_reliability.errors import InputError
    from integrated_reliability.networks.baselines import baseline_features
    from integrated_reliability.notebook import analyse, analyse_all
    from integrated_reliability.stats.fit.estimator import RidgeGCV
    from integrated_reliability.tables.estimate import estimate

__all__ = ["InputError", "RidgeGCV", "analyse", "analyse_all", "baseline_features", "estimate"]

# Searching for garbage takes a fifth of the time of a job's imports, and finds next to none. So it
# waits for `pipeline.jobs.logged` in the workflow's own scripts.
_program = getattr(sys.modules.get("__main__"), "__file__", "")
if _program and Path(_program).parent == _layout.WORKFLOW_ROOT / "workflow" / "scripts":
    gc.disable()

# Imported on first use, so that each job loads only the libraries that it needs.
_HOMES = {
    "InputError": "errors",
    "RidgeGCV": "stats.fit.estimator",
    "analyse": "notebook",
    "analyse_all": "notebook",
    "baseline_features": "networks.baselines",
    "estimate": "tables.estimate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
