import numpy as np
import pandas as pd
import pytest

from integrated_reliability.figures.selection import with_one_asymptote
from integrated_reliability.report import wording
from integrated_reliability.report.findings import findings_table
from integrated_reliability.stats.inference.verdicts import Reason
from tests.support.figures import averaged, results


def finding(tables=None, baselines=(), **options):
    tables = tables or results(bases=("channel",), **options)
    table = findings_table(tables.pooled, tables.gap, tables.plan, tables.ranking, baselines)
    (row,) = with_one_asymptote(table).to_dict("records")
    return row


def test_a_planted_mismatch_is_put_into_words():
    row = finding(similarity=0.6)
    assert (row["layer"], row["verdict"], row["layers_mismatch"]) == ("late", "mismatch", 2)
    assert row["corrected"] == pytest.approx(0.6, abs=0.1)
    assert wording.phrase(row) == "falls short of the brain"
    asymptote = "{asymptote:.2f} ({asymptote_low:.2f} to {asymptote_high:.2f})".format(**row)
    assert wording.tested(row, 0.9).endswith(f"is {asymptote}.")
    bounds = "{corrected:.2f} ({corrected_low:.2f} to {corrected_high:.2f})".format(**row)
    assert f"fully corrected score is {bounds}" in wording.scores(row)
    assert f"brain noise {1 - row['r_yy'] ** 0.5:.2f}" in wording.gap(row)
    assert "would not remove the shortfall" in wording.next_step(row)
    assert f"{row['gain_from_doubling_images']:.3f} for images" in wording.forecast(row)


def test_a_single_network_gets_a_verdict_and_is_not_told_to_get_seeds():
    row = finding(seeds=1, similarity=0.6)
    assert wording.verdict(row) == "network_mismatch"
    assert wording.tested(row, 0.9).startswith("Its asymptote")
    assert f"as low as {row['brain_asymptote'] ** 2:.2f}" in wording.next_step(row)
    assert "includes any seed variation" in wording.gap(row)
    said = wording.scores(row) + wording.next_step(row) + wording.forecast(row)
    assert "seeds" not in said
    assert "undefined" not in said


def test_a_baseline_is_no_network():
    row = finding(baselines=["population"], seeds=1, similarity=0.6)
    say = (wording.verdict, wording.phrase, wording.scores, wording.next_step)
    said = " ".join(each(row) for each in say)
    assert said.startswith("mismatch")
    assert [word for word in ("network", "seed", "training run") if word in said] == []


@pytest.mark.parametrize(
    ("images", "expected"), [(2400, "About 2,400"), (np.inf, "too near the margin")]
)
def test_a_wide_layer_says_what_is_measured_and_what_would_settle_it(images, expected):
    wide = {"verdict": "undetermined", "reason_code": "extrapolated", "images_to_settle": images}
    row = finding(seeds=1) | wide | {"brain_asymptote_floor": 0.61}
    assert "measured up to 0.61, extrapolated beyond" in wording.tested(row, 0.9)
    assert expected in wording.reason(row)
    assert "ewer units" in wording.reason(row)


def test_averaged_data_are_pointed_to_what_works_and_not_to_more_trials():
    row = finding(averaged())
    step = wording.next_step(row)
    assert all(word in step for word in ("ranking", "cka or rsa", "columns: {reliability"))
    assert not any(word in step for word in ("twice", "more trials"))
    assert wording.verdict(row) == wording.gap(row) == wording.forecast(row) == ""


def test_without_the_control_the_next_step_is_to_switch_it_on():
    assert "analysis.control: true" in wording.next_step(finding(control=False))


def test_an_interval_shows_on_which_side_of_the_margin_it_ends():
    row = {"x": 0.85, "x_low": 0.8, "x_high": 0.897}
    assert wording.interval(row, "x", margin=0.9) == "0.85 (0.800 to 0.897)"


def test_the_group_speaks_for_its_subjects_in_the_order_of_the_bases():
    tables = results()

    def with_group(table):
        between = table[table["basis"] == "model_pc"].assign(replicates="subjects")
        groups = pd.concat([between, table]).assign(subject="all subjects", r_xy=0.123)
        return pd.concat([table, table.assign(subject="other"), groups])

    plan = pd.concat([tables.plan, tables.plan.assign(subject="other", next_step="seeds")])
    findings = findings_table(
        with_group(tables.pooled), with_group(tables.gap), plan, tables.ranking
    )
    assert findings["basis"].tolist() == ["channel", "brain_pc", "model_pc", "model_pc"]
    assert findings["replicates"].tolist() == [*["trials"] * 3, "subjects"]
    assert set(findings["r_xy"]) == {0.123}
    assert findings["next_step_seeds"][0] >= 1
    assert findings.filter(like="next_step_").sum(axis=1).tolist() == [2, 2, 2, 0]
    assert wording.verdict(findings.iloc[3]) == ""


def test_scores_are_written_unclipped():
    row = {"x": 1.104, "x_low": -0.001, "x_high": np.inf}
    assert wording.interval(row, "x") == "1.10 (0.00 to ∞)"


def test_every_reason_has_a_next_step():
    assert set(wording.NEXT_STEPS) == set(Reason)
