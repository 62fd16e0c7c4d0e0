import re
from pathlib import Path

import nibabel
import numpy as np
import pytest
from scipy.stats import zscore

from integrated_reliability.datasets.nsd import ncsnr
from integrated_reliability.datasets.nsd.quality import read_quality
from integrated_reliability.errors import InputError
from tests.support.nsd import MockNsd, save_volume
from tests.support.nsd_steps import responses_of


@pytest.fixture
def noisy(tmp_path):
    return MockNsd(tmp_path / "nsd", sessions={1: 3}, own=70, shared=30, trials=100, signal=True)


def page_text():
    return " ".join(re.sub("<[^>]*>", " ", Path("check.html").read_text()).split())


def test_ncsnr_is_nsds_formula_when_every_image_has_three_trials():
    random = np.random.default_rng(0)
    values = zscore(np.repeat(random.normal(size=(50, 8)), 3, 0) + random.normal(size=(150, 8)))
    noise = values.reshape(50, 3, 8).var(axis=1, ddof=1).mean(axis=0)
    ours = ncsnr.to_ncsnr(ncsnr.signal_share(values, np.repeat(np.arange(50), 3)))
    np.testing.assert_allclose(ours, np.sqrt((1 - noise) / noise))


def test_a_right_reading_passes_on_an_offline_page(noisy):
    responses = responses_of(noisy.entry(), page=True)
    assert responses.metadata["quality"]["status"] == "passed"
    check = read_quality("check.h5")
    assert np.median(check.ncsnr - check.shipped_ncsnr) == pytest.approx(0, abs=0.05)
    assert "Passed" in page_text()
    assert "Synthetic data" in page_text()
    assert "http" not in re.sub('"data:.*?"', "", Path("check.html").read_text())


def test_a_sessions_offset_and_gain_leave_ncsnr_unchanged(noisy):
    responses_of(noisy.entry())
    before = read_quality("check.h5").ncsnr
    noisy.write_session(1, 2, noisy.values[1][..., 100:200] * 3 + 900)
    responses_of(noisy.entry(zscore=False))
    np.testing.assert_allclose(read_quality("check.h5").ncsnr, before, atol=1e-4)


@pytest.mark.parametrize("fault", ["trials shifted by one", "flipped"])
def test_wrong_order_or_orientation_stops_the_run_and_the_page_says_why(noisy, fault):
    if fault == "flipped":
        for session, values in enumerate(np.split(noisy.values[1], 3, axis=3), start=1):
            noisy.write_session(1, session, values[:, :, ::-1])
    else:
        noisy.write_design(np.roll(noisy.ordering, 1))
    with pytest.raises(InputError, match=r"failed the quality check.*check\.html"):
        responses_of(noisy.entry(), page=True)
    assert not Path("responses.h5").exists()
    assert "Failed: the correlation is too low" in page_text()


def test_nans_in_the_shipped_map_drop_no_voxel(noisy):
    path = noisy.betas_folder(1) / "ncsnr.nii.gz"
    shipped = nibabel.load(path).get_fdata()
    shipped[1] = np.nan
    save_volume(path, shipped, noisy.affine(1))
    responses = responses_of(noisy.entry())
    assert responses.metadata["quality"]["status"] == "passed"
    assert responses.metadata["dropped_channels"] == 0


def test_with_few_repeats_the_page_counts_trials_and_images_and_cannot_check(tmp_path):
    mock = MockNsd(tmp_path / "nsd", signal=True)
    mock.write_design(np.array([1, 1, 1, 2, 2, 7, 7, 7, 8, 8, *range(9, 19)]))
    responses_of(mock.entry(sessions=1), page=True)
    assert "Cannot check: only 6 trials repeat an image" in page_text()
    assert "20 trials of 14 images" in page_text()
    assert "Own (training) 12 10 1 1 Shared (test) 2 0 1 1" in page_text()


@pytest.mark.parametrize(("images", "voxels"), [(15, 30), (40, 300), (300, 30), (300, 300)])
def test_right_readings_never_fail_and_wrong_ones_never_pass(images, voxels):
    random = np.random.default_rng(1)
    shown = np.repeat(np.arange(images), 3)
    outcomes = []
    for _ in range(25):
        # As in cortex, the SNR is low, and voxels share both their signal and their noise.
        snr = random.gamma(2, 0.2, voxels)
        signal = random.normal(size=(images, 5)) @ random.normal(size=(5, voxels)) / 5**0.5
        common = random.normal(size=(len(shown), 5)) @ random.normal(size=(5, voxels)) / 5**0.5
        noise = (common + random.normal(size=common.shape)) / 2**0.5
        values = zscore(snr * zscore(signal)[shown] + zscore(noise))
        shares = [ncsnr.signal_share(values, random.permutation(shown)) for _ in range(31)]
        chance = np.array([ncsnr.correlate(s, ncsnr.shipped_share(snr)) for s in shares[1:]])
        readings = ncsnr.signal_share(values, shown), shares[0]
        outcomes.append([ncsnr.compare(s, snr, chance, 2 * images).status for s in readings])
    right, wrong = np.array(outcomes).T
    assert "failed" not in right
    assert "passed" not in wrong
    if images == voxels == 300:
        assert (set(right), set(wrong)) == ({"passed"}, {"failed"})
