"""The V4 recordings as published by Cowley, Stan, Pillow and Smith (2023)."""

import os
from typing import NamedTuple

from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.fingerprint import file_sha256


class PublishedFile(NamedTuple):
    """A file of the authors' repository."""

    folder: str
    name: str
    sha256: str


# By the key that a `files` dataset would give each under.
FILES = {
    "images": PublishedFile(
        "images",
        "images_210325.zip",
        "992774eca3508a2ad01accb1a31f5f3e3d90248c49f4eec314f2a915a263e454",
    ),
    "responses": PublishedFile(
        "responses_raw",
        "responses_210325.npy",
        "4008dbbf31a47d9b1b8d8da609f4a7a3433c7071f0e45c611c220b217dd75b76",
    ),
}


def verify(key: str, path: str) -> None:
    """Refuse a copy that is absent, or is not the published file."""
    if not os.path.isfile(path):
        raise InputError(
            f"There is no file {path}. Set `source` to a folder that holds {FILES[key].name}, or "
            "remove `source` to download it."
        )
    if (found := file_sha256(path)) != FILES[key].sha256:
        raise InputError(
            f"{path} is not the published file: its SHA-256 is {found}, and should be "
            f"{FILES[key].sha256}. Fetch it again, or read changed data with `kind: files`."
        )
