import functools

from integrated_reliability.alignment.pictures import dataset_twins
from integrated_reliability.analysis.registry import BASES, list_analyses
from integrated_reliability.networks import plan as networks
from integrated_reliability.pipeline import costs
from integrated_reliability.pipeline.config import resolve_options

ANALYSIS = SETTINGS["analysis"]
DEFAULT_ANALYSIS = resolve_options({})["analysis"]
COMPONENTS = "results/{dataset}/scores/{subject}/components.h5"
SUMMARY = "results/{dataset}/scores/{subject}/{population}/{basis}.summary.h5"


def in_basis(pattern, basis):
    return pattern.replace("{basis}", basis)


def first_subject(wildcards):
    return subjects_of(wildcards.dataset)[0]


def own_subject(wildcards):
    return wildcards.get("subject") or first_subject(wildcards)


def folds_of(dataset):
    return 1 if plan_of(DATASETS[dataset]).HAS_TEST_SET else ANALYSIS["folds"]


def fold_setting_responses(wildcards):
    """The responses that set the folds. With a fixed test set, a subject's own will do."""
    shares_folds = folds_of(wildcards.dataset) > 1
    subject = first_subject(wildcards) if shares_folds else wildcards.subject
    return layout.RESPONSES.format(dataset=wildcards.dataset, subject=subject)


def first_responses(wildcards):
    """The responses on whose training images all subjects' model PCs are fitted."""
    return layout.RESPONSES.format(dataset=wildcards.dataset, subject=first_subject(wildcards))


def activations_on(wildcards, subjects):
    """All seeds' activations on these subjects' images."""
    dataset, population = DATASETS[wildcards.dataset], POPULATIONS[wildcards.population]
    sets = {name: None for one in subjects for name in plan_of(dataset).stimulus_sets(dataset, one)}
    return [
        path
        for seed in networks.seeds(population)
        for path in networks.activation_files(dataset["name"], population, seed, list(sets))
    ]


def own_activations(wildcards):
    return activations_on(wildcards, [own_subject(wildcards)])


def own_and_first_activations(wildcards):
    return activations_on(wildcards, [own_subject(wildcards), first_subject(wildcards)])


@functools.cache
def twins_of(dataset):
    return dataset_twins(DATASETS[dataset], SETTINGS)


def split_settings(wildcards):
    folds = folds_of(wildcards.dataset)
    seed = ANALYSIS["seed"] if folds > 1 else 0
    twins = twins_of(wildcards.dataset)
    return {"name": own_subject(wildcards), "folds": folds, "split_seed": seed, "twins": twins}


def population_settings(wildcards):
    population = POPULATIONS[wildcards.population]
    return {
        "name": wildcards.population,
        "seeds": networks.seeds(population),
        "synthetic": population["synthetic"],
    }


def analysis_settings(basis):
    """The `analysis` keys, with defaults for those that must not rerun this basis.

    A job takes its folds from `split_settings`.
    """
    return ANALYSIS | {key: DEFAULT_ANALYSIS[key] for key in ("folds", *BASES[basis].ignores)}


def workload(dataset, subject, population=None):
    entry = POPULATIONS.get(population)
    if subject == layout.BETWEEN_SUBJECTS:
        subject = subjects_of(dataset)[0]
    return costs.Workload(
        recording=plan_of(DATASETS[dataset]).size(DATASETS[dataset], subject),
        folds=folds_of(dataset),
        seeds=len(networks.seeds(entry)) if entry else 0,
        layers=networks.layer_count(entry) if entry else 0,
        targets=ANALYSIS["components"] * ANALYSIS["reference_seeds"],
    )


def cost(estimate, part):
    """A function of wildcards for one part of a job's cost."""

    def of(wildcards):
        subjects = subjects_of(wildcards.dataset)
        if estimate is costs.summarise:
            works = [workload(wildcards.dataset, s, p) for s in subjects for p in POPULATIONS]
            return getattr(estimate(works), part)
        work = workload(wildcards.dataset, own_subject(wildcards), wildcards.get("population"))
        extra = [len(subjects)] if estimate is costs.score_between_subjects else []
        return getattr(estimate(work, *extra), part)

    return of


def analyses(pattern):
    """An input function for one file for each subject, population and basis of a dataset."""

    def files(wildcards):
        cases = list_analyses(subjects_of(wildcards.dataset), SETTINGS["bases"])
        return [
            pattern.format(
                dataset=wildcards.dataset,
                subject=subject or layout.BETWEEN_SUBJECTS,
                population=population,
                basis=basis,
            )
            for population in POPULATIONS
            for subject, basis in cases
        ]

    return files


def all_summaries(wildcards):
    return expand(SUMMARY, subject=subjects_of(wildcards.dataset), **wildcards)


def table(name):
    return layout.TABLE.replace("{table}", name)
