"""The default config, as `make demo` runs it."""

import pytest

from integrated_reliability.storage.tables import read_table
from tests.support.workflow import run

pytestmark = pytest.mark.slow


def test_the_two_regions_get_their_planted_verdicts(tmp_path):
    printed = run(tmp_path, {}, cores=2)
    assert "Figures are in" in printed
    assert len(printed.splitlines()) < 100
    assert "Nothing to be done" in run(tmp_path, {}, cores=2)
    # The brain is made from the last layer.
    pooled = read_table(tmp_path / "results/demo/pooled.tsv").query("layer == 'stage2'")
    assert pooled["synthetic"].all()
    right, wrong = (
        pooled[pooled["region"] == name] for name in ("fully_explained", "partly_missed")
    )
    assert "mismatch" not in set(right["verdict"])
    assert set(right.query("basis == 'channel'")["verdict"]) == {"reliability_limited"}
    assert "reliability_limited" not in set(wrong["verdict"])
    # `model_pc` gives no verdict.
    assert set(wrong.query("ranks == 'all' and basis != 'model_pc'")["verdict"]) == {"mismatch"}
    for region, truth in ((right, 1), (wrong, 0.6)):
        asymptotes = region.query("basis == 'channel'")["asymptote"]
        assert asymptotes.to_numpy() == pytest.approx(truth, abs=0.05)
