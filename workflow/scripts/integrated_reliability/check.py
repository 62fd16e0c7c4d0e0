"""Read a config and its inputs before any long job, and collect all that is wrong."""

from importlib import import_module
from itertools import combinations

from integrated_reliability.alignment.copied_subjects import copied_subjects
from integrated_reliability.alignment.pictures import dataset_twins, remembered
from integrated_reliability.analysis.registry import BASES
from integrated_reliability.errors import listing
from integrated_reliability.networks import plan as networks
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.inspection import Inspection
from integrated_reliability.pipeline.kinds import plan_of
from integrated_reliability.storage.image_names import match_names

# Well above NSD, with 10,000 images and up to 330,000 vertices; see docs/performance.md.
MOST_DECOMPOSED = 30_000
# Trials x channels, about a second of reading.
_QUICK_VALUES = 20_000_000


def _inspect(package: str, entry: Settings, config: Settings) -> Inspection:
    failed = Inspection()
    with failed.collecting():
        module = import_module(f"integrated_reliability.{package}.inspection")
        found: Inspection = module.inspect(entry, config)
        return found
    return failed


def _size_problems(dataset: Settings, config: Settings) -> list[str]:
    plan = plan_of(dataset)
    sizes = {subject: plan.size(dataset, subject) for subject in plan.subjects(dataset)}
    decomposed = any(BASES[basis].needs_components for basis in config["bases"])
    return [
        f"Subject {subject!r} of {dataset['name']!r} has {size.images:,} images and "
        f"{size.channels:,} channels. PCs need one of the two to be at most {MOST_DECOMPOSED:,}. "
        "Choose a region, or set `bases: [channel]`."
        for subject, size in sizes.items()
        if min(size.images, size.channels) > MOST_DECOMPOSED and decomposed
    ]


def _copied_subjects(dataset: Settings) -> list[str]:
    """Compare a lab's subjects, once for each state of their files. Large ones only if alike."""
    from integrated_reliability.datasets.files import plan
    from integrated_reliability.datasets.files.responses import load_responses

    sizes = {subject: plan.size(dataset, subject) for subject in plan.subjects(dataset)}
    pairs = [
        (one, other)
        for one, other in combinations(sizes, 2)
        if max(sizes[name].trials * sizes[name].channels for name in (one, other)) <= _QUICK_VALUES
        or sizes[one].channels == sizes[other].channels
    ]
    settings = {name: plan.job_settings(dataset, name) for pair in pairs for name in pair}

    def compare() -> list[str]:
        return list(copied_subjects((name, load_responses(own)) for name, own in settings.items()))

    return remembered(settings, compare) if settings else []


def _describe_twins(twins: list[list[str]]) -> list[str]:
    if not twins:
        return []
    return [
        f"  Pictures with several names, which will share a fold: {len(twins):,}, "
        f"such as {listing(twins[0])}."
    ]


def check(config: Settings) -> Inspection:
    """Inspect every dataset and population of a resolved config, and how they fit together."""
    whole = Inspection()
    shown: dict[tuple[str, ...], None] = {}
    for dataset in config["datasets"]:
        found = _inspect(f"datasets.{dataset['kind']}", dataset, config)
        whole.add(f"Dataset {dataset['name']!r}", found)
        shown |= dict.fromkeys(tuple(dict.fromkeys(images)) for images in found.images.values())
        if not found.problems:
            with whole.collecting():
                whole.problems += _size_problems(dataset, config)
                whole.findings += _describe_twins(dataset_twins(dataset, config))
                if dataset["kind"] == "files":
                    whole.problems += _copied_subjects(dataset)
    for population in config["populations"]:
        found = _inspect("networks", population, config)
        whole.add(f"Population {population['name']!r}", found)
        # Seeds mostly list the same images, and one message for them all is enough.
        files = {tuple(images): file for file, images in reversed(found.images.items())}
        for available, file in files.items():
            for wanted in shown:
                with whole.collecting():
                    match_names(wanted, available, file)
        if (
            not found.problems
            and len(networks.seeds(population)) == 2
            and "model_pc" in config["bases"]
        ):
            whole.findings.append(
                "  With two seeds, r_xx is unknown in model_pc, where one is the reference."
            )
    return whole
