import functools

from integrated_reliability.alignment.pictures import dataset_twins
from integrated_reliability.networks import plan as networks
from integrated_reliability.pipeline import costs

ANALYSIS = SETTINGS["analysis"]
COMPONENTS = "results/{dataset}/scores/{subject}/components.h5"
DECODINGS = "results/{dataset}/scores/{subject}/{population}/decodings.h5"


def scores_in(basis, subject="{subject}"):
    return layout.SCORES.replace("{basis}", basis).replace("{subject}", subject)


def first_subject(wildcards):
    return subjects_of(wildcards.dataset)[0]


def own_subject(wildcards):
    return wildcards.get("subject") or first_subject(wildcards)


def folds_of(dataset):
    return 1 if plan_of(DATASETS[dataset]).HAS_TEST_SET else ANALYSIS["folds"]


def first_responses(wildcards):
    """The responses that set the folds. With a fixed test set, a subject's own will do."""
    shares_folds = folds_of(wildcards.dataset) > 1
    subject = first_subject(wildcards) if shares_folds else wildcards.subject
    return layout.RESPONSES.format(dataset=wildcards.dataset, subject=subject)


def anchor_responses(wildcards):
    """The responses on whose training images all subjects' model PCs are fitted."""
    return layout.RESPONSES.format(dataset=wildcards.dataset, subject=first_subject(wildcards))


def activations_for(*choosers):
    """An input function for all seeds' activations on the chosen subjects' images."""

    def files(wildcards):
        dataset, population = DATASETS[wildcards.dataset], POPULATIONS[wildcards.population]
        sets = {
            name: None
            for choose in choosers
            for name in plan_of(dataset).stimulus_sets(dataset, choose(wildcards))
        }
        return [
            path
            for seed in networks.seeds(population)
            for path in networks.activation_files(dataset["name"], population, seed, list(sets))
        ]

    return files


@functools.cache
def twins_of(dataset):
    return dataset_twins(DATASETS[dataset], SETTINGS)


def split_settings(wildcards):
    folds = folds_of(wildcards.dataset)
    seed = ANALYSIS["seed"] if folds > 1 else 0
    split = {"folds": folds, "seed": seed, "twins": twins_of(wildcards.dataset)}
    return {"split": {"name": own_subject(wildcards), **split}}


def score_settings(*keys):
    """A params function with these keys of `analysis`."""
    return lambda wildcards: split_settings(wildcards) | {
        "population": wildcards.population,
        "seeds": networks.seeds(POPULATIONS[wildcards.population]),
        "synthetic": POPULATIONS[wildcards.population]["synthetic"],
        "options": {key: ANALYSIS[key] for key in keys},
    }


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
        subjects = subjects_of(wildcards.dataset)
        cases = [(subject, basis) for subject in subjects for basis in SETTINGS["bases"]]
        if len(subjects) > 1 and "model_pc" in SETTINGS["bases"]:
            cases.append((layout.BETWEEN_SUBJECTS, "model_pc"))
        return [
            pattern.format(
                dataset=wildcards.dataset, subject=subject, population=population, basis=basis
            )
            for population in POPULATIONS
            for subject, basis in cases
        ]

    return files


def all_decodings(wildcards):
    return expand(DECODINGS, subject=subjects_of(wildcards.dataset), **wildcards)


def table(name):
    return layout.TABLE.replace("{table}", name)
