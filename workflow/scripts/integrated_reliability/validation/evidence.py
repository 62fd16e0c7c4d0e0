"""One measurement of the method."""

from typing import NamedTuple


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
