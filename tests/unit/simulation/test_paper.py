import numpy as np
import pandas as pd
import pytest

from integrated_reliability import InputError
from integrated_reliability.simulation.instances import simulate_instances, simulate_signals
from integrated_reliability.simulation.paper import simulate_figure1


@pytest.fixture(scope="module")
def simulated():
    return simulate_figure1()


def test_points_scatter_around_what_the_formula_expects(simulated):
    ceiling = np.sqrt(simulated["true_r_xx"] * simulated["true_r_yy"])
    errors = pd.DataFrame(
        {
            "r_xx": simulated["r_xx"] - simulated["true_r_xx"],
            "r_yy": simulated["r_yy"] - simulated["true_r_yy"],
            "r_xy": simulated["r_xy"] - simulated["true_similarity"] * ceiling,
        }
    )
    assert (errors.groupby(simulated["condition"]).mean().abs() < 0.005).all(axis=None)
    # Points taken from the formula would have no scatter.
    assert errors.std().between(0.005, 0.02).all()


def test_panel_b_has_the_slopes_of_its_similarities(simulated):
    slopes = [
        np.polyfit(rows["integrated_reliability"], rows["r_xy"], 1)[0]
        for _, rows in simulated.query("panel == 'b'").groupby("true_similarity")
    ]
    assert slopes == pytest.approx([0.25, 0.5, 0.75], abs=0.02)


def test_panel_c_lies_on_the_diagonal_and_ends_with_reliability(simulated):
    rows = simulated.query("panel == 'c'")
    assert (rows["r_xy"] - rows["integrated_reliability"]).abs().max() < 0.02
    ends = rows.groupby("condition", sort=False)["r_xy"].max()
    assert ends.tolist() == pytest.approx([0.35, 0.65, 0.95], abs=0.05)


@pytest.mark.parametrize(("similarity", "reliability"), [(30, 40), (80, 40)])
def test_panel_d_is_the_convex_curve_of_its_decays(similarity, reliability):
    rows = simulate_figure1(
        similarity_decay=similarity,
        reliability_decay=reliability,
        similarities=[0.5],
        reliability_ranges=[[0, 1]],
    ).query("panel == 'd'")
    errors = rows["r_xy"] - rows["integrated_reliability"] ** (1 + reliability / similarity)
    assert abs(errors.mean()) < 0.005
    assert errors.std() < 0.015


def test_instances_have_a_power_law_spectrum():
    rng = np.random.default_rng(0)
    signal, _ = simulate_signals(np.full(20, 0.5), 4000, rng)
    variances = simulate_instances(signal, np.linspace(0, 1, 20), 3, 1.5, rng).var(axis=(0, 1))
    assert variances == pytest.approx(np.arange(1, 21) ** -1.5, rel=0.08)


def test_only_the_seed_moves_a_condition():
    def points(**options):
        small = {"stimuli": 50, "dimensions": 5, "reliability_ranges": [[0, 1]]}
        return simulate_figure1(**small, **options).query("true_similarity == 0.5")["r_xy"].tolist()

    assert points(similarities=[0.5]) == points(similarities=[0.1, 0.5])
    assert points(similarities=[0.5]) != points(similarities=[0.5], seed=1)


def test_a_misspelt_setting_is_refused():
    with pytest.raises(InputError, match="Did you mean 'stimuli'"):
        simulate_figure1(stimulus=100)
