"""Store one population's held-out predictions of one subject's channels."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.population import Population
from integrated_reliability.analysis.predictions import predict
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.predictions import write_predictions

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, params = snakemake.input, snakemake.params
    subject = Subject.stored(files.responses, files.first, **params.split)
    population = Population.stored(files.activations, **params.population)
    write_predictions(snakemake.output.predictions, *predict(subject, population))
