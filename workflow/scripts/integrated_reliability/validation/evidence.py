"""One measurement of the method, and the name of its case."""

from dataclasses import asdict
from typing import Any, NamedTuple


def departures(design: Any, *always: str) -> str:
    """List the fields in which a dataclass departs from its defaults, and those named `always`."""
    usual = asdict(type(design)()) | dict.fromkeys(always)
    return ", ".join(f"{key} {own}" for key, own in asdict(design).items() if own != usual[key])


class Evidence(NamedTuple):
    """A `measure` in a `case`, from `n` values, and the range that it should lie in, if any."""

    case: str
    measure: str
    value: float
    n: int
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> str:
        """Say `yes` or `no`, or nothing for a case that only shows where the method stops."""
        if self.at_least is None and self.at_most is None:
            return ""
        above = self.at_least is None or self.value >= self.at_least
        return "yes" if above and (self.at_most is None or self.value <= self.at_most) else "no"
