import struct
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageCms

from integrated_reliability.errors import InputError
from integrated_reliability.images.inspection import unreadable
from integrated_reliability.images.sources import list_images, open_images
from integrated_reliability.networks.sources.base import InputFile, content_hash
from integrated_reliability.storage.stimuli import write_stimuli

GREY = (np.arange(12 * 20).reshape(12, 20) + 8).astype(np.uint8)
COLOUR = np.random.default_rng(0).integers(0, 256, (12, 20, 3), dtype=np.uint8)


def shown(folder, image, name="a.png", background=(128, 128, 128), **options):
    image.save(folder / name, **options)
    with open_images(folder) as source:
        return np.asarray(source.picture(name, background))


def as_rgb(grey):
    return np.stack([grey] * 3, axis=-1)


def linear_profile(space):
    """An ICC profile for values proportional to light, with sRGB's primaries."""
    curve = b"curv" + bytes(8)

    def xyz(*values):
        return b"XYZ " + bytes(4) + struct.pack(">3i", *(round(65536 * each) for each in values))

    tags = {b"wtpt": xyz(0.9642, 1, 0.8249), b"kTRC": curve}
    if space == b"RGB ":
        tags |= {b"rTRC": curve, b"gTRC": curve, b"bTRC": curve}
        tags[b"rXYZ"] = xyz(0.43607, 0.22249, 0.01392)
        tags[b"gXYZ"] = xyz(0.38515, 0.71687, 0.09708)
        tags[b"bXYZ"] = xyz(0.14307, 0.06061, 0.71410)
    start, table, body = 132 + 12 * len(tags), b"", b""
    for key, value in tags.items():
        table += key + struct.pack(">2I", start + len(body), len(value))
        body += value
    header = struct.pack(">I4xI", start + len(body), 0x02100000) + b"mntr" + space + b"XYZ "
    header = (header + bytes(12) + b"acsp").ljust(128, b"\0")
    return header + struct.pack(">I", len(tags)) + table + body


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_an_opaque_picture_is_the_same_in_every_mode(tmp_path, mode):
    image = Image.fromarray(GREY).convert(mode)
    np.testing.assert_array_equal(shown(tmp_path, image), as_rgb(GREY))


@pytest.mark.parametrize("name", ["a.bmp", "a.TIF", "a.webp", "a.ppm", "a.tga", "a.jp2"])
def test_lossless_formats_give_the_same_picture(tmp_path, name):
    picture = shown(tmp_path, Image.fromarray(COLOUR), name, lossless=True)
    np.testing.assert_array_equal(picture, COLOUR)


def test_the_format_comes_from_the_content(tmp_path):
    picture = shown(tmp_path, Image.fromarray(COLOUR), "a.jpg", format="PNG")
    np.testing.assert_array_equal(picture, COLOUR)


def test_transparent_pixels_show_the_stated_background(tmp_path):
    pixels = np.array([[[200, 0, 0, 255], [200, 0, 0, 0], [200, 0, 0, 51]]], np.uint8)
    picture = shown(tmp_path, Image.fromarray(pixels), background=(0, 100, 50))
    assert picture.tolist() == [[[200, 0, 0], [0, 100, 50], [40, 80, 40]]]


@pytest.mark.parametrize(
    ("image", "name", "key"),
    [
        (Image.fromarray(GREY), "a.png", 8),
        (Image.fromarray(GREY).convert("P"), "a.png", 8),
        (Image.fromarray(GREY).convert("P"), "a.gif", 8),
        (Image.fromarray(as_rgb(GREY)), "a.png", (8, 8, 8)),
        (Image.fromarray(GREY.astype(np.uint16) * 257), "a.png", 8 * 257),
    ],
)
def test_a_colour_marked_transparent_shows_the_background(tmp_path, image, name, key):
    expected = as_rgb(GREY)
    expected[0, 0] = (1, 2, 3)
    picture = shown(tmp_path, image, name, background=(1, 2, 3), transparency=key)
    np.testing.assert_array_equal(picture, expected)


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (GREY.astype(np.uint16) * 257, "a.png"),
        (GREY.astype(np.uint16) * 257, "a.pgm"),
        (GREY.astype(np.uint16) * 257, "a.tif"),
        ((GREY.astype(np.uint16) * 257).astype(">u2"), "a.tif"),
        (GREY.astype(np.float32) / 255, "a.tif"),
    ],
)
def test_deep_greyscale_is_scaled_and_not_clipped(tmp_path, values, name):
    np.testing.assert_array_equal(shown(tmp_path, Image.fromarray(values), name), as_rgb(GREY))


