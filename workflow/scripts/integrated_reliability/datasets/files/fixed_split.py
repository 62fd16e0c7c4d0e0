"""`test_images`: a test set that the experiment fixes, in place of folds."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from integrated_reliability.datasets.files.cells import as_ids
from integrated_reliability.datasets.files.sheets import SEPARATORS, read_sheets, split_rows
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import find_columns, read_columns
from integrated_reliability.errors import InputError, listing
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI
from integrated_reliability.storage.image_names import fitting_names, match_names
from integrated_reliability.storage.responses import Responses


def read_test_images(path: str, columns: Mapping[str, str | None]) -> list[str]:
    """Read a name from each line, or else the images of a table that has a header for them."""
    sheets = read_sheets(path, "image")
    if find_columns(re.split(f"[{SEPARATORS}\r\n]", "\n".join(sheets)), ["image"], columns):
        return as_ids(read_columns(path, ["image"], [], columns).filled("image"))
    # A spreadsheet pads its rows with separators.
    rows = (row for text in sheets for _, row in split_rows(text, "\t"))
    names = [name for row in rows if (name := "\t".join(row).strip(f"{SEPARATORS} "))]
    if not names:
        raise InputError(f"{path} is empty. Write the name of a test image on each line.")
    return as_ids(names)


def require_shown(tested: Sequence[str], subjects: Iterable[Sequence[str]], where: str) -> None:
    """Refuse a test image that none of the `subjects` saw. `where` names the list."""
    shown = list({image for images in subjects for image in images})
    fitting = dict(zip(tested, fitting_names(tested, shown), strict=True))
    if unseen := [name for name, fits in fitting.items() if not fits]:
        raise InputError(
            f"{where} names {len(unseen):,} of its {len(set(tested)):,} images that no trial "
            f"shows: {listing(unseen)}. List only names from the trials, one on each line."
        )


def mark_test_trials(images: Sequence[str], tested: Sequence[str] | None, where: str) -> np.ndarray:
    """Say which of one subject's trials show a test image.

    Args:
        images: (trials,) the image of each trial.
        tested: names, of which the subject may have seen only some. None: all repeated images.
        where: names the choice in errors.
    """
    shown = list(counts := Counter(images))
    if tested is None:
        chosen = {image for image in shown if counts[image] > 1}
    else:
        fits = fitting_names(tested, shown)
        # Raises an error for a name that fits several images.
        match_names(
            [name for name, own in zip(tested, fits, strict=True) if own[1:]], shown, "the trials"
        )
        chosen = {shown[own[0]] for own in fits if own}
    if min(len(chosen), len(shown) - len(chosen)) < FEWEST_STIMULI:
        raise InputError(
            f"{where} makes {len(chosen):,} of {len(shown):,} images test images, and leaves "
            f"{len(shown) - len(chosen):,} for training. Each needs at least {FEWEST_STIMULI}. "
            "List other images, or remove `test_images` to use folds."
        )
    return np.array([image in chosen for image in images])


def with_test_set(settings: SubjectFiles, responses: Responses) -> Responses:
    """Mark the test trials of a subject whose dataset has `test_images`."""
    if not settings.test_images:
        return responses
    tested = read_test_images(settings.test_list, settings.columns) if settings.test_list else None
    where = f"For {settings.name!r}, `test_images: {settings.test_images}`"
    return replace(responses, is_test=mark_test_trials(responses.images, tested, where))
