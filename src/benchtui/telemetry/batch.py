"""Samples that were read together, summed up into windows."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from benchtui.telemetry.columns import Column, SampleColumns
from benchtui.telemetry.meters import GPU_METERS, HOST_METERS, PORT_METERS, PROCESS_METERS, Meter
from benchtui.telemetry.sample import ForeignProcess, Xid, parse_foreign, parse_xids
from benchtui.telemetry.window import (
    NO_SUMMARIES,
    GpuError,
    GpuWindow,
    MeterSummary,
    NodeWindow,
    Summaries,
    first_of_each,
    largest_foreign,
    summarise,
    summarise_constant,
)


class _MeterReadings:
    """One meter's readings on each GPU, or on each port."""

    def __init__(self, meter: Meter, times: list[float], column: Column) -> None:
        self._meter = meter
        self._times = times
        self._column = column
        self._by_constant: dict[float, MeterSummary | None] = {}

    def summary(self, position: int) -> MeterSummary | None:
        """Sum up one GPU's or port's readings."""
        if not self._column.stands_still:
            return summarise(self._meter, self._times, self._column.values(position))
        # Most meters stand still, and at the same value on all of a node's GPUs.
        value = self._column.first_value(position)
        if value not in self._by_constant:
            self._by_constant[value] = summarise_constant(self._meter, self._times, value)
        return self._by_constant[value]


class Batch:
    """Consecutive samples of one node, to which no more are added.

    What is summed up is remembered, since the windows of several processes want the same.
    """

    def __init__(self, samples: SampleColumns) -> None:
        self.samples = samples
        self.times = samples.times
        self._gpus: dict[int, GpuWindow] = {}
        self._parts: dict[tuple[int, int], Batch] = {}

    def part(self, start: int, stop: int) -> Batch:
        """Return the batch of the samples from index `start` up to `stop`."""
        if stop - start == len(self.samples):
            return self
        if (start, stop) not in self._parts:
            self._parts[start, stop] = Batch(self.samples.part(start, stop))
        return self._parts[start, stop]

    def node(self) -> NodeWindow:
        """Sum up the host, and all of its GPUs and ports."""
        gpus = tuple(self.gpu(position) for position in range(self.samples.gpu_count))
        readings = self._readings(PORT_METERS, self.samples.ports)
        ports = tuple(_summaries_at(at, readings) for at in range(self.samples.port_count))
        return NodeWindow(gpus, ports, len(self.samples), self.host, min(self.times, default=None))

    @cached_property
    def host(self) -> Summaries:
        return self._summarise_each(HOST_METERS, self.samples.host)

    def process(self, process_id: str) -> Summaries:
        """Sum up what one benchmark process and its descendants used."""
        if process_id not in self.samples.processes:
            return NO_SUMMARIES
        return self._summarise_each(PROCESS_METERS, self.samples.processes[process_id])

    def gpu(self, position: int) -> GpuWindow:
        """Sum up the GPU at this position in the node's inventory."""
        if position not in self._gpus:
            self._gpus[position] = GpuWindow(
                len(self.samples),
                _summaries_at(position, self._gpu_readings),
                self._foreign(position),
                self._error(position),
                self._xids(position),
            )
        return self._gpus[position]

    def _foreign(self, position: int) -> ForeignProcess | None:
        processes: list[ForeignProcess] = []
        for _, listed in self._remarks("foreign", position):
            processes += parse_foreign(listed)
        return largest_foreign(processes)

    def _error(self, position: int) -> GpuError | None:
        for t, error in self._remarks("error", position):
            return GpuError(str(error), t)
        return None

    def _xids(self, position: int) -> tuple[Xid, ...]:
        xids: list[Xid] = []
        for _, listed in self._remarks("xids", position):
            xids += parse_xids(listed)
        return first_of_each(xids)

    def _remarks(self, name: str, position: int) -> list[tuple[float, object]]:
        """Return what the remarks of this name say of one GPU, each with its time."""
        return [
            (self.times[remark.sample_index], remark.by_gpu[position])
            for remark in self.samples.remarks
            if remark.name == name and remark.by_gpu[position]
        ]

    @cached_property
    def _gpu_readings(self) -> dict[str, _MeterReadings]:
        return self._readings(GPU_METERS, self.samples.gpus)

    def _readings(
        self, meters: Mapping[str, Meter], columns: Mapping[str, Column]
    ) -> dict[str, _MeterReadings]:
        """Return the readings of each of these meters that has any."""
        return {
            name: _MeterReadings(meters[name], self.samples.times_of(column), column)
            for name, column in columns.items()
            if name in meters and column.indexes
        }

    def _summarise_each(self, meters: Mapping[str, Meter], column: Column) -> Summaries:
        """Sum up a column whose rows have a number for each of these meters."""
        times = self.samples.times_of(column)
        summaries = {}
        for position, meter in enumerate(meters.values()):
            summary = summarise(meter, times, column.values(position))
            if summary is not None:
                summaries[meter.name] = summary
        return summaries


def _summaries_at(position: int, readings: Mapping[str, _MeterReadings]) -> Summaries:
    """Sum up the meters of one GPU or port."""
    summaries = {}
    for name, own in readings.items():
        summary = own.summary(position)
        if summary is not None:
            summaries[name] = summary
    return summaries
