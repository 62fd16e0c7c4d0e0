"""The figures of a time axis, of what a model adds, and of what it misses."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from integrated_reliability import plots
from integrated_reliability.figures.overview import plot_overview
from tests.support.figures import additions, rivals, timed, words


def test_the_time_course_draws_each_curve_with_its_ceiling_peak_and_span():
    tables = timed()
    plot = plots.plot_time_course(tables.time_course, pooled=tables.pooled)
    assert len(plot.figure.axes) == 6, "a line for both models, and one for the layers of `full`"
    raw, corrected, peaks = plot.figure.axes[3:]
    late = tables.pooled.query("layer == 'late' and time.notna()")
    assert raw.lines[3].get_xydata().tolist() == late[["time", "r_xy"]].to_numpy().tolist()
    assert raw.lines[1].get_ydata()[2:5] == pytest.approx(late["brain_ceiling"][2:5], abs=2e-3)
    assert [[40, 1]] in [line.get_xydata().tolist() for line in peaks.lines]
    assert peaks.collections[-2].get_paths()[0].get_extents().intervalx.tolist() == [-20, 100]
    shown = corrected.lines[-2].get_xydata()
    assert shown[np.isfinite(shown[:, 1]), 0].tolist() == [0, 40, 80]
    assert "Window of the ranking (0 to 120 ms)" in words(plot.figure)


def test_without_a_time_axis_there_is_no_time_course():
    tables = rivals()
    assert not plots.plot_time_course(tables.time_course, pooled=tables.pooled).figure.axes


@pytest.mark.parametrize("name", ["layers", "curves", "gap", "comparison", "ranking"])
def test_figures_of_pools_show_the_stated_window(name):
    table = getattr(timed(), "pooled" if name in ("layers", "curves") else name)
    plot = getattr(plots, f"plot_{name}")(table)
    assert set(plot.numbers["window"]) == {"0 to 120 ms"}
    assert "Mean of 0 to 120 ms." in words(plot.figure)


@pytest.mark.parametrize("name", ["similarity", "learning", "plan"])
def test_other_figures_name_the_one_bin_that_they_show(name):
    table = getattr(timed(), "reliability" if name == "similarity" else name)
    plot = getattr(plots, f"plot_{name}")(table)
    assert set(plot.numbers["time"]) == {40}
    assert "The bin at 40 ms." in words(plot.figure)


def test_the_overview_picks_the_window_itself():
    numbers = plot_overview(timed().ranking, timed().pooled).numbers
    assert numbers["population"].tolist() == ["full", "rival"]


def test_additions_are_listed_with_their_intervals_and_the_credible_ones_stand_out():
    (axes,) = plots.plot_added(additions()).figure.axes
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert labels == ["gabor to net", "net to gabor"]
    credible, doubtful = (lines.get_segments()[0].tolist() for lines in axes.collections)
    assert (credible, doubtful) == ([[0.15, 1], [0.27, 1]], [[0, 0], [0.03, 0]])


def test_the_sheet_shows_each_missed_image_by_its_name(tmp_path):
    for name, shade in (("a.png", 10), ("b.png", 120), ("block/1.png", 240)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (8, 6), shade).save(tmp_path / name)
    missed = pd.DataFrame(
        {
            "image": ["b.png", "block", "a.png"],
            "direction": ["under-predicted", "under-predicted", "over-predicted"],
            "rank": [1, 2, 1],
            "may_be_drift": [False, True, False],
            "error": [2.0, 1.5, -1.0],
        }
    ).assign(subject="s", region="V4", population="net", layer="late", synthetic=True)
    missed = missed.assign(error_low=-3, error_high=3, n_reliable=2, n_stimuli=3)
    under, over = plots.plot_missed(missed, stimuli=tmp_path).figure.axes
    shades = [[image.get_array()[80, 80, 0] for image in axes.images] for axes in (under, over)]
    assert shades == [[120, 240], [10]]
    assert [one.get_text() for one in under.get_xticklabels()] == ["b.png\n+2.0", "block\n+1.5 †"]
    assert "† The order of the trials" in words(under.figure)
    assert over.get_title("left").startswith("Over-predicted")
    assert not plots.plot_missed(missed, stimuli=[]).figure.axes
