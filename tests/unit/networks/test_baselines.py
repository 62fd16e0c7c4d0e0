import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy.signal import fftconvolve
from skimage.filters import gabor_kernel

from integrated_reliability.errors import InputError
from integrated_reliability.images.resizing import resize_images
from integrated_reliability.networks.baselines import FREQUENCIES, baseline_features
from integrated_reliability.networks.extraction import extract_activations
from integrated_reliability.networks.sources.base import InputFile
from integrated_reliability.storage.activations import SeedActivations, read_metadata
from tests.support.networks import pixels, source, write_images


def energies(*pictures):
    found = baseline_features("baseline/gabor", np.array(pictures, np.uint8))["gabor"]
    return found.reshape(len(pictures), 4, 8, 16, 16)


def test_pixels_are_the_resized_colours():
    images = pixels(2, 100)
    found = baseline_features("baseline/pixels", images)
    resized = np.array(Image.fromarray(images[1]).resize((64, 64), Image.Resampling.BILINEAR))
    assert found["image"].tolist() == ["0", "1"]
    np.testing.assert_allclose(found["pixels"][1], resized.transpose(2, 0, 1).ravel() / 255, 1e-6)


@pytest.mark.parametrize(("scale", "turn"), [(0, 0), (1, 3), (2, 4), (3, 7)])
def test_gabor_energies_are_those_of_scikit_images_filters(scale, turn):
    picture = pixels(1, 128)[0]
    grey = picture @ [0.299, 0.587, 0.114] / 255
    kernel = gabor_kernel(FREQUENCIES[scale] / 128, np.pi * turn / 8, bandwidth=1, n_stds=6)
    mirrored = np.pad(grey - grey.mean(), len(kernel) // 2, "symmetric")
    expected = np.abs(fftconvolve(mirrored, kernel, "valid")).reshape(16, 8, 16, 8).mean((1, 3))
    assert np.abs(energies(picture)[0, scale, turn] - expected).max() < 0.001 * expected.max()


def test_a_grating_excites_its_own_filter_and_place_whatever_its_phase_and_brightness():
    def patch(phase, brightness):
        picture = np.full((128, 128, 3), float(brightness))
        picture[:48, 80:] += 50 * np.sin(np.arange(48) * np.pi / 4 + phase)[:, None, None]
        return picture.round()

    first, second = energies(patch(0, 100), patch(np.pi / 2, 180))
    scale, turn, row, column = np.unravel_index(first.argmax(), first.shape)
    assert (FREQUENCIES[scale], turn, row < 6, column >= 10) == (16, 4, True, True)
    # A filter passes one of the sine's two halves.
    np.testing.assert_allclose([first[2, 4, 3, 13], second[2, 4, 3, 13]], 25 / 255, rtol=0.02)


@pytest.mark.parametrize("layer", ["pixels", "gabor"])
def test_the_jobs_store_what_python_gives(tmp_path, layer):
    folder, resized, output = (tmp_path / name for name in ("stimuli", "images.h5", "out.h5"))
    write_images(folder, pixels(3, 50)[:, :40])
    baseline = source(architecture=f"baseline/{layer}", preprocess={"fit": "pad"})
    settings = baseline.resizing_job(InputFile(str(folder), made=False), 3).params
    resize_images(folder, resized, settings["preprocess"], settings["images"])
    job = baseline.extraction_job(*baseline.seeds, 3)
    extract_activations(baseline.load, "", resized, output, job.params)
    expected = baseline_features(f"baseline/{layer}", folder, fit="pad")
    stored, units = SeedActivations([output], expected["image"]), expected[layer].shape[1]
    np.testing.assert_array_equal(stored[layer], expected[layer])
    assert stored.descriptions[layer].endswith(f" {units:,} units")
    assert read_metadata(output)["is_baseline"] is baseline.is_baseline is True
    assert (baseline.inspect({}).units, baseline.downloads) == (units, [])


def test_a_baseline_needs_no_torch():
    program = """
import sys
import integrated_reliability.networks.extraction
from tests.support.networks import source
assert source(architecture="baseline/gabor").inspect({}).units
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"architecture": "baseline/gabbor"}, "Did you mean 'baseline/gabor'"),
        ({"pretrained": False}, "no use for 'pretrained'"),
        ({"pooling": {"grid": 2}}, "no use for 'pooling'"),
        ({"preprocess": {"size": 16}}, "'size' under `preprocess` is fixed"),
        ({"preprocess": {"greyscale": True}}, "'greyscale' under `preprocess` is fixed"),
    ],
)
def test_keys_that_a_baseline_cannot_follow_are_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        source(**{"architecture": "baseline/gabor", **keys})


@pytest.mark.parametrize(
    ("name", "images", "keys", "cause"),
    [
        ("gabor", pixels(1), {}, "'baseline/gabor'"),
        ("baseline/gabor", pixels(1), {"size": 8}, "takes only"),
        ("baseline/gabor", pixels(1), {"crop": 2}, "crop"),
        ("baseline/gabor", pixels(2) - 0.5, {}, "black and white"),
    ],
)
def test_faulty_arguments_are_refused_in_python(name, images, keys, cause):
    with pytest.raises(InputError, match=cause):
        baseline_features(name, images, **keys)
