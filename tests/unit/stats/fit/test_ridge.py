import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from integrated_reliability import RidgeGCV
from integrated_reliability.stats.fit import tridiagonal

ALPHAS = np.logspace(-3, 6, 19)


def problem(samples, features, targets=40, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(samples, features)) / np.sqrt(np.arange(1, features + 1)) + 2
    signal = x @ rng.normal(size=(features, targets))
    return x, signal + signal.std(0) * rng.uniform(0.5, 3, targets) * rng.normal(size=signal.shape)


def held_out_r(model, x, y, training):
    predicted = model.fit(x[:training], y[:training]).predict(x[training:])
    return np.mean(
        [np.corrcoef(a, b)[0, 1] for a, b in zip(predicted.T, y[training:].T, strict=True)]
    )


@parametrize_with_checks([RidgeGCV()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(80, 10), (30, 100), (30, 30), (30, 29)])
@pytest.mark.parametrize("alpha", [0.01, 30.0])
def test_equals_ridge_at_a_fixed_alpha(shape, alpha):
    x, y = problem(*shape)
    ours, theirs = RidgeGCV(alphas=[alpha]).fit(x, y), Ridge(alpha).fit(x, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    assert_allclose(ours.predict(x + 1), theirs.predict(x + 1), atol=1e-7)


@pytest.mark.parametrize(
    ("training", "features", "tolerance"), [(1000, 100, 0.002), (150, 600, 0.01)]
)
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_predicts_as_well_as_leave_one_out(training, features, tolerance, precision):
    x, y = problem(training + 1000, features)
    ours = held_out_r(RidgeGCV(ALPHAS), x.astype(precision), y, training)
    theirs = held_out_r(RidgeCV(ALPHAS, alpha_per_target=True), x, y, training)
    assert ours == pytest.approx(theirs, abs=tolerance)


@pytest.mark.parametrize("shape", [(10, 20), (40, 6)])
def test_integer_input_gets_the_alphas_of_a_brute_force_search(shape):
    x, y = ((2000 * values / values.std()).astype(np.int16) for values in problem(*shape))
    alphas, samples = np.logspace(3, 9, 13), len(x)
    centred = x - x.mean(axis=0)
    scores = []
    for alpha in alphas:
        inverse = np.linalg.inv(centred.T @ centred + alpha * np.eye(x.shape[1]))
        hat = centred @ inverse @ centred.T + 1 / samples
        scores.append(((y - hat @ y) ** 2).sum(axis=0) / (samples - np.trace(hat)) ** 2)
    chosen = RidgeGCV(alphas).fit(x, y).alpha_
    assert len(set(chosen)) > 2
    assert_allclose(chosen, alphas[np.argmin(scores, axis=0)])


def test_default_alphas_follow_the_scale_of_the_features():
    x, y = problem(100, 20)
    assert_allclose(RidgeGCV().fit(x * 1e6, y).predict(x * 1e6), RidgeGCV().fit(x, y).predict(x))


def test_dead_and_repeated_features_and_large_offsets_in_single_precision():
    x, y = problem(200, 10)
    x = np.hstack([x, x[:, :3], np.full((200, 2), 0.1)]) + 100
    ours = RidgeGCV([0.5]).fit(x.astype(np.float32), (y + 1000).astype(np.float32))
    assert_allclose(ours.coef_, Ridge(0.5).fit(x, y).coef_, atol=2e-3)


@pytest.mark.parametrize("alphas", [[], [0.0], [-1], [np.nan]])
def test_bad_alphas_are_refused(alphas):
    with pytest.raises(ValueError, match="alphas must be positive"):
        RidgeGCV(alphas).fit(*problem(20, 3))


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_the_tridiagonal_form_gives_the_fit_of_a_full_decomposition(precision, monkeypatch):
    x, y = (values.astype(precision) for values in problem(600, 900))
    assert tridiagonal.Tridiagonal.of(np.cov(x).astype(precision), dual=True)
    ours = RidgeGCV().fit(x, y)
    monkeypatch.setattr(tridiagonal, "_SMALLEST", 10_000)
    full = RidgeGCV().fit(x.astype(float), y)
    assert len(set(full.alpha_)) > 2
    assert_allclose(ours.alpha_, full.alpha_, rtol=1e-4)
    assert_allclose(ours.coef_, full.coef_, atol=1e-3 * full.coef_.std())


def test_one_large_feature_in_a_large_single_precision_fit():
    x, y = problem(1100, 900)
    x[:, 5] *= 300
    ours = held_out_r(RidgeGCV(ALPHAS), x.astype(np.float32), y, 600)
    assert ours == pytest.approx(held_out_r(RidgeGCV(ALPHAS), x, y, 600), abs=0.002)
