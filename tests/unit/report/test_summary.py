"""The opening sentence, and the methods in words."""

import numpy as np
import pytest

from integrated_reliability import analyse_all
from integrated_reliability.figures.selection import with_one_asymptote
from integrated_reliability.report import wording
from integrated_reliability.report.findings import findings_table
from integrated_reliability.report.methods import population_methods, recording_methods
from integrated_reliability.report.summary import additions as said_to_add
from integrated_reliability.report.summary import summary, summary_across
from integrated_reliability.tables.means import with_means
from integrated_reliability.tables.ranking import ranking_across
from tests.support.figures import additions, averaged, recording, results, rivals, timed


def findings_of(tables):
    return findings_table(tables.pooled, tables.gap, tables.plan, tables.ranking)


def sentence(tables):
    return summary(findings_of(tables), tables.ranking, margin=0.9)


def test_three_short_sentences_name_the_winner_its_verdict_and_the_score_behind_that():
    tables = rivals(subjects=2)
    first = tables.ranking.iloc[0]
    row = tables.pooled.query("subject == 'all subjects' and layer == 'late'").iloc[0]
    assert sentence(tables) == (
        "Synthetic data: Model full wins, with a brain-corrected score of "
        f"{first.brain_corrected:.2f}. Its best layer, late, falls short of the brain (2 of 2 "
        f"subjects). Its asymptote, the score with unlimited images, is {row.asymptote:.2f} "
        f"({row.asymptote_low:.2f} to {row.asymptote_high:.2f})."
    )


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        (lambda: rivals(copy=True), "but is tied with"),
        (lambda: rivals(regions=("V1", "V4")), "falls short of the brain in V1 and V4"),
        (lambda: results(bases=("model_pc", "channel")), "as good as these data can show"),
        (lambda: results(bases=("channel",), control=False), "gets no verdict"),
        (lambda: results(bases=("cka", "channel")), "brain-corrected CKA score"),
        (lambda: results(bases=("model_pc",)), "tests no model"),
        (timed, "From 0 to 120 ms, model full wins"),
        (averaged, "noise is unknown, so there is no verdict"),
    ],
)
def test_the_sentences_follow_the_case(tables, expected):
    text = sentence(tables())
    assert expected in text
    assert 2 <= len(text.split(". ")) <= 3
    assert max(len(each.split()) for each in text.split(". ")) <= 22


@pytest.mark.parametrize("times", [None, [20, 40]])
@pytest.mark.parametrize(
    ("silent", "expected"), [(12, "In region V1, "), (0, "There is no ranking: no usable pair")]
)
def test_a_silent_region_is_not_counted(times, silent, expected):
    features, drawn = recording(("only",), 1, 1.0)
    responses = drawn.responses[0] * (np.arange(24) < silent)
    # Trials differ, but no channel varies among the images that are scored.
    responses += np.random.default_rng(0).normal(size=responses.shape) * np.isin(
        drawn.images, drawn.test_images, invert=True
    ).reshape(-1, 1)
    tables = analyse_all(
        features,
        np.dstack([responses, 2 * responses]) if times else responses,
        drawn.images,
        test_images=drawn.test_images,
        regions=["V1"] * 12 + ["V4"] * 12,
        times=times,
        real_values=[0],
        bases=["channel"],
        analysis={"control": False},
    )
    assert sentence(tables).startswith(expected)


def test_a_single_network_opens_with_one_brain_corrected_score():
    text = sentence(results(seeds=1, bases=("rsa",)))
    assert text.count("brain-corrected") == 1


def test_a_wide_layer_opens_with_what_would_settle_it():
    tables = rivals()
    wide = {"verdict": "undetermined", "reason_code": "extrapolated", "images_to_settle": 2400.0}
    text = summary(findings_of(tables).assign(**wide), tables.ranking, margin=0.9)
    assert "too wide for a verdict" in text
    assert text.endswith("About 2,400 images, or fewer units, may settle it.")


def test_if_a_baseline_wins_the_verdict_is_the_highest_models():
    tables = rivals()
    findings = findings_table(tables.pooled, tables.gap, tables.plan, tables.ranking, ["full"])
    text = summary(findings, tables.ranking, margin=0.9)
    assert "The baseline full wins" in text
    assert "Model rival's best layer, only, falls short" in text


def test_what_the_best_model_adds_is_said_and_nothing_is_called_nothing():
    assert said_to_add(additions()) == [
        "As a share of the reliable variance in region V4, net adds 0.21 (0.15 to 0.27) to gabor. "
        "No other model is shown to add to net: each adds at most 0.03."
    ]
    (text,) = said_to_add(additions().assign(added_low=0.01))
    assert "To net, gabor adds 0.01 (0.01 to 0.03). Another seed of net" in text
    assert said_to_add(additions().head(0)) == []


def test_the_sentence_across_datasets_is_about_their_mean():
    pools = [with_means(one.pools for one in rivals(subjects=n).scores) for n in (1, 2)]
    ranking = ranking_across(zip("ab", pools, strict=True))
    mean = ranking.query("population == 'full' and dataset != 'all datasets'")["brain_corrected"]
    text = summary_across(ranking)
    assert f"model full wins, with a brain-corrected score of {mean.mean():.2f}" in text


@pytest.mark.parametrize(("subjects", "expected"), [(2, "takes 4 or more"), (4, "like them")])
def test_what_generalises_is_stated_apart(subjects, expected):
    row = with_one_asymptote(findings_of(rivals(subjects=subjects))).iloc[-1]
    assert wording.agreement(row) == f"{subjects} of {subjects} subjects"
    assert expected in wording.new_subjects(row, 0.9)


def test_the_methods_state_what_was_done_to_images_and_layers():
    record = {
        "seeds": {"pretrained": {"weights": {"origin": "pretrained"}}},
        "published": "timm/resnet18",
        "layers": ["a", "b", "c"],
        "units": {"a": 8, "b": 8, "c": 2048},
        "descriptions": {"a": "means, 8 units", "b": "means, 8 units", "c": "2,048 units"},
        "preprocess": {"size": 224, "resize": 256, "crop": "own", "interpolation": "bicubic"}
        | {"mean": [0.5], "std": [0.25], "greyscale": False},
    }
    text = population_methods("net", record)
    assert "a single network of timm/resnet18" in text
    assert "256 pixels on the shorter side (bicubic), cropped to the central 224 x 224" in text
    assert "a and b (means, 8 units); c (2,048 units)" in text
    assert "grey" not in text
    text = population_methods("gabor", record | {"is_baseline": True})
    assert text.startswith("The baseline gabor")
    assert [word for word in ("network", "SD", "layer") if word in text] == []
    text = population_methods("net", record | {"preprocess": None, "descriptions": None})
    assert "precomputed features" in text
    assert "pixels" not in text


def test_given_matrices_are_not_described_as_trials_and_channels():
    subject = {"images": 92, "trials": 184, "channels": 92, "reading": {"rdms": 2}}
    expected = "Each of 4 subjects had 2 precomputed dissimilarity matrices of 92 images."
    assert recording_methods([subject] * 4) == expected
