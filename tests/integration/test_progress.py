"""A run shows its progress, and keeps Snakemake's full text in the log."""

import pytest
import yaml

from tests.support.workflow import ROOT, run

pytestmark = pytest.mark.slow
CONFIG = {"datasets": [{"name": "demo", "kind": "demo", "voxels": 10}]}
TARGET = "results/demo/synthetic/nsddata/ppdata/subj01/func1pt8mm/roi/fully_explained.nii.gz"
JOB_TEXT = "write_demo_anatomy:\n"


@pytest.mark.parametrize("as_module", [False, True])
def test_the_text_of_a_job_is_only_in_the_log(tmp_path, as_module):
    (tmp_path / "Snakefile").write_text(
        f"module ours:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: config\n"
        "use rule * from ours as ours_*\n"
    )
    whole = yaml.safe_load((ROOT / "config.yaml").read_text()) | CONFIG
    printed = run(tmp_path, whole, TARGET, root=tmp_path if as_module else ROOT)
    assert printed.count("1 of 1 jobs done") == 1
    assert JOB_TEXT not in printed
    (log,) = (tmp_path / ".snakemake/log").iterdir()
    assert JOB_TEXT in log.read_text()


def test_the_text_comes_back_on_request(tmp_path):
    printed = run(tmp_path, CONFIG, TARGET, "-p")
    assert JOB_TEXT in printed
    assert "jobs done" not in printed


def test_finished_jobs_leave_no_timers_that_would_keep_the_scheduler_busy(tmp_path):
    (tmp_path / "Snakefile").write_text(
        f"import threading\ninclude: {str(ROOT / 'Snakefile')!r}\n"
        "rule touched:\n    output: touch('{number}.txt')\n    shell: 'true'\n"
        "onsuccess:\n"
        "    timers = [t for t in threading.enumerate() if isinstance(t, threading.Timer)]\n"
        "    print(sum(not t.finished.is_set() for t in timers), 'timers')\n"
    )
    targets = [f"{number}.txt" for number in range(20)]
    printed = run(tmp_path, CONFIG, *targets, root=tmp_path).splitlines()
    assert "0 timers" in printed
