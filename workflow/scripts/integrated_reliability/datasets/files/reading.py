"""The frame around each library call that reads a user's file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from integrated_reliability.errors import InputError


@contextmanager
def reading(path: str, form: str) -> Iterator[None]:
    """Name the file and the `form` that it should have had, if the block fails to read it."""
    if not os.path.isfile(path):
        raise InputError(
            f"There is no file {path}. Correct it in the config; "
            f"relative paths start at {os.getcwd()}."
        )
    try:
        yield
    except (InputError, MemoryError):
        raise
    # On a damaged file, the readers of these formats raise errors of a dozen unrelated types.
    except Exception as error:
        raise InputError(
            f"{path} cannot be read as {form} ({error}). Check that it is complete, and that its "
            "ending is the right one."
        ) from error
