import numpy as np
import pandas as pd
import pytest

from integrated_reliability.report import wording
from integrated_reliability.report.findings import findings_table
from tests.support.figures import results


def finding(**options):
    tables = results(bases=("channel",), **options)
    (row,) = findings_table(tables.pooled, tables.gap, tables.plan).to_dict("records")
    return row


def test_a_planted_mismatch_is_put_into_words():
    row = finding(similarity=0.6)
    assert (row["layer"], row["verdict"], row["layers_mismatch"]) == ("late", "mismatch", 2)
    assert row["corrected"] == pytest.approx(0.6, abs=0.1)
    assert "differs from the brain" in wording.headline(row)
    bounds = "{corrected:.2f} ({corrected_low:.2f} to {corrected_high:.2f})".format(**row)
    assert f"{bounds} corrected for seed variation" in wording.scores(row)
    assert f"brain noise {1 - row['r_yy'] ** 0.5:.2f}" in wording.gap(row)
    assert wording.next_step(row).startswith("Next step: more trials.")
    assert "Neither would remove the mismatch" in wording.next_step(row)


def test_reaching_the_ceiling_is_not_called_proof():
    assert "no proof" in wording.headline({"verdict": "reliability_limited"})


def test_a_single_network_is_told_what_is_missing():
    row = finding(seeds=1)
    assert "undefined corrected for seed variation" in wording.scores(row)
    assert "no control" in wording.scores(row)
    assert "cannot be split" in wording.gap(row)
    assert wording.next_step(row).startswith("Next step: more seeds")


def test_the_group_speaks_for_its_subjects_in_the_order_of_the_bases():
    tables = results()

    def with_group(table):
        between = table[table["basis"] == "model_pc"].assign(replicates="subjects")
        groups = pd.concat([between, table]).assign(subject="all subjects", r_xy=0.123)
        return pd.concat([table, table.assign(subject="other"), groups])

    plan = pd.concat([tables.plan, tables.plan.assign(subject="other", next_step="seeds")])
    findings = findings_table(with_group(tables.pooled), with_group(tables.gap), plan)
    assert findings["basis"].tolist() == ["channel", "brain_pc", "model_pc", "model_pc"]
    assert findings["replicates"].tolist() == [*["trials"] * 3, "subjects"]
    assert set(findings["r_xy"]) == {0.123}
    assert "more seeds for 1 of 2 subjects" in wording.next_step(findings.iloc[0])
    assert "no forecast" in wording.next_step(findings.iloc[3])


def test_scores_are_written_unclipped():
    row = {"x": 1.104, "x_low": -0.001, "x_high": np.inf}
    assert wording.interval(row, "x") == "1.10 (0.00 to ∞)"
