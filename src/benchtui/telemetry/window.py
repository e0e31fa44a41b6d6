"""Readings summed up over a stretch of time.

Windows never change. Two that follow one another merge into a longer one, so a run of any length
takes the same memory, and its extremes are the true ones.
"""

from __future__ import annotations

import functools
import math
import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from benchtui.telemetry.meters import GPU_METERS, Meter
from benchtui.telemetry.sample import ForeignProcess, Xid


class Reading(NamedTuple):
    """A value, and the time on the node's clock at which it was read."""

    value: float
    at: float


class MeterSummary(NamedTuple):
    """One meter's readings over a window. There is at least one."""

    meter: Meter
    samples: int
    total: float
    extreme: Reading  # the highest or the lowest, as the meter says, when it was first seen
    first: Reading
    last: Reading
    masks: Counter[float] | None = None  # for flags: the number of samples with each mask

    @property
    def mean(self) -> float:
        # Rounded, so that the order in which a live run was summed cannot tip a check.
        return round(self.total / self.samples, 9)

    @property
    def growth(self) -> float:
        """How much a counter went up. One that was reset meanwhile does not count as negative."""
        return max(0, self.extreme.value - self.first.value)

    def figures(self) -> dict[str, float | str]:
        """Return what a report says of this meter, by the names that JSON and CSV use."""
        if self.masks is not None:
            return {"bits": functools.reduce(operator.or_, map(int, self.masks))}
        figures: dict[str, float | str] = {
            "unit": self.meter.unit.stored,
            "extreme": self.extreme.value,
        }
        if self.meter.kind == "counter":
            return {**figures, "growth": self.growth}
        if self.meter.kind == "state":
            return figures
        return {**figures, "mean": round(self.mean, 4)}

    @property
    def seconds(self) -> float:
        """The time from its first reading to its last."""
        return self.last.at - self.first.at

    def merged(self, later: MeterSummary) -> MeterSummary:
        """Return the summary of this window followed by a later one."""
        if self.meter.extreme == "highest":
            is_surpassed = later.extreme.value > self.extreme.value
        else:
            is_surpassed = later.extreme.value < self.extreme.value
        extreme = self.extreme
        if is_surpassed:
            extreme = later.extreme
        masks = None
        if self.masks and later.masks:
            masks = self.masks + later.masks
        samples = self.samples + later.samples
        total = self.total + later.total
        return MeterSummary(self.meter, samples, total, extreme, self.first, later.last, masks)


Summaries = Mapping[str, MeterSummary]  # by the meter's name; one with no reading is absent
NO_SUMMARIES: Summaries = MappingProxyType({})


def summarise(meter: Meter, times: Sequence[float], values: list[float]) -> MeterSummary | None:
    """Sum up a meter's values, without the unknown and impossible ones. None if none is left."""
    summary = _summarise_sound(meter, times, values)
    if summary is not None:
        return summary
    kept = [index for index, value in enumerate(values) if meter.is_possible(value)]
    return _summarise_sound(meter, [times[i] for i in kept], [values[i] for i in kept])


def summarise_constant(meter: Meter, times: Sequence[float], value: float) -> MeterSummary | None:
    """Sum up a meter that stood still, as most of them do most of the time."""
    if not meter.is_possible(value):
        return None
    masks = None
    if meter.kind == "flags":
        masks = Counter({value: len(times)})
    first = _reading(value, times[0])
    last = Reading(first.value, times[-1])
    return MeterSummary(meter, len(times), value * len(times), first, first, last, masks)


def _summarise_sound(
    meter: Meter, times: Sequence[float], values: list[float]
) -> MeterSummary | None:
    """Sum up values without a loop in Python, or return None unless all of them are possible."""
    if not values:
        return None
    total = sum(values)
    lowest = min(values)
    highest = max(values)
    if math.isnan(total) or not meter.is_possible(lowest) or not meter.is_possible(highest):
        return None
    extreme = highest
    if meter.extreme == "lowest":
        extreme = lowest
    masks = None
    if meter.kind == "flags":
        masks = Counter(values)
    return MeterSummary(
        meter,
        len(values),
        total,
        extreme=_reading(extreme, times[values.index(extreme)]),
        first=_reading(values[0], times[0]),
        last=_reading(values[-1], times[-1]),
        masks=masks,
    )


