"""The streamed PCs of many channels against an SVD in float64. All data are synthetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

from integrated_reliability import RidgeGCV
from integrated_reliability.analysis.brain_components import (
    decompose_regions,
    read_components,
    write_components,
)
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.stats.fit.channel_components import leading_scores, project_channels
from integrated_reliability.stats.fit.projection import ReducedProjection
from integrated_reliability.stats.fit.ridge import Targets
from integrated_reliability.storage.responses import Responses


def recording(images, channels):
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(images, 8)) / np.arange(1, 9)
    values = latents @ rng.normal(size=(8, channels)) + rng.normal(size=(images, channels))
    return latents, (values * rng.uniform(1, 100, channels) + 50).astype("f4")


@pytest.mark.parametrize(("images", "channels"), [(520, 2500), (80, 2500), (80, 30)])
def test_scores_and_decodings_equal_those_of_the_whole_array(images, channels):
    latents, values = recording(images + 20, channels)
    training, trials = np.split(values, [images])
    trials[3], trials[5, :25] = np.nan, np.nan
    scaler = StandardScaler().fit(training.astype(float))
    fitted, tested = scaler.transform(training), np.nan_to_num(scaler.transform(trials))
    tested[3] = np.nan
    expected = tested @ np.linalg.svd(fitted.astype(float), full_matrices=False)[2][:5].T

    def held_out(run):
        return trials[None, :, run].copy()

    projection = project_channels(training, held_out)
    assert isinstance(projection, ReducedProjection) == (images > 500)
    (scores,) = projection.leading(5).held_out
    assert_allclose(scores * np.sign(scores[0] * expected[0]), expected, atol=2e-3)
    assert_allclose(leading_scores(training, held_out, 5).held_out[0], scores, atol=2e-3)
    ridge = RidgeGCV().fit(fitted.astype(float), latents[:images])
    (decoded,) = projection.predict(Targets(latents[:images].astype("f4")))
    assert_allclose(decoded, tested @ ridge.coef_.T, atol=1e-3)


def test_a_reduced_region_is_stored_whole(tmp_path):
    latents, values = recording(560, 600)
    images = list(map(str, range(560))) * 2
    values = np.vstack([values, values + np.random.default_rng(1).normal(size=values.shape)])
    is_test, regions = np.tile(np.arange(560) >= 520, 2), {"all": np.arange(600)}
    responses = Responses(values.astype("f4"), images, ["c"] * 600, regions, is_test=is_test)
    subject = Subject.prepare("s", responses, responses, 5, 0)
    write_components(tmp_path / "components.h5", subject)
    (stored,), (made,) = (
        one["all", None].folds
        for one in (read_components(tmp_path / "components.h5"), decompose_regions(subject))
    )
    assert isinstance(stored, ReducedProjection)
    targets = Targets(latents[:520].astype("f4"))
    assert_allclose(stored.predict(targets), made.predict(targets), atol=1e-5)
    assert_array_equal(stored.leading(3).spectrum.left, made.leading(3).spectrum.left)
