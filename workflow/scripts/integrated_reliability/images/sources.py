"""The named images of a folder, a zip, an array or a stored stimuli file."""

import io
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from PIL import Image, UnidentifiedImageError

from integrated_reliability.errors import InputError
from integrated_reliability.images.arrays import ImageArray, open_array
from integrated_reliability.images.decoding import as_shown, open_image
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.stimuli import holds_stimuli, open_stimuli

# HEIC and SVG cannot be read, but a trial that uses one deserves to hear why.
_IMAGE_ENDING = re.compile(
    r"\.(png|jpe?g?|jfif|bmp|gif|tiff?|webp|avif|p[bgpn]m|jp2|tga|hei[cf]|svg)$", re.IGNORECASE
)

Opener = Callable[[str], Image.Image]


def _images_among(names: Iterable[str]) -> list[str]:
    return sorted(
        name
        for name in names
        if _IMAGE_ENDING.search(name) and not re.search(r"(^|[/\\])(\.[^/\\]|__MACOSX)", name)
    )


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        # macOS and Linux write UTF-8 names without saying so.
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except (zipfile.BadZipFile, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} is not a folder, and cannot be read as a zip ({error}). "
            "Unpack the images, and name their folder."
        ) from error


def _names_below(folder: Path) -> Iterator[str]:
    """Walk a folder, following links. Broken ones are listed, and hidden folders passed over."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed ({error.strerror}). Restore access.")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        below = Path(parent).relative_to(folder)
        yield from ((below / name).as_posix() for name in files)


def broken_links(path: FilePath) -> list[str]:
    """Name the links in a folder that lead nowhere, and may stand for images or their folders."""
    return sorted(
        name
        for name in (_names_below(Path(path)) if os.path.isdir(path) else ())
        if (_images_among([name]) or "." not in Path(name).name) and not Path(path, name).exists()
    )


def _open_file(path: Path) -> Image.Image:
    if not path.exists():
        raise InputError(f"{path} is a broken link to {os.path.realpath(path)}. Restore that file.")
    return open_image(io.BytesIO(path.read_bytes()))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[list[str], Opener]]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a folder, a zip or an array of images.")
    if path.is_dir():
        yield _images_among(_names_below(path)), lambda name: _open_file(path / name)
    elif holds_stimuli(path):
        with open_stimuli(path) as (names, pixels):
            rows = {name: row for row, name in enumerate(names)}
            yield names, lambda name: Image.fromarray(pixels[rows[name]])
    elif h5py.is_hdf5(path) or path.suffix.lower() in (".npy", ".npz"):
        with open_array(path) as array:
            yield array.names, array.picture
    else:
        with _open_zip(path) as archive:
            names = _images_among(archive.namelist())
            yield names, lambda name: open_image(io.BytesIO(archive.read(name)))


class ImageSource(NamedTuple):
    """An open set of images. `names` are relative to the folder or zip."""

    path: FilePath
    names: list[str]
    open: Opener

    def picture(self, name: str, background: Sequence[int] | None) -> Image.Image:
        """Decode an image to RGB, as a viewer shows it on `background`; with None, only open it."""
        try:
            image = self.open(name)
            return image if background is None else as_shown(image, background)
        except InputError:
            raise
        # Decoders raise all sorts of things on a damaged file.
        except Exception as error:
            is_unknown = isinstance(error, UnidentifiedImageError)
            cause = "it is damaged, or in a format that is not supported" if is_unknown else error
            raise InputError(
                f"The image {name!r} in {self.path} cannot be read: {cause}. "
                "Save it again as an ordinary, still PNG or JPEG."
            ) from error


@contextmanager
def open_images(path: FilePath | np.ndarray) -> Iterator[ImageSource]:
    """Open a folder, a zip, a file with an array or stored stimuli, or take an array."""
    if isinstance(path, np.ndarray):
        array = ImageArray({"images": path}, Path("`images`"))
        yield ImageSource("`images`", array.names, array.picture)
        return
    with _opened(Path(path)) as (names, opener):
        if not names:
            raise InputError(
                f"{path} holds no images. They need an ending such as .png, .jpg or .tif."
            )
        yield ImageSource(path, names, opener)


def list_images(path: FilePath) -> list[str]:
    """Name the images in a folder or zip, at any depth, or in an array or stored stimuli."""
    with open_images(path) as source:
        return source.names
