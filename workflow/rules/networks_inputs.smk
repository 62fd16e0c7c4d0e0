import functools

from integrated_reliability.networks.sources import network, pretrained, trained, zoo
from integrated_reliability.networks.sources.base import ImportedSource, count_files


def populations_of(kind):
    """A wildcard constraint for the populations whose source is of this class."""
    return one_of(name for name, source in POPULATIONS.items() if isinstance(source, kind))


def file_of(job):
    """An input function for a job's file. A user's file counts by its hash, not by its date."""

    def path(wildcards):
        file = job(wildcards).file
        if file is None:
            return []
        return file.path if file.made else ancient(file.path)

    return path


def zoo_download(wildcards):
    return next(
        source.download_arguments
        for source in POPULATIONS.values()
        if isinstance(source, zoo.Zoo) and source.download_name == wildcards.source
    )


@functools.cache
def images_in_set(name, stimulus_set):
    """Count a user's images, or take the largest number that a subject who saw this set saw."""
    dataset = DATASETS[name]
    return count_files(dataset.image_source(stimulus_set)) or max(
        dataset.size(subject).images
        for subject in dataset.subjects
        if stimulus_set in dataset.stimulus_sets(subject)
    )


def training_images_job(wildcards):
    return POPULATIONS[wildcards.population].training_images_job()


def training_job(wildcards):
    return POPULATIONS[wildcards.population].training_job(wildcards.seed)


def resizing_job(wildcards):
    return POPULATIONS[wildcards.population].resizing_job(
        DATASETS[wildcards.dataset].image_source(wildcards.stimulus_set),
        images_in_set(wildcards.dataset, wildcards.stimulus_set),
    )


def extraction_job(wildcards):
    return POPULATIONS[wildcards.population].extraction_job(
        wildcards.seed, images_in_set(wildcards.dataset, wildcards.stimulus_set)
    )


def features_job(wildcards):
    return POPULATIONS[wildcards.population].import_job(wildcards.seed)
