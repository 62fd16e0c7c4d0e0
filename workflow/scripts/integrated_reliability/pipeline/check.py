"""Read a study's inputs before any long job, and collect all that is wrong."""

import os

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.datasets.files.dataset import FilesDataset
from integrated_reliability.networks.sources.other_subjects import OtherSubjects, dataset_problems
from integrated_reliability.pipeline.plan import DatasetPlan, Plan
from integrated_reliability.stats.design.window import summary_times
from integrated_reliability.storage.image_names import match_stimuli

# Well above NSD, with 10,000 images and up to 330,000 vertices; see docs/performance.md.
MAX_DECOMPOSED = 30_000


def _times(plan: DatasetPlan) -> list[float]:
    """Give the times of the bins, which all subjects share; none without a time axis."""
    dataset = plan.dataset
    return (dataset.times(plan.first) if isinstance(dataset, FilesDataset) else None) or []


def _size_problems(plan: DatasetPlan) -> list[str]:
    # PCs are found in each bin of time apart.
    bins = len(_times(plan)) or 1
    return [
        f"Subject {subject!r} of {plan.name!r} has {size.images:,} images and "
        f"{size.channels // bins:,} channels. PCs need one of the two to be at most "
        f"{MAX_DECOMPOSED:,}. Choose a region, or set `bases: [channel]`."
        for subject, size in plan.sizes.items()
        if min(size.images, size.channels // bins) > MAX_DECOMPOSED and plan.is_decomposed
    ]


def _images_to_store(plan: DatasetPlan, population: str, found: Inspection) -> dict[str, int]:
    """Count the images in each of a population's activation files that does not exist yet."""
    source = plan.study.populations[population]
    counts: dict[str, int] = {}
    for name in plan.stimulus_sets(plan.subjects):
        given = min(map(len, found.images.values()), default=0)
        count = plan.image_count(name) if source.needs_images else given
        counts |= dict.fromkeys(source.activation_files(plan.name, [name]), count)
    return {path: count for path, count in counts.items() if not os.path.exists(path)}


def check(plan: Plan) -> Inspection:
    """Inspect every dataset and population, and how they fit together."""
    from integrated_reliability.storage.activations import check_space

    study, whole = plan.study, Inspection()
    shown: dict[tuple[str, ...], None] = {}
    image_counts = {}
    for name, part in plan.datasets.items():
        found = Inspection()
        with found.collecting():
            found = part.dataset.inspect(study.needs)
        whole.add(f"Dataset {name!r}", found)
        shown |= dict.fromkeys(tuple(dict.fromkeys(images)) for images in found.images.values())
        if not found.problems:
            with whole.collecting():
                image_counts[name] = max(size.images for size in part.sizes.values())
                whole.problems += _size_problems(part)
                whole.findings += part.twins.findings()
                if len(times := _times(part)) > 1:
                    summary_times(times, study.options.verdicts.summary_window)
    to_store: dict[str, int] = {}
    for name, population in study.populations.items():
        found = population.inspect(image_counts)
        for part in plan.datasets.values() if isinstance(population, OtherSubjects) else ():
            found.problems += dataset_problems(part.subjects)
        whole.add(f"Population {name!r}", found)
        for dataset in image_counts if found.units else ():
            with whole.collecting():
                counts = _images_to_store(plan[dataset], name, found)
                to_store |= {path: count * found.units for path, count in counts.items()}
        # Seeds mostly list the same images, and one message for them all is enough.
        files = {tuple(images): file for file, images in reversed(found.images.items())}
        for available, file in files.items():
            for wanted in shown:
                with whole.collecting():
                    match_stimuli(wanted, available, file)
        if not found.problems and len(population.seeds) == 2 and "model_pc" in study.options.bases:
            whole.findings.append(
                "  With two seeds, r_xx is unknown in model_pc, where one is the reference."
            )
    if to_store:
        with whole.collecting():
            check_space(next(iter(to_store)), sum(to_store.values()))
    return whole