def _reading(value: float, at: float) -> Reading:
    """Return a reading, with a whole number as an int, so that reports say 3 errors and not 3.0."""
    if value.is_integer():
        return Reading(int(value), at)
    return Reading(value, at)


def merge(earlier: Summaries, later: Summaries) -> Summaries:
    """Return each meter's summary over two windows that follow one another."""
    if not later:
        return earlier
    merged = dict(earlier)
    for name, summary in later.items():
        if name in earlier:
            merged[name] = earlier[name].merged(summary)
        else:
            merged[name] = summary
    return merged


def in_table_order(summaries: Summaries) -> Summaries:
    """Return a GPU's summaries in the order of the table of meters."""
    return {name: summaries[name] for name in GPU_METERS if name in summaries}


def mean(summaries: Summaries, name: str) -> float | None:
    """Return a meter's mean, or None if it has no reading."""
    if name not in summaries:
        return None
    return summaries[name].mean


def extreme(summaries: Summaries, name: str) -> float | None:
    """Return a meter's highest or lowest reading, as its row says, or None if it has none."""
    if name not in summaries:
        return None
    return summaries[name].extreme.value


class GpuError(NamedTuple):
    """That a GPU stopped answering."""

    kind: str  # "lost" or "hung"
    at: float


class GpuWindow(NamedTuple):
    """What one GPU showed over a stretch of time."""

    samples: int = 0
    meters: Summaries = NO_SUMMARIES
    foreign: ForeignProcess | None = None  # of those seen, the one that held the most memory
    error: GpuError | None = None  # the first; a recovery does not clear it
    xids: tuple[Xid, ...] = ()  # the first of each number

    def mean(self, name: str) -> float | None:
        return mean(self.meters, name)

    def extreme(self, name: str) -> float | None:
        return extreme(self.meters, name)

    def samples_with(self, name: str, bits: int, *, unless: int = 0) -> int:
        """Count the samples in whose mask one of `bits` was set, and none of `unless`."""
        if name not in self.meters:
            return 0
        masks = self.meters[name].masks or Counter()
        return sum(n for mask, n in masks.items() if int(mask) & bits and not int(mask) & unless)

    def merged(self, later: GpuWindow) -> GpuWindow:
        """Return this window followed by a later one."""
        return GpuWindow(
            self.samples + later.samples,
            merge(self.meters, later.meters),
            largest_foreign([self.foreign, later.foreign]),
            self.error or later.error,
            first_of_each((*self.xids, *later.xids)),
        )


def first_of_each(xids: Sequence[Xid]) -> tuple[Xid, ...]:
    """Keep the first Xid of each number, since a sick GPU may repeat one without end."""
    first: dict[int, Xid] = {}
    for xid in xids:
        first.setdefault(xid.number, xid)
    return tuple(first.values())


def largest_foreign(processes: Sequence[ForeignProcess | None]) -> ForeignProcess | None:
    """Return the first of the processes that hold the most memory."""
    return max(filter(None, processes), key=lambda process: process.memory or 0, default=None)


class NodeWindow(NamedTuple):
    """What a node, its GPUs and its ports showed over a stretch of time."""

    gpus: tuple[GpuWindow, ...] = ()
    ports: tuple[Summaries, ...] = ()
    samples: int = 0
    host: Summaries = NO_SUMMARIES
    began: float | None = None  # the time of its first sample

    @classmethod
    def empty(cls, gpu_count: int, port_count: int) -> NodeWindow:
        return cls((GpuWindow(),) * gpu_count, (NO_SUMMARIES,) * port_count)

    def merged(self, later: NodeWindow) -> NodeWindow:
        """Return this window followed by a later one."""
        if not self.samples:
            return later
        return NodeWindow(
            tuple(map(GpuWindow.merged, self.gpus, later.gpus)),
            tuple(map(merge, self.ports, later.ports)),
            self.samples + later.samples,
            merge(self.host, later.host),
            self.began,
        )
