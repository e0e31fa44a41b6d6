"""What a trainer's data looks like to the loop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Callable, NamedTuple

import torch

PADDING = -100  # the target that cross_entropy ignores


class Batch(NamedTuple):
    inputs: tuple[torch.Tensor, ...]
    target: torch.Tensor  # one class for each row of the model's output
    items: int  # known on the host, so that counting never waits for the device

    def to(self, device: torch.device) -> Batch:
        if self.target.device == device:
            return self
        inputs = tuple(tensor.to(device, non_blocking=True) for tensor in self.inputs)
        return Batch(inputs, self.target.to(device, non_blocking=True), self.items)


@dataclass(frozen=True)
class Data:
    batches: Iterator[Batch]  # endless, and on the job's device
    unit: str
    held_out: Callable[[], Iterable[Batch]] | None = None
    per_pass: int | None = None  # this worker's batches in one pass, where there is such a thing
    queued: int = 0  # batches that a loader may hold ready
