"""How much memory the jobs of a local run may share."""

from contextlib import suppress
from pathlib import Path

import psutil

# The rest is for Snakemake and the system.
_SHARE = 0.9


def _container_limits(root: Path) -> list[int]:
    """List the limits, in bytes, of this process's control groups and of those above them."""
    memberships = root / "proc/self/cgroup"
    limits = []
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, name = "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            # A group without a limit has no such file, or says "max".
            with suppress(OSError, ValueError):
                limits.append(int((root / mount / folder / name).read_text()))
    return limits


def memory_for_jobs_mb(root: Path = Path("/")) -> int:
    """Give most of the machine's memory, or of a container's or an allocation's if that is less."""
    return int(_SHARE * min([psutil.virtual_memory().total, *_container_limits(root)]) / 1e6)
