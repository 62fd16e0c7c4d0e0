"""The demo as a local copy of NSD, whose files are made by rules."""

import os

from integrated_reliability.datasets.demo.regions import SIMILARITY
from integrated_reliability.datasets.nsd import plan as nsd_plan
from integrated_reliability.datasets.nsd.copies import Copy
from integrated_reliability.networks import population as settings_of
from integrated_reliability.pipeline.config import Settings, schema, with_defaults
from integrated_reliability.pipeline.kinds import RecordingSize

FOLDER = "results/{dataset}/synthetic"
TRAINING_IMAGES = f"{FOLDER}/training-images.zip"
LATENTS = f"{FOLDER}/latents.h5"
DESIGN = f"{FOLDER}/nsddata/experiments/nsd/nsd_expdesign.mat"
STIMULI = f"{FOLDER}/nsddata_stimuli/stimuli/nsd/nsd_stimuli.hdf5"
BETAS_FOLDER = FOLDER + "/nsddata_betas/ppdata/subj0{number}/func1pt8mm/betas_fithrf"
ATLASES = {
    region: f"{FOLDER}/nsddata/ppdata/subj0{{number}}/func1pt8mm/roi/{region}.nii.gz"
    for region in SIMILARITY
}

stimulus_sets = nsd_plan.stimulus_sets
HAS_TEST_SET = True


def _as_nsd(dataset: Settings) -> Settings:
    sessions = dataset["sessions"]
    return {
        "name": dataset["name"],
        "source": FOLDER.format(dataset=dataset["name"]),
        "subjects": dataset["subjects"],
        "sessions": {"subj01": sessions, "subj02": sessions, "subj03": sessions - 1},
        "regions": list(SIMILARITY),
        "space": "func1pt8mm",
        "betas": "betas_fithrf",
        "zscore": True,
        "synthetic": True,
    }


def copy_of(dataset: Settings, downloads: str) -> Copy:
    """Give the copy that NSD's rules read."""
    return Copy(_as_nsd(dataset), downloads, generated=True)


def subjects(dataset: Settings) -> list[str]:
    """Name the subjects as NSD does."""
    return nsd_plan.subjects(_as_nsd(dataset))


def image_source(dataset: Settings, stimulus_set: str, downloads: str) -> tuple[str, bool]:
    """Give a set's stored stimuli."""
    return nsd_plan.image_source(_as_nsd(dataset), stimulus_set, downloads)


def size(dataset: Settings, subject: str) -> RecordingSize:
    """Count a subject's trials, and the images and voxels that were planned."""
    images = dataset["own_images"] + dataset["shared_images"]
    trials = 3 * images // dataset["sessions"] * _as_nsd(dataset)["sessions"][subject]
    return RecordingSize(trials, images, len(SIMILARITY) * dataset["voxels"])


def downloads(dataset: Settings, downloads: str, needs_images: bool) -> list[str]:
    """List nothing: the demo is offline."""
    return []


def extra_targets(dataset: Settings, config: Settings) -> list[str]:
    """List NSD's quality pages and maps."""
    return nsd_plan.extra_targets(_as_nsd(dataset), config)


def modelled_population(dataset: Settings, config: Settings) -> Settings | None:
    """Find the first population that trains on the demo's images."""
    images = TRAINING_IMAGES.format(dataset=dataset["name"])
    for population in config["populations"]:
        if "train" in population and os.path.normpath(population["train"]["images"]) == images:
            return dict(population)
    return None


def teacher_settings(dataset: Settings, config: Settings) -> Settings:
    """Give the teachers that population's recipe and last layer, but none of its seeds."""
    default = with_defaults({"name": "teachers", "train": {}}, schema("population"))
    population = modelled_population(dataset, config) or default
    return {
        "teachers": dataset["teachers"],
        "seed": dataset["seed"],
        "recipe": {key: value for key, value in population["train"].items() if key != "images"},
        "architecture": settings_of.architecture(population),
        "layer": settings_of.layers(population)[-1],
        "pooling": settings_of.pooling(population),
        "preprocess": settings_of.preprocess(population),
    }


def pick(dataset: Settings, *keys: str, **more: int) -> Settings:
    """Give a job only the keys that shape its result."""
    return {key: dataset[key] for key in keys} | more


def betas_memory_mb(dataset: Settings) -> float:
    """Forecast the peak of writing a session: a few float64 volumes of some 16 regions each."""
    trials, images, _ = size(dataset, "subj01")
    values = dataset["voxels"] * (4 * 16 * trials / dataset["sessions"] + 6 * images)
    return 400 + 8 * values / 1e6
