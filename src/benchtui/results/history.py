"""A node's meters over the whole run, in bounded memory."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

HOST_METERS = ("cpu", "mem_used")
GPU_METERS = ("load", "mem_used", "temp", "power", "sm_clock")
_MOST_FRAMES = 240

Sample = dict[str, Any]


@dataclass(frozen=True, slots=True)
class MeterHistory:
    """Evenly spaced samples, 240 at most. A series is built only when a screen asks for it."""

    # A frame holds the time, HOST_METERS, then GPU_METERS for each GPU. NaN is unknown.
    frames: tuple[array[float], ...] = ()

    def times(self) -> list[float]:
        """Seconds since the node's first sample."""
        return [frame[0] - self.frames[0][0] for frame in self.frames]

    def host(self, meter: str) -> list[float | None]:
        return self._series(1 + HOST_METERS.index(meter))

    def gpu(self, position: int, meter: str) -> list[float | None]:
        first = 1 + len(HOST_METERS) + position * len(GPU_METERS)
        return self._series(first + GPU_METERS.index(meter))

    def _series(self, column: int) -> list[float | None]:
        return [None if math.isnan(frame[column]) else frame[column] for frame in self.frames]


def number(value: object) -> float | None:
    """A finite number from a file, or None."""
    if (type(value) is float or type(value) is int) and -1e300 < value < 1e300:
        return value
    return None


def readings(sample: Sample, meter: str, gpus: int) -> list[Any]:
    """One of a sample's arrays, with an item for each GPU whatever the line held."""
    arrays = sample.get("gpus")
    values = arrays.get(meter) if type(arrays) is dict else None
    return values if type(values) is list and len(values) == gpus else [None] * gpus


class MeterRecorder:
    """Keeps every Nth sample, and doubles N whenever the history is full."""

    def __init__(self, gpus: int) -> None:
        self.history = MeterHistory()
        self._gpus = gpus
        self._seen = 0
        self._stride = 1

    def add(self, samples: Sequence[Sample]) -> None:
        frames = self.history.frames
        while self._seen + len(samples) > _MOST_FRAMES * self._stride:
            frames = frames[::2]
            self._stride *= 2
        kept = samples[-self._seen % self._stride :: self._stride]
        self._seen += len(samples)
        self.history = MeterHistory(frames + tuple(map(self._frame, kept)))

    def _frame(self, sample: Sample) -> array[float]:
        values: list[Any] = [sample["t"], *map(sample.get, HOST_METERS)]
        for gpu in zip(*(readings(sample, m, self._gpus) for m in GPU_METERS), strict=True):
            values += gpu
        try:
            return array("d", values)
        except (TypeError, OverflowError):
            return array("d", [math.nan if number(value) is None else value for value in values])
