"""What the frame around a job does to its process."""

import subprocess
import sys

import pytest

from tests.support.workflow import ROOT


def python(program, folder):
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("ours", [True, False])
def test_only_our_scripts_import_without_collecting_garbage(tmp_path, ours):
    script = (ROOT if ours else tmp_path) / "workflow" / "scripts" / "score.py"
    program = f"""
__file__ = {str(script)!r}
import gc
from integrated_reliability.pipeline.jobs import logged
print(gc.isenabled())
with logged("job.log"):
    print(gc.isenabled())
"""
    assert python(program, tmp_path).stdout.decode().split() == [str(not ours), "True"]


def test_without_a_terminal_a_slow_loop_reports_to_the_log(tmp_path):
    program = """
import itertools, tqdm.std
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.common.progress import progress
tqdm.std.time = itertools.count(0, 20).__next__
with logged("job.log"):
    for _ in progress(range(2), "Seeds"):
        list(progress(range(3), "Batches"))
"""
    assert python(program, tmp_path).stderr == b""
    assert "Batches:  67% 2/3" in (tmp_path / "job.log").read_text()
