"""What a checkpoint that was trained here says about its training."""

import json
from typing import Any

from safetensors import safe_open

from integrated_reliability.errors import InputError
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1


def read_training_record(checkpoint: FilePath) -> dict[str, Any]:
    """Read the settings, the counts and the accuracy."""
    with safe_open(checkpoint, "numpy") as file:
        record = dict(json.loads(file.metadata()["training"]))
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{checkpoint} was written by a newer release. Upgrade integrated-reliability."
        )
    return record
