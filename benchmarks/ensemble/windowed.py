"""SGD that steers its own learning rate by the loss."""

from __future__ import annotations

import math

import torch


class WindowedRate:
    """Lowers the rate after a window whose mean loss is not under the previous window's.

    Once under the floor, the rate goes back to where it began. It is all tensor arithmetic, so a
    window may end in the middle of an epoch without the host waiting for the device.
    """

    def __init__(self, lr: float, factor: float, floor: float, device: torch.device) -> None:
        self.lr = torch.tensor(lr, device=device)  # the optimiser holds this very tensor
        self._first, self._factor, self._floor = lr, factor, floor
        self._previous = torch.tensor(math.inf, device=device)
        self._sum = torch.zeros((), device=device)
        self._count = 0

    def add(self, loss: torch.Tensor) -> None:
        self._sum += loss
        self._count += 1

    def close_window(self) -> None:
        if not self._count:
            return
        mean = self._sum / self._count
        lowered = torch.where(mean < self._previous, self.lr, self.lr * self._factor)
        self.lr.copy_(lowered.masked_fill(lowered < self._floor, self._first))
        self._previous, self._count = mean, 0
        self._sum.zero_()

    def forget(self) -> None:
        """Start afresh."""
        self.lr.fill_(self._first)
        self._previous = torch.full_like(self._previous, math.inf)
        self._sum.zero_()
        self._count = 0
