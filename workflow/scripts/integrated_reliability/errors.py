"""The error that users can act on, and helpers for its wording."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in the user's input. The message names the file or key, the cause and the remedy."""


def listing(names: Iterable[object], limit: int = 5) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def suggestion(name: str, valid: Iterable[str], limit: int = 20) -> str:
    """Write the sentence that follows an unknown name: the nearest one, and the choices."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    guess = f"Did you mean {by_lower_case[nearest[0]]!r}? " if nearest else ""
    return f"{guess}The choices are {listing(by_lower_case.values(), limit)}."
