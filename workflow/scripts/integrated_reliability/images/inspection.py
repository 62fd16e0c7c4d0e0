"""Find unreadable images before any job. No job imports this, so an edit here retrains nothing."""

from collections.abc import Iterable

from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import open_images
from integrated_reliability.storage.atomic import FilePath

# About two seconds of decoding.
_QUICK_PIXELS = 100_000_000


def unreadable(path: FilePath, names: Iterable[str]) -> list[str]:
    """Give a sentence for each of `names`, spelt as `list_images` does, that cannot be read.

    To stay quick on a large set, it decodes the first images and reads the headers of the rest.
    """
    problems = []
    decoded = 0
    with open_images(path) as source:
        for name in dict.fromkeys(names):
            try:
                picture = source.picture(name, (0, 0, 0) if decoded < _QUICK_PIXELS else None)
                decoded += picture.width * picture.height
            except InputError as error:
                problems.append(str(error))
    return list(dict.fromkeys(problems))
