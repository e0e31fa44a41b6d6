"""Samples stored by meter instead of by line.

An hour of 512 GPUs holds over 20 million readings. Built-in functions sum up a column of them many
times faster than a loop over typed samples would. Packed into arrays, they also take little
memory, and are quick to send from one process to another.
"""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

from benchtui.telemetry.meters import HOST_METERS, PROCESS_METERS
from benchtui.telemetry.sample import RawSample, section

# The arrays under `gpus` that hold no numbers, and that most samples lack.
_REMARKS = frozenset({"foreign", "error", "xids"})
_NO_ROW = ()  # equal to nothing that JSON can hold


class Column:
    """A row of numbers from each sample that has one, such as a meter's value on each GPU.

    Most meters stand still, so a row that repeats the one before is not stored again.
    NaN is unknown. The numbers are as the file gave them, and may be impossible.
    """

    __slots__ = ("_numbers", "_previous_row", "_starts", "_width", "indexes")

    def __init__(self, width: int) -> None:
        self.indexes: list[int] = []  # of the samples; slow meters are only in some
        self._width = width
        self._numbers = array("d")  # the stored rows, one after another
        self._starts: list[int] = []  # for each of `indexes`, where its row is in `_numbers`
        self._previous_row: object = _NO_ROW

    @property
    def stands_still(self) -> bool:
        return len(self._numbers) == self._width

    def add(self, index: int, row: Any) -> None:
        """Append a sample's row. Anything but a list of the right width is passed over."""
        if row != self._previous_row:
            if type(row) is not list or len(row) != self._width:
                return
            try:
                self._numbers.fromlist(row)  # takes all of them, or none
            except (TypeError, OverflowError):
                self._numbers.extend(map(_number_or_nan, row))
            self._previous_row = row
        self.indexes.append(index)
        self._starts.append(len(self._numbers) - self._width)

    def row(self, index: int) -> list[float]:
        """Return one sample's row, which is all unknown if that sample has none."""
        found = bisect_left(self.indexes, index)
        if found == len(self.indexes) or self.indexes[found] != index:
            return [math.nan] * self._width
        start = self._starts[found]
        return self._numbers[start : start + self._width].tolist()

    def first_value(self, position: int) -> float:
        return self._numbers[position]

    def values(self, position: int) -> list[float]:
        """Return the number at this position in each sample's row."""
        if len(self._numbers) == len(self._starts) * self._width:  # no row is a repeat
            return self._numbers[position :: self._width].tolist()
        return [self._numbers[start + position] for start in self._starts]

    def part(self, start: int, stop: int) -> Column:
        """Return the column of the samples from index `start` up to `stop`."""
        part = Column(self._width)
        wanted = slice(bisect_left(self.indexes, start), bisect_left(self.indexes, stop))
        starts = self._starts[wanted]
        if starts:
            part.indexes = [index - start for index in self.indexes[wanted]]
            part._starts = [row_start - starts[0] for row_start in starts]
            part._numbers = self._numbers[starts[0] : starts[-1] + self._width]
        return part


class Remark(NamedTuple):
    """One sample's `foreign`, `error` or `xids`."""

    sample_index: int
    name: str
    by_gpu: list[Any]


class SampleColumns:
    """Consecutive samples of one node."""

    def __init__(self, gpu_count: int, port_count: int) -> None:
        self.gpu_count = gpu_count
        self.port_count = port_count
        self.times: list[float] = []
        # By the meter's name. A row has a number for each GPU, or for each port.
        self.gpus: dict[str, Column] = defaultdict(partial(Column, gpu_count))
        self.ports: dict[str, Column] = defaultdict(partial(Column, port_count))
        # A row has a number for each meter in their table. The processes are by their ids.
        self.host = Column(len(HOST_METERS))
        self.processes: dict[str, Column] = defaultdict(partial(Column, len(PROCESS_METERS)))
        self.remarks: list[Remark] = []

    def __len__(self) -> int:
        return len(self.times)

    def add(self, sample: RawSample) -> None:
        """Append a sample, which must have a number under `t`."""
        index = len(self.times)
        self.times.append(sample["t"])
        self.host.add(index, list(map(sample.get, HOST_METERS)))
        for name, row in section(sample, "gpus").items():
            if name not in _REMARKS:
                self.gpus[name].add(index, row)
            elif type(row) is list and len(row) == self.gpu_count:
                self.remarks.append(Remark(index, name, row))
        for name, row in section(sample, "ports").items():
            self.ports[name].add(index, row)
        for process_id, usage in section(sample, "procs").items():
            if type(usage) is dict:
                self.processes[process_id].add(index, list(map(usage.get, PROCESS_METERS)))

    def part(self, start: int, stop: int) -> SampleColumns:
        """Return the samples from index `start` up to `stop`."""

        def parts(columns: dict[str, Column]) -> dict[str, Column]:
            return {name: column.part(start, stop) for name, column in columns.items()}

        part = SampleColumns(self.gpu_count, self.port_count)
        part.times = self.times[start:stop]
        part.host = self.host.part(start, stop)
        part.gpus.update(parts(self.gpus))
        part.ports.update(parts(self.ports))
        part.processes.update(parts(self.processes))
        part.remarks = [
            remark._replace(sample_index=remark.sample_index - start)
            for remark in self.remarks
            if start <= remark.sample_index < stop
        ]
        return part

    def times_of(self, column: Column) -> list[float]:
        """Return the time of each of a column's rows."""
        if len(column.indexes) == len(self.times):
            return self.times
        return [self.times[index] for index in column.indexes]


def _number_or_nan(value: object) -> float:
    if isinstance(value, int | float) and abs(value) < 1e300:
        return value
    return math.nan
