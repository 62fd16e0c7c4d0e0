"""The opening sentence, and the methods in words."""

import pytest

from integrated_reliability.report import wording
from integrated_reliability.report.findings import findings_table
from integrated_reliability.report.methods import population_methods, recording_methods
from integrated_reliability.report.summary import summary, summary_across
from integrated_reliability.tables.means import with_means
from integrated_reliability.tables.ranking import ranking_across
from tests.support.figures import results, rivals


def findings_of(tables):
    return findings_table(tables.pooled, tables.gap, tables.plan, tables.ranking)


def sentence(tables):
    return summary(findings_of(tables), tables.ranking, margin=0.9)


def test_the_sentence_names_the_winner_its_features_and_the_score_behind_its_verdict():
    tables = rivals(subjects=2)
    first = tables.ranking.iloc[0]
    row = tables.pooled.query("subject == 'all subjects' and layer == 'late'").iloc[0]
    text = sentence(tables)
    assert text.startswith("Synthetic data: In all channels, model full wins")
    assert f"score of {first.brain_corrected:.2f}" in text
    assert "(late; 12 units) falls short of the brain (2 of 2 subjects)" in text
    assert f"{row.asymptote:.2f} ({row.asymptote_low:.2f} to {row.asymptote_high:.2f})" in text
    assert ". " not in text


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        (lambda: rivals(copy=True), "no model wins"),
        (lambda: rivals(regions=("V1", "V4")), "falls short of the brain in V1 and V4"),
        (lambda: results(bases=("model_pc", "channel")), "cannot be told from a right model"),
        (lambda: results(bases=("model_pc",)), "gives no verdict"),
        (lambda: results(bases=("channel",), control=False), "gets no verdict"),
        (lambda: rivals(bases=("cka",)), "brain-corrected CKA score"),
        (lambda: rivals(bases=("model_pc",)), "There is no ranking"),
    ],
)
def test_the_sentence_follows_the_case(tables, expected):
    assert expected in sentence(tables())


def test_the_sentence_across_datasets_is_about_their_mean():
    pools = [with_means(one.pools for one in rivals(subjects=n).scores) for n in (1, 2)]
    ranking = ranking_across(zip("ab", pools, strict=True))
    mean = ranking.query("population == 'full' and dataset != 'all datasets'")["brain_corrected"]
    text = summary_across(ranking)
    assert f"model full wins with a brain-corrected score of {mean.mean():.2f}" in text


@pytest.mark.parametrize(("subjects", "expected"), [(2, "takes 4 or more"), (4, "like them")])
def test_what_generalises_is_stated_apart(subjects, expected):
    row = findings_of(rivals(subjects=subjects)).iloc[-1]
    assert wording.agreement(row) == f"{subjects} of {subjects} subjects"
    assert expected in wording.new_subjects(row, 0.9, fewest=4)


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
    text = population_methods("net", record | {"preprocess": None, "descriptions": None})
    assert "precomputed features" in text
    assert "pixels" not in text


def test_given_matrices_are_not_described_as_trials_and_channels():
    subject = {"images": 92, "trials": 184, "channels": 92, "reading": {"rdms": 2}}
    expected = "Each of 4 subjects had 2 precomputed dissimilarity matrices of 92 images."
    assert recording_methods([subject] * 4) == expected
