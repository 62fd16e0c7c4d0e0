"""Time a call in CPU seconds, which other load on the machine disturbs least."""

import os
from collections.abc import Callable
from typing import TypeVar

from threadpoolctl import threadpool_info

Result = TypeVar("Result")


def cpu_seconds() -> float:
    """Give the time of this process, and of the children that it has waited for."""
    return sum(os.times()[:4])


def timed(call: Callable[[], Result], rounds: int = 1) -> tuple[float, Result]:
    """Give the least time of some rounds, and the result."""
    times = []
    for _ in range(rounds):
        start = cpu_seconds()
        result = call()
        times.append(cpu_seconds() - start)
    return min(times), result


def kernel() -> str:
    """Name the BLAS library and its kernel, which set the speed of every matrix product."""
    found = (one for one in threadpool_info() if one["user_api"] == "blas")
    return ", ".join(sorted({f"{one['internal_api']} {one.get('architecture')}" for one in found}))
