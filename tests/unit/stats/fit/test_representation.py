"""The Gram path against the features themselves, by an SVD in float64. All data are synthetic."""

import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles

from integrated_reliability import InputError, analyse_all
from integrated_reliability.analysis.population import Population, write_decompositions
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.stats.fit import gram, representation, workspace
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.storage.activations import SeedActivations, write_activations


def layer(images, units, seed=0):
    rng = np.random.default_rng(seed)
    latents = rng.normal(size=(images, 40)) / np.arange(1, 41)
    return (latents @ rng.normal(size=(40, units)) + rng.normal(size=(images, units))).astype("f4")


def opened(values, first=0):
    return Representation(values, [str(first + row) for row in range(len(values))])


@pytest.mark.parametrize("shape", [(90, 20), (90, 80), (90, 5000), (700, 4200), (900, 550)])
@pytest.mark.parametrize("change", [lambda x: x, lambda x: x + 300], ids=["plain", "offset"])
def test_projections_equal_those_of_an_svd(shape, change):
    values = change(layer(*shape))
    held_out, training = np.split(np.random.default_rng(0).permutation(shape[0]), [shape[0] // 5])
    found = opened(values).project(training, held_out)
    centred = values - values[training].mean(axis=0, dtype=float)
    singular = np.linalg.svd(centred[training], compute_uv=False)
    assert found.rank == min(len(training) - 1, shape[1])
    assert_allclose(found.spectrum.eigenvalues, singular[: found.rank] ** 2, rtol=2e-3)
    products = centred[held_out] @ centred[training].T
    rebuilt = found.held_out @ found.training_scores(found.rank).T
    assert_allclose(rebuilt, products, atol=1e-4 * np.abs(products).max())


def test_a_wide_layer_of_low_rank_keeps_its_rank():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(600, 30)) @ rng.normal(size=(30, 3000))).astype("f4")
    assert len(opened(values).spectrum(np.arange(550)).eigenvalues) == 30


def test_the_rounding_of_very_many_units_is_not_taken_for_features():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((80, 20), "f4") @ rng.standard_normal((20, 40_000), "f4")
    assert len(opened(values).spectrum(np.arange(70)).eigenvalues) == 20


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_a_wide_layers_unit_does_not_matter(scale):
    values, training = layer(60, 3000), np.arange(50)
    plain, scaled = (opened(one).spectrum(training) for one in (values, values * scale))
    assert_allclose(scaled.left[:, :5], plain.left[:, :5], atol=1e-4)


@pytest.mark.parametrize("large", ["feature", "direction"])
def test_what_is_large_in_a_later_block_hides_nothing(large):
    values, rng = layer(120, 5000), np.random.default_rng(1)
    scores = rng.normal(size=(120, 1))
    loadings = (
        1e8 * (np.arange(5000) == 4500) if large == "feature" else 1e4 * rng.normal(size=5000)
    )
    found = opened((values + scores * loadings).astype("f4")).spectrum(np.arange(120))
    known = np.linalg.qr(np.c_[np.ones(120), scores])[0]
    left, singular, _ = np.linalg.svd(values - known @ (known.T @ values), full_matrices=False)
    assert_allclose(found.eigenvalues[1:], singular[:118] ** 2, rtol=0.01)
    assert subspace_angles(found.left[:, 1:3], left[:, :2]).max() < 0.01


@pytest.mark.parametrize("units", [30, 3000])
@pytest.mark.parametrize("size", [1, 1e7])
def test_another_subjects_images_are_scored_as_the_anchors_own(units, size):
    values = layer(100, units)
    values[:, 3] *= size
    # Its rows are the anchor's last 40, but half of them have other names.
    other = Representation(values[60:], [*map(str, range(60, 80)), *map(str, range(200, 220))])
    anchor, training = opened(values), np.arange(60)
    expected = anchor.project(training, np.arange(60, 100)).held_out
    found = anchor.project(training, np.arange(40), other).held_out
    assert_allclose(found, expected, atol=1e-3 * expected.std())


