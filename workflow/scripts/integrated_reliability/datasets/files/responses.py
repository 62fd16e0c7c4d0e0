"""A lab's recordings of one subject, in the stored format."""

from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.datasets.normalise import zscore_sessions
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.responses import Responses, write_responses


def import_responses(settings: dict[str, Any], output: FilePath) -> None:
    """Read a trials x channels .npy file and its trial table, and store them."""
    values = np.load(settings["responses"]).astype(np.float32)
    table = pd.read_csv(settings["trials"], dtype=str, keep_default_na=False)
    if "session" in table and settings["zscore"] == "session":
        zscore_sessions(values, table["session"].to_numpy())
    responses = Responses(
        values=values,
        images=list(table["image"]),
        channels=[str(channel) for channel in range(values.shape[1])],
        regions={"all": np.arange(values.shape[1])},
        groups=list(table["group"]) if "group" in table else None,
        metadata={"synthetic": settings["synthetic"]},
    )
    write_responses(output, responses)
