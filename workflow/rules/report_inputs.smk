from integrated_reliability.networks import plan as networks
from integrated_reliability.networks.population import origin

PROVENANCE = "results/{dataset}/provenance.json"
FINDINGS = "results/{dataset}/findings"
TEMPLATES = str(layout.LIBRARY / "report" / "templates")


def result_tables():
    return {name: table(name) for name in layout.TABLES}


def provenance_settings(wildcards):
    """The resolved keys that shape a dataset's tables."""
    keys = ("populations", "bases", "device", "analysis", "verdicts", "planner")
    return {"dataset": DATASETS[wildcards.dataset]} | {key: SETTINGS[key] for key in keys}


def stored_stages(wildcards):
    """The stored files of each stage behind a dataset's tables."""
    name, dataset = wildcards.dataset, DATASETS[wildcards.dataset]
    subjects = subjects_of(name)
    sets = list(
        dict.fromkeys(
            each
            for subject in subjects
            for each in plan_of(dataset).stimulus_sets(dataset, subject)
        )
    )
    seeds = [(entry, seed) for entry in POPULATIONS.values() for seed in networks.seeds(entry)]
    run = [key for key, entry in POPULATIONS.items() if origin(entry) != "features"]
    decomposed = subjects if SETTINGS["bases"] != ["channel"] else []
    return {
        "responses": expand(layout.RESPONSES, dataset=name, subject=subjects),
        "resized": expand(networks.RESIZED, dataset=name, population=run, stimulus_set=sets),
        "checkpoints": [
            networks.CHECKPOINT.format(population=entry["name"], seed=seed)
            for entry, seed in seeds
            if origin(entry) == "train"
        ],
        "activations": [
            path
            for entry, seed in seeds
            for path in networks.activation_files(name, entry, seed, sets)
        ],
        "components": expand(COMPONENTS, dataset=name, subject=decomposed),
        "scores": analyses(layout.SCORES)(wildcards),
        "tables": expand(layout.TABLE, dataset=name, table=layout.TABLES),
    }


def all_provenance(wildcards):
    return expand(PROVENANCE, dataset=DATASETS)


def all_report_files(wildcards):
    return [*all_provenance(wildcards), *expand(f"{FINDINGS}.html", dataset=DATASETS)]
