import inspect

import numpy as np
import pandas as pd
import pytest

from integrated_reliability.report import wording
from integrated_reliability.report.findings import findings_table
from integrated_reliability.tables import verdicts
from tests.support.figures import results


def finding(**options):
    tables = results(bases=("channel",), **options)
    (row,) = findings_table(tables.pooled, tables.gap, tables.plan, tables.ranking).to_dict(
        "records"
    )
    return row


def test_a_planted_mismatch_is_put_into_words():
    row = finding(similarity=0.6)
    assert (row["layer"], row["verdict"], row["layers_mismatch"]) == ("late", "mismatch", 2)
    assert row["corrected"] == pytest.approx(0.6, abs=0.1)
    assert "lack signal" in wording.headline(row)
    asymptote = "{asymptote:.2f} ({asymptote_low:.2f} to {asymptote_high:.2f})".format(**row)
    assert wording.reason(row, 0.9).startswith(f"The asymptote is {asymptote}.")
    assert "12 units" in wording.short_reason(row)
    bounds = "{corrected:.2f} ({corrected_low:.2f} to {corrected_high:.2f})".format(**row)
    assert f"{bounds} corrected for seed variation" in wording.scores(row)
    assert f"brain noise {1 - row['r_yy'] ** 0.5:.2f}" in wording.gap(row)
    assert "would not remove the shortfall" in wording.next_step(row)
    assert f"{row['gain_from_doubling_images']:.3f} for images" in wording.forecast(row)


def test_reaching_the_ceiling_is_not_called_proof():
    assert "no proof" in wording.headline({"verdict": "reliability_limited", "basis": "channel"})


def test_a_single_network_gets_a_verdict_and_is_not_told_to_get_seeds():
    row = finding(seeds=1, similarity=0.6)
    assert wording.verdict(row) == "network mismatch"
    assert wording.reason(row, 0.9).startswith("The brain asymptote is")
    assert f"as low as {row['brain_asymptote'] ** 2:.2f}" in wording.next_step(row)
    assert "includes any seed variation" in wording.gap(row)
    said = wording.scores(row) + wording.next_step(row) + wording.forecast(row)
    assert "seeds" not in said
    assert "undefined" not in said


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
    assert wording.verdict(findings.iloc[3]) == "no verdict"


def test_scores_are_written_unclipped():
    row = {"x": 1.104, "x_low": -0.001, "x_high": np.inf}
    assert wording.interval(row, "x") == "1.10 (0.00 to ∞)"


def test_each_remedy_answers_a_reason_that_the_tables_give():
    source = inspect.getsource(verdicts)
    assert [cause for cause in wording._REMEDIES if cause not in source] == []
