"""Multiply and decompose each layer of a population, on one subject's images."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.population import Population, write_decompositions
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, params = snakemake.input, snakemake.params
    split = Subject.stored(files.responses, files.first, **params.split, with_values=False).split
    sets = [*map(split.training, range(split.count)), split.sample]
    write_decompositions(
        snakemake.output.decompositions,
        Population.stored(files.activations, **params.population).on(split.names),
        sets if params.fitted else [],
    )
