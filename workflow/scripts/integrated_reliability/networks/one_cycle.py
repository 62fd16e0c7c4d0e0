"""SGD with Nesterov momentum on PyTorch's one-cycle schedule.

PyTorch's optimiser classes import its compiler, which takes longer than training a small network.
"""

import math
from collections.abc import Iterable

import torch
from torch.optim.sgd import sgd


def _between(start: float, end: float, share: float) -> float:
    return end + (start - end) / 2 * (math.cos(math.pi * share) + 1)


def rate_and_momentum(step: int, steps: int, peak_rate: float) -> tuple[float, float]:
    """Give `OneCycleLR`'s defaults at a step: the rate rises for 30% of them, and then falls."""
    peak, first_rate = 0.3 * steps - 1, peak_rate / 25
    if step <= peak:
        share = step / peak
        return _between(first_rate, peak_rate, share), _between(0.95, 0.85, share)
    share = (step - peak) / (steps - 1 - peak)
    return _between(peak_rate, first_rate / 1e4, share), _between(0.85, 0.95, share)


class OneCycleSGD:
    """Lowers a loss in `steps` steps."""

    def __init__(
        self, parameters: Iterable[torch.Tensor], steps: int, peak_rate: float, weight_decay: float
    ) -> None:
        self._parameters = list(parameters)
        self._velocities: list[torch.Tensor | None] = [None] * len(self._parameters)
        self._schedule = (rate_and_momentum(step, steps, peak_rate) for step in range(steps))
        self._weight_decay = weight_decay

    def step(self, loss: torch.Tensor) -> None:
        """Move the parameters down the gradient of `loss`."""
        rate, momentum = next(self._schedule)
        gradients = list(torch.autograd.grad(loss, self._parameters))
        with torch.no_grad():
            sgd(
                self._parameters,
                gradients,
                self._velocities,
                lr=rate,
                momentum=momentum,
                weight_decay=self._weight_decay,
                nesterov=True,
                dampening=0,
                maximize=False,
            )
