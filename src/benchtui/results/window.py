"""Telemetry summed over one process's measured window."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from benchtui.results.history import Sample, number, readings

# Each meter has its mean. Some are judged on an extreme, which costs another pass.
_METERS: dict[str, Callable[..., float] | None] = {
    "load": None,
    "power": None,
    "sm_clock": None,
    "power_limit": min,
    "mem_used": max,
    "temp": max,
    "pcie_width": min,
    "ecc": max,
}
_USAGE = ("cpu", "read")


class Meter:
    __slots__ = ("_extreme", "count", "extreme", "total")

    def __init__(self, extreme: Callable[..., float] | None = None) -> None:
        self._extreme = extreme
        self.count = 0
        self.total = 0.0
        self.extreme: float | None = None

    def add(self, values: Sequence[Any]) -> None:
        try:
            total = sum(values, 0.0)
        except (TypeError, OverflowError):
            total = math.nan
        if not math.isfinite(total):
            values = [value for value in values if number(value) is not None]
            total = sum(values, 0.0)
        if values:
            self.count += len(values)
            self.total += total
            if self._extreme:
                own = self._extreme(values)
                self.extreme = own if self.extreme is None else self._extreme(self.extreme, own)

    @property
    def mean(self) -> float | None:
        # Rounded, so that the order in which a live run was summed cannot tip a check.
        return round(self.total / self.count, 9) if self.count else None


class Batch:
    """Samples read together, turned into columns once for all the windows that want them."""

    def __init__(self, samples: list[Sample], offsets: list[int], gpus: int) -> None:
        self.samples = samples
        self.offsets = offsets  # where each line starts in the file, then where the last ends
        self.times: list[float] = [sample["t"] for sample in samples]
        self.host_cpu = [sample.get("cpu") for sample in samples]
        self.procs = _objects(samples, "procs")
        self._gpus = gpus
        self._arrays = _objects(samples, "gpus")
        self._columns: dict[str, list[tuple[Any, ...]]] = {}

    def columns(self, meter: str) -> list[tuple[Any, ...]]:
        """For each GPU, its value in each sample; nothing at all if no sample has this meter."""
        if meter not in self._columns:
            rows: list[Any] = [arrays.get(meter) for arrays in self._arrays]
            if not any(rows):
                rows = []
            elif set(map(type, rows)) != {list} or set(map(len, rows)) != {self._gpus}:
                rows = [readings(sample, meter, self._gpus) for sample in self.samples]
            self._columns[meter] = list(zip(*rows, strict=True))
        return self._columns[meter]


def _objects(samples: list[Sample], key: str) -> list[Sample]:
    return [value if type(value := sample.get(key)) is dict else {} for sample in samples]


class GpuWindow:
    def __init__(self) -> None:
        self.samples = 0
        self.meters = {name: Meter(extreme) for name, extreme in _METERS.items()}
        self.reasons: Counter[int] = Counter()  # samples for each bit mask
        self.foreign: tuple[float, str] | None = None  # the largest: its MiB and who it is
        self.error: str | None = None

    def add(self, batch: Batch, position: int, part: slice) -> None:
        self.samples += part.stop - part.start
        for name, meter in self.meters.items():
            if columns := batch.columns(name):
                meter.add(columns[position][part])
        if columns := batch.columns("reasons"):
            masks = filter(None, columns[position][part])
            self.reasons.update([mask for mask in masks if type(mask) is int])
        if columns := batch.columns("error"):
            self.error = self.error or next(map(str, filter(None, columns[position][part])), None)
        if columns := batch.columns("foreign"):
            for others in filter(None, columns[position][part]):
                self._take_foreign(others)

    def _take_foreign(self, others: object) -> None:
        for other in others if isinstance(others, list) else ():
            match other:
                case [pid, memory, name]:
                    found = (number(memory) or 0.0, f"{name}, pid {pid}" if name else f"pid {pid}")
                    self.foreign = max(found, self.foreign or found)

    def share(self, bits: int) -> float:
        """The share of the samples in which one of these clock event reasons was set."""
        hits = sum(samples for mask, samples in self.reasons.items() if mask & bits)
        return hits / self.samples if hits else 0.0


class Window:
    """A sample belongs here only once a later record has arrived, which may take hours.

    So no sample waits in memory: the window remembers a place in the telemetry file, and the
    follower reads from there again when the window has grown.
    """

    def __init__(self, process_id: str, positions: Sequence[int], origin: int) -> None:
        self._id = process_id
        self._positions = positions
        self._origin = origin
        self.start: float | None = None
        self.end = -math.inf
        self._clear()

    def _clear(self) -> None:
        self.offset = self._origin
        self.samples = 0
        self.gpus = [GpuWindow() for _ in self._positions]
        self.host_cpu = Meter()
        self.usage = {name: Meter() for name in _USAGE}
        self._next = self._summed = -math.inf  # the times of the samples on each side of `offset`

    def aim(self, start: float, end: float) -> None:
        if self.start is not None and (start != self.start or end < self._summed):
            self._clear()
        self.start, self.end = start, end

    @property
    def brief(self) -> bool:
        """NVML averages the load over up to a second, so here it would tell of the time before."""
        return self.start is not None and self.end - self.start < 1.0

    @property
    def open(self) -> bool:
        """Whether the sample at `offset` may belong here."""
        return self.start is not None and self._next <= self.end

    def take(self, batch: Batch) -> bool:
        """Sum what belongs here. True if anything did."""
        if self.start is None or not self.open or self.offset >= batch.offsets[-1]:
            return False
        first = bisect_left(batch.offsets, self.offset)
        stop = bisect_right(batch.times, self.end, first)
        part = slice(bisect_left(batch.times, self.start, first, stop), stop)
        self.offset = batch.offsets[stop]
        if stop < len(batch.times):
            self._next = batch.times[stop]
        if part.start == stop:
            return False
        self._summed = batch.times[stop - 1]
        self.samples += stop - part.start
        for position, gpu in zip(self._positions, self.gpus, strict=True):
            gpu.add(batch, position, part)
        self.host_cpu.add(batch.host_cpu[part])
        trees = [procs.get(self._id) for procs in batch.procs[part] if procs]
        own = [tree for tree in trees if type(tree) is dict]
        for name, meter in self.usage.items():
            meter.add([tree.get(name) for tree in own])
        return True
