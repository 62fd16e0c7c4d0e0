"""The join of two lists of image names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cache, partial

from integrated_reliability.errors import InputError, listing

_ENDING = re.compile(r"\.(png|jpe?g|jfif|bmp|gif|tiff?|webp|avif|p[bgpn]m)$", re.IGNORECASE)


def _as_path(name: str) -> str:
    # macOS decomposes accents in file names, and Windows writes backslashes.
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _file_name(name: str) -> str:
    return _as_path(name).rpartition("/")[2]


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
    found: dict[str, int] = {}
    owners: dict[int, str] = {}
    missing = []
    for name, fits in zip(distinct, fitting_names(distinct, available), strict=True):
        if not fits:
            missing.append(name)
        elif len(fits) > 1:
            raise InputError(
                f"The image {name!r} fits several entries of {where}: "
                f"{listing(available[position] for position in fits)}. "
                "Give each image one entry, and name it with its folder and ending."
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
    return [found[name] for name in wanted]
