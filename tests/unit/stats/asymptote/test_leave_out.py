"""The leave-out fits against scikit-learn, which refits for every set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from integrated_reliability.stats.asymptote.leave_out import first_fits
from integrated_reliability.stats.fit.ridge import centre, decompose

STIMULI = 80


def fitted(units):
    """Stimuli 0 to 5 are a declared group, and 10 and 11 are twins that nobody declared."""
    rng = np.random.default_rng(units)
    features = rng.standard_normal((STIMULI, units)).astype(np.float32)
    features[11] = features[10] + 0.1 * rng.standard_normal(units)
    spectrum, _ = decompose(centre(features)[0])
    fits = first_fits(spectrum, np.maximum(np.arange(STIMULI) - 5, 0), None)
    values = centre(rng.standard_normal((STIMULI, 3)).astype(np.float32))[0]
    return features, values, fits.penalties, fits


@pytest.mark.parametrize("units", [45, 300])
def test_predictions_are_those_of_a_fit_without_the_group_and_the_twins(units):
    features, values, penalties, fits = fitted(units)
    assert len(penalties) == (1 if units < STIMULI else 4)
    scale = np.median(fits.spectrum.eigenvalues)
    for penalty, predictions in zip(penalties, fits.predict(values), strict=True):
        for stimulus, unseen in {0: range(6), 10: [10, 11], 11: [10, 11], 40: [40]}.items():
            seen = np.setdiff1d(np.arange(STIMULI), unseen)
            model = Ridge(max(penalty * scale, 1e-6)).fit(
                features[seen].astype(float), values[seen]
            )
            assert_allclose(
                predictions[stimulus], model.predict(features[[stimulus]])[0], atol=0.03
            )


@pytest.mark.parametrize("units", [45, 300])
def test_no_stimulus_is_predicted_from_itself_its_group_or_its_twin(units):
    *_, fits = fitted(units)
    # What is added to a stimulus is taken from the last, since the values must stay centred.
    change = np.eye(STIMULI, dtype=np.float32) - np.eye(STIMULI, dtype=np.float32)[:, -1:]
    weights = fits.predict(change)
    for members in (range(6), [10, 11]):
        block = weights[np.ix_(range(len(weights)), members, members)]
        assert_allclose(block, np.broadcast_to(block[..., :1], block.shape), atol=0.002)
    assert np.ptp(weights[0, 0, 20:70]) > 0.05
