"""The default config, as `make demo` runs it."""

import pytest

from integrated_reliability.storage.tables import read_table
from tests.support.workflow import run

pytestmark = pytest.mark.slow


def test_the_two_regions_get_their_planted_verdicts(tmp_path):
    assert "Figures are in" in run(tmp_path, {}, cores=2)
    assert "Nothing to be done" in run(tmp_path, {}, cores=2)
    # The brain is made from the last layer.
    pooled = read_table(tmp_path / "results/demo/pooled.tsv").query("layer == 'stage2'")
    assert pooled["synthetic"].all()
    right, wrong = (
        pooled[pooled["region"] == name] for name in ("fully_explained", "partly_missed")
    )
    assert "mismatch" not in set(right["verdict"])
    assert set(right.query("basis == 'channel'")["verdict"]) == {"reliability_limited"}
    assert set(wrong.query("ranks == 'all' and replicates == 'trials'")["verdict"]) == {"mismatch"}
    # Between only three subjects the interval is wide, and the verdict may stay undetermined.
    assert "reliability_limited" not in set(wrong["verdict"])
