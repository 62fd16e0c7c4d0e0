"""CKA and RSA against independent implementations."""

from itertools import combinations

import numpy as np
import pytest
import rsatoolbox
from scipy.spatial.distance import pdist
from scipy.stats import zscore

from integrated_reliability import analyse_all
from tests.support.geometry import latent, mixed, names, run, seeds_of, trials

IMAGES = 60
DISTANCES = {"correlation": "correlation", "squared_euclidean": "euclidean"}
COMPARISONS = {"pearson": "corr", "spearman": "rho-a"}


def unbiased_cka(one, other):
    """From the estimator of HSIC in Song et al. (2012), equation 5."""

    def hsic(a, b):
        k, m, n = a @ a.T, b @ b.T, len(a)
        np.fill_diagonal(k, 0), np.fill_diagonal(m, 0)
        return np.sum(k * m) + k.sum() * m.sum() / (n - 1) / (n - 2) - 2 * (k @ m).sum() / (n - 2)

    return hsic(one, other) / np.sqrt(hsic(one, one) * hsic(other, other))


def toolbox_rsa(one, other, distance, comparison):
    def rdm(values):
        if distance == "cosine":
            values = values / np.linalg.norm(values, axis=1, keepdims=True)
        dataset = rsatoolbox.data.Dataset(values)
        found = rsatoolbox.rdm.calc_rdm(dataset, DISTANCES.get(distance, "euclidean"))
        return rsatoolbox.rdm.sqrt_transform(found) if distance == "euclidean" else found

    return rsatoolbox.rdm.compare(rdm(one), rdm(other), COMPARISONS[comparison]).item()


@pytest.fixture
def world():
    rng = np.random.default_rng(0)
    factors = latent(rng, IMAGES)
    return rng, np.maximum(mixed(rng, factors, 90), 0) + 2, mixed(rng, factors[:, :5], 30)


@pytest.mark.parametrize("comparison", COMPARISONS)
@pytest.mark.parametrize("distance", ["correlation", "euclidean", "squared_euclidean", "cosine"])
def test_rsa_without_noise_is_rsatoolboxs(world, distance, comparison):
    _, layer, brain = world
    settings = {"rsa_distance": distance, "rsa_comparison": comparison}
    table = run([layer], np.tile(brain, (2, 1)), 2 * names(IMAGES), ["rsa"], analysis=settings)
    (row,) = table.reliability.itertuples()
    expected = toolbox_rsa(layer, zscore(brain), distance, comparison)
    assert (row.r_yy, row.r_xy, row.brain_corrected) == pytest.approx(
        (1, expected, expected), abs=2e-5
    )


def test_seeds_with_identical_matrices_and_no_noise_give_plain_cka(world):
    rng, layer, brain = world
    turned = [layer @ np.linalg.qr(rng.standard_normal((90, 90)))[0] for _ in range(3)]
    (row,) = run(turned, np.tile(brain, (2, 1)), 2 * names(IMAGES), ["cka"]).pooled.itertuples()
    expected = unbiased_cka(layer, zscore(brain))
    assert (row.r_xx, row.r_yy, row.corrected) == pytest.approx((1, 1, expected), abs=1e-5)


@pytest.mark.parametrize("basis", ["cka", "rsa"])
def test_the_correlations_are_means_over_pairs_of_instances(world, basis):
    rng, layer, brain = world
    layers = [layer + rng.standard_normal(layer.shape) for _ in range(3)]
    responses = trials(rng, brain, 3)
    repeats = np.split(zscore(responses), 3)

    def mean(pairs):
        if basis == "cka":
            return np.mean([unbiased_cka(*pair) for pair in pairs])
        return np.mean([toolbox_rsa(*pair, "correlation", "pearson") for pair in pairs])

    (row,) = run(layers, responses, 3 * names(IMAGES), [basis]).reliability.itertuples()
    across = [(one, other) for one in layers for other in repeats]
    expected = mean(combinations(layers, 2)), mean(combinations(repeats, 2)), mean(across)
    assert (row.r_xx, row.r_yy, row.r_xy) == pytest.approx(expected, abs=1e-5)


def test_tied_distances_share_their_rank(world):
    _, _, brain = world
    categories = np.eye(4)[np.arange(IMAGES) % 4]
    settings = {"rsa_distance": "euclidean", "rsa_comparison": "spearman"}
    brain = brain + categories[:, :1]
    responses = np.tile(brain, (2, 1))
    table = run([categories], responses, 2 * names(IMAGES), ["rsa"], analysis=settings)
    expected = toolbox_rsa(categories, zscore(brain), "euclidean", "spearman")
    assert table.reliability["r_xy"].item() == pytest.approx(expected, abs=1e-4)


def test_a_simplification_with_tied_cells_does_not_beat_the_true_model():
    rng = np.random.default_rng(4)
    categories = np.eye(2)[np.arange(IMAGES) % 2]
    truth = np.c_[categories, 0.05 * rng.standard_normal((IMAGES, 10))]
    rdms = pdist(truth) + 0.2 * rng.standard_normal((2, IMAGES * (IMAGES - 1) // 2))
    scores = analyse_all(
        {"truth": seeds_of([truth]), "categories": seeds_of([categories])},
        rdms=rdms,
        images=names(IMAGES),
        bases=["rsa"],
        analysis={"rsa_distance": "euclidean", "rsa_comparison": "spearman"},
    ).reliability.set_index("population")["r_xy"]
    # Two equal blocks of tied ranks can reach 3/4 at most.
    assert scores["truth"] > scores["categories"] == pytest.approx(0.75, abs=0.01)


def test_a_very_large_direction_is_part_of_the_geometry(world):
    _, layer, brain = world
    layer[:, 0] *= 1e4
    table = run([layer], np.tile(brain, (2, 1)), 2 * names(IMAGES), ["cka"]).reliability
    assert table["r_xy"].item() == pytest.approx(unbiased_cka(layer, zscore(brain)), abs=1e-4)
