import numpy as np
import pytest

from integrated_reliability import InputError, analyse_all
from integrated_reliability.analysis.population import (
    Population,
    SeedArrays,
    write_decompositions,
)
from integrated_reliability.stats.fit.gram import InnerProducts

IMAGES = 90
BASES = ["channel", "brain_pc", "model_pc", "cka", "rsa"]


def made(widths, images=IMAGES):
    """Give seeds with two unrelated layers of very different scales, and a brain of both."""
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(2, images, 4))
    seeds = [{"image": np.arange(images)} for _ in range(3)]
    for seed in seeds:
        for name, own, width, scale in zip("xy", latents, widths, (1e3, 1e-2), strict=True):
            noise = 0.3 * rng.normal(size=(images, width))
            seed[name] = scale * (1 + own @ rng.normal(size=(4, width)) + noise)
    signal = np.hstack(latents) @ np.linalg.qr(rng.normal(size=(12, 8)))[0].T
    responses = np.tile(signal, (2, 1)) + 0.5 * rng.normal(size=(2 * images, 12))
    return seeds, responses, np.tile(np.arange(images), 2)


@pytest.mark.parametrize("widths", [(10, 20), (50, 60), (10, 200), (150, 200)])
def test_it_is_the_scaled_layers_side_by_side(widths):
    seeds, responses, images = made(widths)
    by_hand = [
        {"image": s["image"], "joint": np.hstack([s[k] / s[k].var(0).sum() ** 0.5 for k in "xy"])}
        for s in seeds
    ]
    ours = analyse_all(seeds, responses, images, joint=True, bases=BASES).pooled
    theirs = analyse_all(by_hand, responses, images, bases=BASES).pooled
    ours, theirs = (own.query("layer == 'joint' and ranks == 'all'") for own in (ours, theirs))
    columns = ["r_xx", "r_xy", "asymptote"]
    np.testing.assert_allclose(ours[columns], theirs[columns], atol=2e-3)


def test_it_holds_what_each_layer_has_half_of_and_changes_no_other_row():
    seeds, responses, images = made((30, 400), 300)
    for seed in seeds:
        seed["y"][:, 0] = 1e4 * np.random.default_rng(1).normal(size=300)
    with_joint, without = (
        analyse_all(seeds, responses, images, joint=joint, bases=["channel"]).pooled.set_index(
            "layer"
        )["corrected"]
        for joint in (True, False)
    )
    assert with_joint["joint"] == pytest.approx(1, abs=0.04)
    assert with_joint["all layers"] == pytest.approx(0.5**0.5, abs=0.05)
    assert with_joint.drop("joint").equals(without)


def population(widths, **options):
    names = [str(image) for image in range(IMAGES)]
    seeds = [
        SeedArrays("", names, {key: seed[key].astype(np.float32) for key in "xy"})
        for seed in made(widths)[0]
    ]
    opened = {str(number): seed.on for number, seed in enumerate(seeds)}
    return Population("p", opened, joint=True, **options), names


@pytest.mark.parametrize("widths", [(10, 20), (10, 200)])
def test_other_images_are_scaled_as_the_fitted_ones(widths):
    model, names = population(widths)
    own, other = (model.on(part).layer("joint").seeds[0] for part in (names[:60], names[40:]))
    seed = made(widths)[0][0]
    scaled = np.hstack([seed[k] / seed[k][:60].var(0).sum() ** 0.5 for k in "xy"]) / 60**0.5
    scaled -= scaled[:60].mean(axis=0)
    expected = scaled[40:] @ np.linalg.svd(scaled[:60], full_matrices=False)[2][:3].T
    found = own.leading(np.arange(60), np.arange(50), 3, other).held_out
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-3)


def test_no_wide_layer_is_multiplied_twice(monkeypatch, tmp_path):
    calls, multiply = [], InnerProducts.of
    monkeypatch.setattr(InnerProducts, "of", lambda values: calls.append(1) or multiply(values))
    model, names = population((150, 200))
    write_decompositions(tmp_path / "stored.h5", model.on(names), [np.arange(60)])
    later = population((150, 200), decomposed=[tmp_path / "stored.h5"])[0].on(names)
    assert all(
        np.trace(s.inner_products().gram) == pytest.approx(2) for s in later.layer("joint").seeds
    )
    assert len(calls) == 2 * 3


def test_a_layer_of_that_name_is_refused():
    seeds, responses, images = made((5, 5))
    with pytest.raises(InputError, match="Rename"):
        analyse_all([seed | {"joint": seed["x"]} for seed in seeds], responses, images, joint=True)
