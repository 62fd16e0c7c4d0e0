import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from integrated_reliability import InputError, analyse, analyse_all
from integrated_reliability.analysis.registry import BASES
from integrated_reliability.common.schemas import schema
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment

MADE = simulate_experiment(Experiment(100, 50, features=6, channels=8, seeds=3), 0, subjects=2)
SUBJECTS = dict(zip("ab", MADE.responses, strict=True))


@pytest.mark.parametrize(
    "regions", [["V1"] * 3 + ["V4"] * 5, {"V1": [0, 1, 2], "V4": np.arange(8) > 2}]
)
def test_a_region_scores_as_it_would_alone(regions):
    table = analyse(MADE.features, SUBJECTS["a"], MADE.images, regions=regions)
    alone = analyse(MADE.features, SUBJECTS["a"][:, 3:], MADE.images)
    assert table.query("region == 'V4'")["r_xy"].tolist() == pytest.approx(alone["r_xy"], abs=1e-5)


def test_several_subjects_and_populations_on_a_fixed_test_set():
    populations = {"three": MADE.features, "one": MADE.features[:1]}
    results = analyse_all(populations, SUBJECTS, MADE.images, test_images=MADE.test_images)
    table = results.reliability
    alone = analyse(
        MADE.features,
        SUBJECTS["b"],
        MADE.images,
        test_images=MADE.test_images,
        subject="b",
        population="three",
    )
    own = table.query("subject == 'b' and population == 'three'").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, alone)
    between = table.query("replicates == 'subjects'")
    assert set(between["population"]) == set(populations)
    assert (between[["n_brains", "n_stimuli"]] == [2, 50]).all(axis=None)
    assert set(results.comparison["population_b"]) == {"one"}


def test_subjects_are_joined_on_pictures_not_on_file_names():
    def replicates(second_folder):
        names = [f"{folder}/{name}.png" for folder in "ab" for name in MADE.images[:150]]
        features = [
            {"image": names, "layer": np.r_[s["layer"], -s["layer"]]} for s in MADE.features
        ]
        images = {
            "a": [f"a/{name}.png" for name in MADE.images],
            "b": [f"{second_folder}/{name}.PNG" for name in MADE.images],
        }
        return set(analyse(features, SUBJECTS, images, bases=["model_pc"])["replicates"])

    assert replicates("a") == {"trials", "subjects"}
    assert replicates("b") == {"trials"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"responses": {"a": SUBJECTS["a"], "b": 2 * SUBJECTS["a"]}}, "same responses"),
        ({"images": {"a": MADE.images}}, "images has the subjects 'a', but"),
        ({"images": {"a": MADE.images, "b": MADE.images[1:]}}, "Subject 'b': images has 449"),
        ({"regions": {"V1": [8]}}, "'V1' does not fit 8 channels"),
        ({"test_images": [*MADE.test_images, "nowhere"]}, "'nowhere'"),
        ({"features": MADE.features[0]}, "a list with a dict for each seed"),
    ],
)
def test_mistakes_are_named(changes, message):
    arguments = {"features": MADE.features, "responses": SUBJECTS, "images": MADE.images}
    with pytest.raises(InputError, match=message):
        analyse(**arguments | changes)


def test_a_code_for_missing_data_is_refused_until_it_is_declared():
    coded, masked = SUBJECTS["a"].copy(), SUBJECTS["a"].copy()
    coded[7], masked[7] = -9999, np.nan
    with pytest.raises(InputError, match="missing_values"):
        analyse(MADE.features, coded, MADE.images)
    table = analyse(MADE.features, coded, MADE.images, missing_values=[-9999])
    pd.testing.assert_frame_equal(table, analyse(MADE.features, masked, MADE.images))
    assert (coded[7] == -9999).all()


def test_a_copied_run_is_refused():
    responses = SUBJECTS["a"].copy()
    responses[300:] = responses[:150].round(2)
    with pytest.raises(InputError, match="is a copy of trial"):
        analyse(MADE.features, responses, MADE.images)


def test_the_schema_offers_the_registered_bases():
    assert set(schema("config")["properties"]["bases"]["items"]["enum"]) == set(BASES)


def test_the_registry_and_the_settings_import_nothing_heavy():
    program = (
        "import sys, integrated_reliability.analysis.registry;"
        "import integrated_reliability.common.analysis_settings;"
        "sys.exit(bool({'scipy', 'pandas', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.slow
def test_results_show_a_short_table_and_the_overview_and_no_progress_bar(capsys):
    populations = {"<b>three": MADE.features, "two": MADE.features[:2]}
    results = analyse_all(populations, SUBJECTS, MADE.images, bases=["channel", "cka"])
    assert capsys.readouterr().err == ""
    short = results.summary
    pooled = results.pooled.query("subject == 'all subjects' and basis == 'channel'")
    assert short["asymptote"].tolist() == pooled["asymptote"].tolist()
    assert len(short.columns) == 12
    assert len(repr(results).splitlines()) == 4
    page = results._repr_html_()
    assert "data:image/png;base64,iVBOR" in page
    assert "&lt;b&gt;three" in page
    assert "<b>" not in page
