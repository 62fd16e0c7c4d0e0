"""Generate the demo's stimuli and trial order."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.demo.pictures import write_experiment
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_experiment(snakemake.output.design, snakemake.output.stimuli, **snakemake.params.settings)
