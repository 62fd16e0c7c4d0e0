import functools

from integrated_reliability.networks import costs as network_costs
from integrated_reliability.networks import job_settings as network_jobs
from integrated_reliability.networks import plan as network_plan


def populations_with(key, present=True):
    """A wildcard constraint for the populations that have this key, or that lack it."""
    return one_of(name for name, entry in POPULATIONS.items() if (key in entry) == present)


def source_as_input(source):
    if source is None:
        return []
    return source.path if source.made else ancient(source.path)


def stimulus_source(wildcards):
    dataset = DATASETS[wildcards.dataset]
    return network_jobs.Source(
        *plan_of(dataset).image_source(dataset, wildcards.stimulus_set, DOWNLOADS)
    )


def training_source(wildcards):
    return network_jobs.training_source(POPULATIONS[wildcards.population], DOWNLOADS)


def weights_source(wildcards):
    return network_jobs.weights_source(POPULATIONS[wildcards.population], wildcards.seed, DOWNLOADS)


@functools.cache
def images_in_set(dataset_name, stimulus_set):
    dataset = DATASETS[dataset_name]
    return network_costs.images_in_set(dataset, stimulus_set, DOWNLOADS)


def resizing_cost(wildcards):
    return network_costs.resizing(images_in_set(wildcards.dataset, wildcards.stimulus_set))


def training_images_cost(wildcards):
    return network_costs.training_images(training_source(wildcards))


def training_cost(wildcards):
    return network_costs.training(POPULATIONS[wildcards.population], training_source(wildcards))


def extraction_cost(wildcards):
    return network_costs.extraction(
        POPULATIONS[wildcards.population],
        images_in_set(wildcards.dataset, wildcards.stimulus_set),
        weights_source(wildcards),
    )


def feature_import_cost(wildcards):
    return network_costs.feature_import(POPULATIONS[wildcards.population], wildcards.seed)
