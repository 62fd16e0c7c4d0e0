"""Say what the demo will generate."""

from integrated_reliability.datasets.demo import plan
from integrated_reliability.datasets.demo.regions import SIMILARITY
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.inspection import Inspection

_FEWEST_TRIALS_PER_SESSION = 20


def inspect(dataset: Settings, config: Settings) -> Inspection:
    """Report the planned sizes and the planted truth."""
    found = Inspection()
    for subject in plan.subjects(dataset):
        size = plan.size(dataset, subject)
        found.findings.append(
            f"{subject} (synthetic): {size.trials:,} trials of up to {size.images:,} images, "
            f"{size.channels:,} voxels."
        )
    if 3 * size.images < _FEWEST_TRIALS_PER_SESSION * dataset["sessions"]:
        found.problems.append(
            f"{dataset['name']} would have sessions of under {_FEWEST_TRIALS_PER_SESSION} trials, "
            "too few to z-score. Lower `sessions`, or raise `own_images`."
        )
    with found.collecting():
        population = plan.modelled_population(dataset, config)
        whose = population["name"] if population else "a small ResNet with the default recipe"
        truth = " and ".join(f"{value:g} in {region}" for region, value in SIMILARITY.items())
        layer = plan.teacher_settings(dataset, config)["layer"]
        found.findings.append(f"The true similarity to {layer} of {whose} is {truth}.")
    return found
