"""The files of a local copy: whether they are there, and when they count as changed."""

import os

from integrated_reliability.datasets.nsd import keys
from integrated_reliability.datasets.nsd.copies import Copy
from integrated_reliability.errors import InputError, listing
from integrated_reliability.pipeline.fingerprint import fingerprint

_LARGEST_HASHED = 1 << 26


def stamp(path: str) -> str:
    """Hash a small file. A whole NSD would take hours, so a large one gives its size and dates.

    Copying can keep the time of modification, but no program can set the time of the last change.
    """
    if os.path.isfile(path) and (status := os.stat(path)).st_size > _LARGEST_HASHED:
        return f"{status.st_size} bytes, modified {status.st_mtime_ns}, {status.st_ctime_ns}"
    return fingerprint(path)


def missing_files(copy: Copy, needs_images: bool) -> list[str]:
    """Say in a sentence each what a local copy lacks."""
    if not os.path.isdir(copy.path("nsddata")):
        return [
            f"{os.path.abspath(copy.folder)} has no nsddata folder. Set `source` to the folder "
            "that holds nsddata and nsddata_betas, or to a URL that starts with https://."
        ]
    problems = []
    needed = [keys.DESIGN, *([keys.STIMULI] if needs_images else [])]
    for subject in copy.subjects:
        needed += copy.ncsnr_keys(subject)
        try:
            needed += copy.region_keys(subject)
        except InputError as error:
            problems.append(str(error))
        lacking = [
            session
            for session in copy.sessions(subject)
            if not all(os.path.isfile(copy.path(key)) for key in copy.betas_keys(subject, session))
        ]
        if lacking:
            remedy = f", or set `sessions: {{{subject}: {lacking[0] - 1}}}` to use only the first"
            problems.append(
                f"{subject} lacks {len(lacking)} of {len(copy.sessions(subject))} sessions in "
                f"{os.path.dirname(copy.path(copy.betas_keys(subject, 1)[0]))}: "
                f"{', '.join(map(str, lacking))}. Fetch them (the last three were once withheld)"
                f"{remedy if lacking[0] > 1 else ', or correct `space` and `betas`'}."
            )
    if absent := [key for key in dict.fromkeys(needed) if not os.path.isfile(copy.path(key))]:
        problems.append(f"{copy.folder} lacks {listing(absent, 10)}. Fetch them from NSD.")
    return problems