def test_a_dark_16_bit_picture_stays_dark(tmp_path):
    assert shown(tmp_path, Image.fromarray(GREY.astype(np.uint16))).max() == 1


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_pixels_with_no_agreed_white_are_refused(tmp_path, dtype):
    with pytest.raises(InputError, match=r"a\.tif.*pixels are"):
        shown(tmp_path, Image.fromarray(GREY.astype(dtype)), "a.tif")


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, COLOUR[:, ::-1]),
        (3, COLOUR[::-1, ::-1]),
        (6, np.rot90(COLOUR)),
        (8, np.rot90(COLOUR, 3)),
    ],
)
def test_exif_orientation_is_applied_once(tmp_path, name, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = shown(tmp_path, Image.fromarray(stored), name, exif=exif, lossless=True)
    np.testing.assert_array_equal(picture, COLOUR)


def test_a_rotated_16_bit_tiff_is_upright(tmp_path):
    stored = Image.fromarray(np.rot90(GREY).astype(np.uint16) * 257)
    picture = shown(tmp_path, stored, "a.tif", tiffinfo={0x0112: 6})
    np.testing.assert_array_equal(picture, as_rgb(GREY))


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_is_not_inverted(tmp_path, name):
    picture = shown(tmp_path, Image.new("CMYK", (16, 16), (0, 255, 255, 0)), name)
    np.testing.assert_allclose(picture[8, 8], (255, 0, 0), atol=2)


@pytest.mark.parametrize(
    ("mode", "space"), [("RGB", b"RGB "), ("RGBA", b"RGB "), ("P", b"RGB "), ("L", b"GRAY")]
)
def test_a_colour_profile_is_converted_to_srgb(tmp_path, mode, space):
    picture = shown(
        tmp_path, Image.fromarray(GREY).convert(mode), icc_profile=linear_profile(space)
    )
    expected = 255 * (1.055 * (GREY / 255) ** (1 / 2.4) - 0.055)
    np.testing.assert_allclose(picture, as_rgb(expected), atol=2)


@pytest.mark.parametrize(
    "profile", [b"broken", ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()]
)
def test_an_srgb_or_broken_profile_changes_nothing(tmp_path, profile):
    picture = shown(tmp_path, Image.fromarray(COLOUR), icc_profile=profile)
    np.testing.assert_array_equal(picture, COLOUR)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.tif", "a.webp"])
def test_an_animation_or_a_stack_is_refused(tmp_path, name):
    frames = {"save_all": True, "append_images": [Image.fromarray(255 - GREY)]}
    with pytest.raises(InputError, match=r"several frames.*still"):
        shown(tmp_path, Image.fromarray(GREY), name, **frames)


def test_a_thumbnail_is_no_second_frame(tmp_path):
    frames = {"save_all": True, "append_images": [Image.fromarray(GREY[::4, ::4])]}
    picture = shown(tmp_path, Image.fromarray(GREY), "a.tif", **frames)
    np.testing.assert_array_equal(picture, as_rgb(GREY))


def test_a_broken_link_keeps_its_place_and_matters_only_when_it_is_used(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "b.png")
    (tmp_path / "a.png").symlink_to("moved")
    assert list_images(tmp_path) == ["a.png", "b.png"]
    assert content_hash(InputFile(str(tmp_path), made=False))
    (problem,) = unreadable(tmp_path, ["a.png", "b.png"])
    assert "a.png is a broken link" in problem
    Image.fromarray(GREY).save(tmp_path / "moved", "PNG")
    assert unreadable(tmp_path, ["a.png"]) == []


def test_a_folder_and_its_zip_list_only_their_images(tmp_path):
    images = ["007.png", "café.JPG", "faces/1.png"]
    clutter = ["notes.txt", "Thumbs.db", ".hidden/a.png", "._007.png", "__MACOSX/faces/1.png"]
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in images + clutter:
            (tmp_path / "all" / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(GREY).save(tmp_path / "all" / name, format="PNG")
            archive.write(tmp_path / "all" / name, name)
    for source in (tmp_path / "all", tmp_path / "all.zip"):
        assert list_images(source) == images
        assert unreadable(source, images) == []


def test_stored_stimuli_keep_their_names_and_order(tmp_path):
    write_stimuli(tmp_path / "s.h5", ["10", "2"], [COLOUR, 255 - COLOUR], {})
    with open_images(tmp_path / "s.h5") as source:
        assert source.names == ["10", "2"]
        np.testing.assert_array_equal(source.picture("2", (0, 0, 0)), 255 - COLOUR)


def test_each_damaged_image_gets_a_sentence(tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:200])
    (tmp_path / "empty.jpg").touch()
    cut, empty = unreadable(tmp_path, list_images(tmp_path))
    assert "'cut.png'" in cut
    assert "truncated" in cut
    assert "'empty.jpg'" in empty


def test_a_source_without_images_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("no images")
    for path, cause in [("", "holds no images"), ("notes.txt", "zip"), ("gone", "does not exist")]:
        with pytest.raises(InputError, match=cause):
            list_images(tmp_path / path)