@pytest.mark.parametrize("units", [10, 5000])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "not finite"), (np.inf, "not finite")])
def test_broken_layers_are_refused(units, value, message):
    values = layer(40, units)
    values[7, -1] = value
    with pytest.raises(InputError, match=message):
        opened(values).spectrum(np.arange(30))
    with pytest.raises(InputError, match="the same for every stimulus"):
        opened(np.full_like(values, 0.1)).spectrum(np.arange(30))


def wide_study():
    made = simulate_experiment(Experiment(120, 0, features=300, channels=12, seeds=3), 0)
    noise = np.random.default_rng(0).normal(size=made.responses[0].shape)
    responses = {"a": made.responses[0], "b": made.responses[0] + noise}
    return analyse_all(made.features, responses, made.images, analysis={"components": 8})


def test_tables_are_the_same_from_features_from_gram_matrices_and_from_disk(monkeypatch):
    expected = wide_study().pooled
    monkeypatch.setattr(workspace, "_BYTES", 0)
    pd.testing.assert_frame_equal(wide_study().pooled, expected)
    monkeypatch.setattr(Representation, "is_wide", False)
    pd.testing.assert_frame_equal(wide_study().pooled, expected, atol=1e-3)


def count_work(monkeypatch):
    counts = Counter()
    multiply, decompose = gram.InnerProducts.of, representation.eigenpairs
    monkeypatch.setattr(gram.InnerProducts, "of", lambda x: counts.update(["gram"]) or multiply(x))
    monkeypatch.setattr(
        representation,
        "eigenpairs",
        lambda x, size, **form: counts.update([size]) or decompose(x, size, **form),
    )
    return counts


def test_all_bases_and_subjects_share_each_gram_matrix_and_decomposition(monkeypatch):
    counts = count_work(monkeypatch)
    wide_study()
    # Three seeds on all images, in five folds and in two halves, and one learning curve.
    assert counts == {"gram": 3, 120: 3, 96: 15, 60: 6, 48: 5, 24: 5}


def stored(folder, images, units, seeds=2):
    names, paths = list(map(str, range(images))), [folder / f"{n}.h5" for n in range(seeds)]
    for seed, path in enumerate(paths):
        batches = np.array_split(layer(images, units, seed), 3)
        write_activations(path, names, ({"x": batch} for batch in batches), {})
    return Population.stored(paths, "p", list(map(str, range(seeds))), True), names


def test_stored_decompositions_serve_their_own_images_only(tmp_path, monkeypatch):
    (population, names), training = stored(tmp_path, 50, 2500), np.arange(40)
    write_decompositions(tmp_path / "d.h5", population.on(names), [training])
    expected = population.on(names).layer("x").seeds[1].project(training, np.arange(40, 50))
    population, counts = (
        replace(population, decomposed=[tmp_path / "d.h5"]),
        count_work(monkeypatch),
    )
    found = population.on(names).layer("x").seeds[1].project(training, np.arange(40, 50))
    assert_array_equal(found.held_out, expected.held_out)
    assert not counts
    population.on(names[::-1]).layer("x").seeds[1].spectrum(training)
    assert counts == {"gram": 1, 40: 1}


def test_parts_of_a_layer_are_read_from_several_files(tmp_path):
    stored(tmp_path, 50, 2500, seeds=1)
    write_activations(tmp_path / "more.h5", list("abc"), [{"x": layer(3, 2500, 5)}], {})
    lazy = SeedActivations([tmp_path / "0.h5", tmp_path / "more.h5"], ["c", "49", "2"]).lazy("x")
    expected = np.vstack([layer(3, 2500, 5)[2], layer(50, 2500)[[49, 2]]])
    assert_array_equal(lazy[:, 2000:2100], expected[:, 2000:2100])
    assert_array_equal(lazy[np.array([2, 0]), :], expected[[2, 0]])


def test_memory_does_not_grow_with_the_width(tmp_path):
    peaks = []
    for units in (10_000, 100_000):
        population, names = stored(tmp_path, 64, units)
        tracemalloc.start()
        write_decompositions(tmp_path / "d.h5", population.on(names), [np.arange(50)])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
