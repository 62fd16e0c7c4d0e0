"""Scores in bins of time. All data are synthetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from integrated_reliability import InputError, analyse_all
from integrated_reliability.analysis.store import read_scores, write_scores
from integrated_reliability.notebook import Results
from integrated_reliability.simulation.experiment import Experiment
from integrated_reliability.simulation.time_course import bump, simulate_time_course
from integrated_reliability.tables.time_course import read_spans

TIMES = np.arange(-60, 260, 40.0)
MADE = simulate_time_course(Experiment(120, 0, 6, 8, 3), bump(TIMES, 20, 100), 0.7, 0, subjects=2)
CUBE = MADE.responses[0]
TABLES = ("reliability", "pooled", "gap", "plan", "learning", "comparison", "ranking")
POOR = [{"image": seed["image"], "part": seed["layer"][:, 4:]} for seed in MADE.features]
MODELS = {"full": MADE.features, "poor": POOR}


def analysed(responses=CUBE, features=MADE.features, **options):
    return analyse_all(features, responses, MADE.images, **{"bases": ["channel"]} | options)


@pytest.fixture(scope="module")
def results():
    return analysed(features=MODELS, times=TIMES)


def test_one_bin_gives_the_rows_of_the_same_data_without_time():
    timed = analysed(CUBE[..., 4:5], MODELS, times=[100])
    plain = analysed(CUBE[..., 4], MODELS)
    for name in TABLES:
        one, other = getattr(timed, name), getattr(plain, name)
        assert set(one["time"]) == {100}
        assert other["time"].isna().all()
        pd.testing.assert_frame_equal(one.drop(columns="time"), other.drop(columns="time"))
    assert timed.time_course.empty
    assert plain.time_course.empty


@pytest.mark.parametrize("basis", ["channel", "brain_pc", "model_pc", "cka", "rsa"])
def test_a_bin_among_others_scores_as_it_would_alone(basis):
    def rows(samples, **keys):
        subjects = {name: own[..., samples] for name, own in zip("ab", MADE.responses, strict=True)}
        regions = ["V1"] * 4 + ["V4"] * 4
        return analysed(subjects, bases=[basis], regions=regions, **keys).reliability

    among, alone = rows([0, 4], times=[-60, 100]).query("time == 100"), rows(4)
    labels = ["subject", "region", "dimension"]
    assert among[labels].to_numpy().tolist() == alone[labels].to_numpy().tolist()
    scores = ["r_xx", "r_yy", "r_xy", "r_xy_low", "asymptote", "asymptote_low", "control"]
    assert_allclose(among[scores], alone[scores], atol=1e-3)


def test_matrices_have_a_time_axis_too():
    repeats = CUBE.reshape(3, 120, 8, -1)
    rdms = np.array([[pdist(own[..., at]) for at in range(len(TIMES))] for own in repeats])
    keys = {"images": MADE.images[:120], "bases": ["rsa"], "rdm_values": "dissimilarities"}
    axes = ["repeats", "time", "pairs"]
    timed = analyse_all(MADE.features, rdms=rdms, times=TIMES, axes=axes, **keys)
    alone = analyse_all(MADE.features, rdms=rdms[:, 4], **keys).pooled
    assert timed.pooled.query("time == 100")["r_xy"].item() == pytest.approx(alone["r_xy"].item())
    row = timed.time_course.iloc[0]
    assert 20 < row["peak_time_low"] < 100 < row["peak_time_high"]


def test_a_window_and_a_width_average_the_samples_first():
    keys = {"times": {"start": -60, "step": 40}, "window": [60, 220], "bin_width": 80}
    binned = analysed(CUBE.transpose(2, 0, 1), axes=["time", "trials", "channels"], **keys).pooled
    by_hand = analysed(CUBE[..., 3:7].reshape(360, 8, 2, 2).mean(-1), times=[100, 180]).pooled
    pd.testing.assert_frame_equal(binned, by_hand, atol=1e-4)


def test_the_planted_peak_and_span_are_found(results):
    row = results.time_course.set_index("population").loc["full"]
    assert row["peak_time_low"] < row["peak_time"] == 100 < row["peak_time_high"] < 180
    assert read_spans(row["spans"]) == [(60, row["offset"])] == [(row["onset"], row["offset"])]


def test_noise_has_no_peak():
    row = analysed(CUBE[..., :3], times=TIMES[:3]).time_course.iloc[0]
    assert (row["n_credible"], read_spans(row["spans"])) == (0, [])
    assert row[["peak_time", "peak_time_low", "onset"]].isna().all()


@pytest.mark.parametrize(("window", "first", "last"), [(None, 20, 220), ([60, 180], 60, 140)])
def test_the_ranking_is_of_the_stated_window(results, window, first, last):
    verdicts = {"summary_window": window} if window else {}
    stated = Results(results.scores, analysed(CUBE[..., 0], verdicts=verdicts).options)
    pooled, winner = stated.pooled.query("population == 'full'"), stated.ranking.iloc[0]
    mean = pooled.query("@first <= time <= @last")["r_xy"].mean()
    assert pooled.query("window != ''")["r_xy"].item() == pytest.approx(mean)
    assert winner["r_xy"] == pytest.approx(mean, abs=1e-6)
    assert f"({first} to {last} ms)" in winner["statement"]
    assert stated.ranking["population"].tolist() == ["full", "poor"]
    assert stated.summary["window"].tolist() == 2 * [f"{first} to {last} ms"]


def test_stored_scores_keep_their_times(results, tmp_path):
    write_scores(tmp_path / "scores.h5", results.scores, results.options.analysis)
    stored = Results(list(read_scores(tmp_path / "scores.h5")), results.options)
    for name in ("reliability", "pooled", "time_course"):
        pd.testing.assert_frame_equal(getattr(stored, name), getattr(results, name))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "`times` in ms if the third axis is time"),
        ({"times": TIMES[1:]}, "8 samples in time, but `times` lists 7"),
        ({"responses": CUBE[..., 0], "window": [0, 100]}, "need a time axis"),
        ({"times": TIMES, "axes": ["trials", "time"]}, "in the order of the array"),
        ({"times": TIMES, "verdicts": {"summary_window": [0.06, 0.2]}}, "from -60 to 220 ms"),
        (
            {
                "responses": dict(zip("ab", MADE.responses, strict=True)),
                "times": {"a": TIMES, "b": TIMES + 1},
            },
            "fit all subjects",
        ),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        analysed(**keys)


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["channel", "brain_pc", "model_pc", "rsa"])
def test_silent_bins_gaps_and_subjects_with_images_of_their_own(basis):
    made = simulate_time_course(Experiment(120, 0, 6, 4, 3), bump(TIMES, 20, 100), 0, 1, subjects=3)
    shown = {name: np.arange(360) % 120 >= (10 if name != "a" else 0) for name in "abc"}
    responses = {n: y[shown[n]][..., [0, 1, 4]] for n, y in zip(shown, made.responses, strict=True)}
    responses["a"][..., 0] = 0
    responses["b"][:12, 1] = responses["b"][110:122, 1] = responses["b"][220:232, 1] = np.nan
    images = {name: np.array(made.images)[own] for name, own in shown.items()}
    found = analyse_all(made.features, responses, images, times=[-60, -20, 100], bases=[basis])
    assert set(found.time_course["spans"]) == {"100 to 100"}
    assert set(found.ranking["window"]) == {"100 to 100 ms"}
