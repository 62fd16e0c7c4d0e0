import pandas as pd
import pytest
from matplotlib.figure import Figure

from integrated_reliability.storage.tables import read_table
from integrated_reliability.validation.evidence import Evidence
from integrated_reliability.validation.figure import plot_evidence
from integrated_reliability.validation.studies import STUDIES, run_study
from tests.support.workflow import ROOT

PUBLISHED = ROOT / "results/published/validation/evidence.tsv"


@pytest.mark.parametrize(
    ("value", "bounds", "met"),
    [
        (0.95, (0.93, 0.97), "yes"),
        (0.92, (0.93, 0.97), "no"),
        (0.98, (None, 0.97), "no"),
        (float("nan"), (0.9, None), "no"),
        (0.1, (), ""),
    ],
)
def test_a_miss_is_called_a_miss(value, bounds, met):
    assert Evidence("case", "measure", value, 1, *bounds).met == met


def test_the_published_bias_is_what_the_code_gives():
    published = read_table(PUBLISHED).query("study == 'bias'").reset_index()
    pd.testing.assert_series_equal(run_study("bias")["value"], published["value"], atol=1e-4)


def test_the_figure_draws_every_published_case_of_coverage():
    evidence, figure = read_table(PUBLISHED), Figure()
    assert set(evidence["study"]) == set(STUDIES)
    plot_evidence(evidence, figure)
    coverage = evidence[evidence["study"].str.endswith("coverage")].query("measure != 'bias'")
    drawn = figure.axes[0].collections[0].get_offsets()[:, 1]
    assert sorted(drawn) == pytest.approx(sorted(coverage["value"]))
