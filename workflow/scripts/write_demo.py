"""Write the demo's files in NSD's layout. The name of a rule's last output picks the step."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from integrated_reliability.datasets.demo.brain import write_anatomy, write_betas
from integrated_reliability.datasets.demo.pictures import write_experiment, write_training_images
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

STEPS: dict[str, Callable[..., None]] = {
    "images": write_training_images,
    "stimuli": write_experiment,
    "ncsnr": write_anatomy,
    "betas": write_betas,
}

with logged(snakemake.log[0]):
    files = dict([*snakemake.input.items(), *snakemake.output.items()])
    STEPS[list(files)[-1]](files, **snakemake.params.settings)
