"""What the workflow needs to know about NSD before any job has run."""

from integrated_reliability.datasets.nsd import copies, keys
from integrated_reliability.datasets.nsd.copies import Copy
from integrated_reliability.datasets.nsd.costs import recording_size
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.kinds import RecordingSize

HAS_TEST_SET = True


def copy_of(dataset: Settings, downloads: str) -> Copy:
    """Give the copy that NSD's rules read."""
    return Copy(dataset, downloads)


def subjects(dataset: Settings) -> list[str]:
    """Name the subjects `subj01` and so on."""
    return Copy(dataset).subjects


def stimulus_sets(dataset: Settings, subject: str) -> list[str]:
    """Name the shared images and the subject's own."""
    return [copies.SHARED, subject]


def image_source(dataset: Settings, stimulus_set: str, downloads: str) -> tuple[str, bool]:
    """Give a set's stored stimuli, which a rule always makes."""
    return Copy(dataset, downloads).stimuli_file(stimulus_set), True


def size(dataset: Settings, subject: str) -> RecordingSize:
    """Forecast a subject's size from NSD's published counts."""
    return recording_size(Copy(dataset), subject)


def downloads(dataset: Settings, downloads: str, needs_images: bool) -> list[str]:
    """List all that comes from a server."""
    copy = Copy(dataset, downloads)
    if not copy.is_remote:
        return []
    paths = [copy.path(keys.DESIGN)]
    for subject in copy.subjects:
        paths += map(copy.path, copy.region_keys(subject) + copy.ncsnr_keys(subject))
        paths += copy.session_files(subject)
    if needs_images:
        paths += map(copy.stimuli_file, [copies.SHARED, *copy.subjects])
    return list(dict.fromkeys(paths))


def extra_targets(dataset: Settings, config: Settings) -> list[str]:
    """List the quality pages, and the maps and slice figures of channel results."""
    names = [{"dataset": dataset["name"], "subject": subject} for subject in subjects(dataset)]
    targets = [copies.QUALITY_PAGE.format(**name) for name in names]
    if "channel" in config["bases"]:
        is_volume = dataset["space"] != keys.SURFACE
        targets += [
            pattern.format(**name, population=population["name"])
            for pattern in [copies.MAPS, *([f"{copies.SLICES}.png"] if is_volume else [])]
            for name in names
            for population in config["populations"]
        ]
    return targets
