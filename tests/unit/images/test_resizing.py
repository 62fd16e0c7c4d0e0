import numpy as np
import pytest
from PIL import Image

from integrated_reliability.errors import InputError
from integrated_reliability.images.resizing import resize_images, resize_picture
from integrated_reliability.storage.stimuli import open_stimuli

PLAIN = {"size": 8, "interpolation": "bilinear", "fit": "stretch", "background": [1, 2, 3]}


def noise(height, width):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def stored(folder, output):
    resize_images(folder, output, PLAIN, None)
    with open_stimuli(output) as (names, pixels):
        return dict(zip(names, pixels[()], strict=True))


def test_the_whole_of_a_wide_picture_is_used():
    pixels = np.zeros((16, 64, 3), np.uint8)
    pixels[:, :4, 0] = pixels[:, -4:, 2] = 255
    resized = resize_picture(Image.fromarray(pixels), PLAIN)
    assert resized[:, 0, 0].min() > 100
    assert resized[:, -1, 2].min() > 100


def test_padding_keeps_the_proportions():
    resized = resize_picture(Image.new("RGB", (40, 20), "white"), PLAIN | {"fit": "pad"})
    assert resized[:, 4, 2].tolist() == [3, 3, 255, 255, 255, 255, 3, 3]


@pytest.mark.slow
def test_the_papers_crop_is_the_authors_transform():
    from torchvision import transforms

    picture = noise(425, 425)
    expected = transforms.Resize(64)(transforms.CenterCrop(224)(picture))
    resized = resize_picture(picture, PLAIN | {"size": 64, "crop": 0.527})
    np.testing.assert_array_equal(resized, expected)


def test_a_picture_does_not_depend_on_the_others_in_its_folder(tmp_path, caplog):
    noise(20, 30).save(tmp_path / "b.png")
    alone = stored(tmp_path, tmp_path / "out" / "alone.h5")
    noise(90, 50).convert("L").save(tmp_path / "a.png")
    (tmp_path / "aa.png").write_text("not an image")
    together = stored(tmp_path, tmp_path / "out" / "together.h5")
    assert list(together) == ["a.png", "b.png"]
    np.testing.assert_array_equal(together["b.png"], alone["b.png"])
    assert "'aa.png'" in caplog.text


def test_a_folder_with_no_readable_image_leaves_no_output(tmp_path):
    (tmp_path / "a.png").touch()
    with pytest.raises(InputError, match="No image is readable"):
        stored(tmp_path, tmp_path / "out" / "a.h5")
    assert not list((tmp_path / "out").iterdir())
