"""The table of each trained seed's accuracy."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from integrated_reliability.networks.training_record import read_training_record
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.tables import write_table

_COLUMNS = ["accuracy", "classes", "training_images", "test_images"]


def tabulate_accuracy(
    checkpoints: Sequence[FilePath], output: FilePath, settings: Mapping[str, Any]
) -> None:
    """Write a row for each of `settings["seeds"]`, whose checkpoints come in the same order."""
    table = pd.DataFrame([read_training_record(path) for path in checkpoints], columns=_COLUMNS)
    table.insert(0, "seed", settings["seeds"])
    table.insert(0, "population", settings["population"])
    write_table(output, table.assign(synthetic=settings["synthetic"]))
