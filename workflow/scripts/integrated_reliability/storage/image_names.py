"""The join of two lists of image names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache, partial
from typing import NamedTuple

from integrated_reliability.errors import InputError, listing

_ENDING = re.compile(r"\.(png|jpe?g|jfif|bmp|gif|tiff?|webp|avif|p[bgpn]m)$", re.IGNORECASE)


@cache
def _as_path(name: str) -> str:
    # macOS decomposes accents in file names, and Windows writes backslashes.
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _file_name(name: str) -> str:
    return _as_path(name).removesuffix("/").rpartition("/")[2]


def bare_name(name: str) -> str:
    """Drop the folders and the image ending from a name."""
    return _ENDING.sub("", _file_name(name))


def _agree(first: str, second: str) -> bool:
    """Whether two names with one bare name differ only in what one of them leaves out."""
    first, second = (
        _ENDING.sub(lambda ending: ending[0].lower(), _as_path(name)) for name in (first, second)
    )
    if not (_ENDING.search(first) and _ENDING.search(second)):
        first, second = _ENDING.sub("", first), _ENDING.sub("", second)
    return f"/{first}".endswith(f"/{second}") or f"/{second}".endswith(f"/{first}")


def _index(names: Sequence[str], key: Callable[[str], str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, name in enumerate(names):
        positions[key(name)].append(position)
    return positions


def fitting_names(wanted: Sequence[str], available: Sequence[str]) -> list[list[int]]:
    """List, for each wanted image, the positions in `available` that may name it."""
    # Most names fit exactly, and then the slower index is never built.
    exact, bare = _index(available, _as_path), cache(partial(_index, available, bare_name))
    return [
        exact[_as_path(name)]
        or [position for position in bare()[bare_name(name)] if _agree(name, available[position])]
        for name in wanted
    ]


def match_names(wanted: Sequence[str], available: Sequence[str], where: str) -> list[int]:
    """Find the position in `available` of each wanted image; `where` names it in errors.

    Either side may leave out leading folders or the ending, as long as one image fits.
    """
    distinct = list(dict.fromkeys(wanted))
    fits = dict(zip(distinct, fitting_names(distinct, available), strict=True))
    found = _only_fits(fits, available, where)
    return [found[name] for name in wanted]


def _only_fits(
    fitting: Mapping[str, list[int]], available: Sequence[str], where: str
) -> dict[str, int]:
    found: dict[str, int] = {}
    owners: dict[int, str] = {}
    missing = []
    for name, fits in fitting.items():
        if not fits:
            missing.append(name)
        elif len(fits) > 1:
            raise InputError(
                f"The image {name!r} fits several entries of {where}: "
                f"{listing(available[position] for position in fits)}. "
                "Give each image one entry, and name it with its folder and ending."
                + (" End a folder's name in /." if available[fits[-1]].endswith("/") else "")
            )
        elif owners.setdefault(fits[0], name) != name:
            raise InputError(
                f"{owners[fits[0]]!r} and {name!r} both name {available[fits[0]]!r} in {where}. "
                "Spell each image one way, so that its repeats are counted together."
            )
        else:
            found[name] = fits[0]
    if missing:
        # A number that is spelled like another is not that image: -1 is no slip for 1.
        is_number = re.fullmatch(r"-?\d+", missing[0])
        nearest = [] if is_number else get_close_matches(missing[0], available, n=1)
        hint = f" The nearest to {missing[0]!r} is {nearest[0]!r}." if nearest else ""
        if not nearest and (is_number or len(missing) == 1):
            hint = " For a blank trial, write n/a in the trial table."
        raise InputError(
            f"{len(missing):,} of {len(found) + len(missing):,} images are not in {where}: "
            f"{listing(missing)}.{hint} Correct the names, or add the images."
        )
    return found


def _folders_of(name: str) -> list[str]:
    path = _as_path(name)
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def _as_folder(name: str) -> str:
    return _as_path(name).removesuffix("/") + "/"


class Matched(NamedTuple):
    """For each stimulus, its full name, and the positions of its images. A folder ends in /."""

    names: list[str]
    rows: list[list[int]]


def match_stimuli(wanted: Sequence[str], available: Sequence[str], where: str) -> Matched:
    """Like `match_names`, but a name may be a folder's, and then means every image below it.

    A name that is exactly an image's is that image. No image may be part of two stimuli.
    """
    inside = defaultdict(list)
    for position, name in enumerate(available):
        for folder in _folders_of(name):
            inside[folder].append(position)
    folders, distinct = list(inside), list(dict.fromkeys(wanted))
    # The images and then the folders, each with its images' positions.
    entries = [*available, *folders]
    rows = [*([position] for position in range(len(available))), *inside.values()]
    fitting = dict(zip(distinct, fitting_names(distinct, available), strict=True))
    exact = set(map(_as_path, available))
    loose = [name for name in distinct if folders and _as_path(name) not in exact]
    for name, own in zip(loose, fitting_names([*map(_as_folder, loose)], folders), strict=True):
        # cat/ with only cat.png in it is that image.
        fitting[name] = fitting[name] + [
            len(available) + at for at in own if inside[folders[at]] != fitting[name]
        ]
    found = _only_fits(fitting, entries, where)
    owners: dict[int, str] = {}
    for name, entry in found.items():
        for row in rows[entry]:
            if owners.setdefault(row, name) != name:
                raise InputError(
                    f"{available[row]!r} in {where} is part of both {owners[row]!r} and {name!r}, "
                    "so one would be tested on what the other trained. Give each stimulus image "
                    "files of its own: copies count as twins, and share a fold."
                )
    chosen = [found[name] for name in wanted]
    return Matched([entries[at] for at in chosen], [rows[at] for at in chosen])


def showing(images: Sequence[str], stimuli: Sequence[str]) -> list[list[int]]:
    """List, for each image, the positions of the stimuli that may be it, or a folder of it."""
    as_folders = [*map(_as_folder, stimuli)]
    folders = list({folder for image in images for folder in _folders_of(image)})
    named = dict(zip(folders, fitting_names(folders, as_folders), strict=True))
    return [
        own or [position for folder in _folders_of(image) for position in named[folder]]
        for image, own in zip(images, fitting_names(images, stimuli), strict=True)
    ]
