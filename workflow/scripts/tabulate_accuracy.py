"""Tabulate the accuracy of each trained seed."""

from typing import TYPE_CHECKING

import pandas as pd

from integrated_reliability.networks.training_record import read_training_record
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    labels = snakemake.params.settings
    table = pd.DataFrame(
        [read_training_record(path) for path in snakemake.input.checkpoints],
        columns=["accuracy", "classes", "training_images", "test_images"],
    )
    table.insert(0, "seed", labels["seeds"])
    table.insert(0, "population", labels["population"])
    write_table(snakemake.output.table, table.assign(synthetic=labels["synthetic"]))
