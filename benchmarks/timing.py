"""Time a call in CPU seconds, which other load on the machine disturbs least."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def timed(call: Callable[[], Result], rounds: int = 1) -> tuple[float, Result]:
    """Give the least time of some rounds, and the result."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result
