import psutil
import pytest

from integrated_reliability.pipeline.machine import memory_for_jobs_mb


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": 10**8}),
        ("0::/job/step", {"job/memory.max": 10**8, "job/step/memory.max": "max"}),
        ("3:cpu:/\n2:memory:/docker/a", {"memory/memory.limit_in_bytes": 10**8}),
    ],
)
def test_jobs_fit_the_tightest_control_group(tmp_path, membership, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert memory_for_jobs_mb(tmp_path) == 90


def test_jobs_fit_a_machine_without_control_groups(tmp_path):
    assert 0.8 < memory_for_jobs_mb(tmp_path) * 1e6 / psutil.virtual_memory().total < 1
