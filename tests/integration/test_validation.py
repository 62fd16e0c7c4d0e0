import pytest

from integrated_reliability.storage.tables import read_table
from integrated_reliability.validation.studies import STUDIES
from tests.support.projects import FEATURES, lab_config, write_lab
from tests.support.workflow import planned, run

pytestmark = pytest.mark.slow


def test_the_target_holds_every_study_and_one_of_them_runs(tmp_path):
    config = lab_config(FEATURES)
    assert planned(write_lab(tmp_path), config, "validation")["run_study"] == len(STUDIES)
    run(tmp_path, config, "results/validation/studies/bias.tsv")
    table = read_table(tmp_path / "results/validation/studies/bias.tsv")
    assert set(table["met"].dropna()) == {"yes"}
