"""From an image file to the 8-bit sRGB picture that a viewer shows."""

import io
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

# Pillow knows more, but hands some of them (EPS) to other programs.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "PPM", "JPEG2000", "TGA")
# Above any camera, and below the size at which Pillow suspects a decompression bomb.
MAX_PIXELS = 150_000_000


def _is_a_film(image: Image.Image) -> bool:
    # A phone's JPEG (MPO) carries previews and depth maps, and a TIFF may carry a thumbnail.
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return False
    size = image.size
    image.seek(1)
    same_size = image.size == size
    image.seek(0)
    return same_size


def open_image(file: IO[bytes]) -> Image.Image:
    """Read a file's header. The format is taken from the content, whatever the file's ending."""
    Image.init()
    image = Image.open(file, formats=[name for name in FORMATS if name in Image.OPEN])
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
    if _is_a_film(image):
        raise ValueError("it has several frames or pages, and a network sees only one")
    return image


def _white_level(image: Image.Image) -> float:
    if image.mode == "F":
        return 1.0
    if image.mode == "I" and image.format == "TIFF":
        raise ValueError("its pixels are signed or 32-bit integers, with no agreed white level")
    return 2.0 ** getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0] - 1


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale deep greyscale by its format's range. Pillow's own conversion clips it at 255."""
    values = np.asarray(image)
    grey = values / np.float32(_white_level(image))
    if not (grey.min() >= 0 and grey.max() <= 1):
        raise ValueError("its floating-point pixels are not all between 0 and 1")
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0:
        grey = 1 - grey
    scaled = Image.fromarray(np.rint(255 * grey).astype(np.uint8))
    if "transparency" in image.info:
        scaled.putalpha(Image.fromarray(values != image.info["transparency"]))
    return scaled


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        native = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
        # A viewer too shows the plain values if the profile is broken or is for another mode.
        with suppress(ImageCms.PyCMSError):
            converted = ImageCms.profileToProfile(
                image.convert(native),
                io.BytesIO(profile),
                ImageCms.createProfile("sRGB"),
                outputMode="RGB",
            )
            if converted is not None:
                return converted
    return image.convert("RGB")


def as_shown(image: Image.Image, background: Sequence[int]) -> Image.Image:
    """Decode an image: upright, in sRGB, and on `background` where transparent."""
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if not image.has_transparency_data:
        return _to_srgb(image, profile)
    image = image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
    canvas = Image.new("RGB", image.size, tuple(background))
    canvas.paste(_to_srgb(image, profile), mask=image.getchannel("A"))
    return canvas
