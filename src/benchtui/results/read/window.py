"""The telemetry that falls into one process's measured window."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from benchtui.results.read.stretch import Stretch
from benchtui.telemetry.window import NO_SUMMARIES, GpuWindow, merge

# NVML averages the load over up to a second, so in a shorter window it tells of the time before.
_SHORTEST_FOR_LOAD = 1.0


class MeasuredWindow:
    """The meters of a process's GPUs and host, from the end of its warm-up to its last record.

    A sample is known to belong here only once a later record has arrived, which may take hours.
    So no sample waits in memory: the window remembers its offset in the telemetry file, and the
    reader goes back there when the window has grown.
    """

    def __init__(self, process_id: str, gpu_positions: Sequence[int], first_offset: int) -> None:
        self._process_id = process_id
        self._gpu_positions = gpu_positions
        self._first_offset = first_offset
        # On the node's clock.
        self._start: float | None = None
        self._end = -math.inf
        self._clear()

    def _clear(self) -> None:
        self.offset = self._first_offset
        self.samples = 0
        self.gpus = [GpuWindow()] * len(self._gpu_positions)
        self.host = NO_SUMMARIES
        self.usage = NO_SUMMARIES  # of the process and its descendants
        # The times of the samples before and after `offset`.
        self._last_summed = -math.inf
        self._next_sample = -math.inf

    @property
    def is_too_short_for_load(self) -> bool:
        return self._start is not None and self._end - self._start < _SHORTEST_FOR_LOAD

    @property
    def wants_more(self) -> bool:
        """Whether the sample at `offset` may belong here."""
        return self._start is not None and self._next_sample <= self._end

    def set_bounds(self, start: float, end: float) -> None:
        """Move the window. If samples that were summed fall out of it, it starts afresh."""
        if self._start is not None and (start != self._start or end < self._last_summed):
            self._clear()
        self._start = start
        self._end = end

    def add(self, stretch: Stretch) -> bool:
        """Sum up the samples that belong here, and tell whether there were any."""
        if self._start is None or not self.wants_more or self.offset >= stretch.offsets[-1]:
            return False
        times = stretch.batch.times
        unseen = bisect_left(stretch.offsets, self.offset)
        stop = bisect_right(times, self._end, unseen)
        first = bisect_left(times, self._start, unseen, stop)
        self.offset = stretch.offsets[stop]
        if stop < len(times):
            self._next_sample = times[stop]
        if first == stop:
            return False

        inside = stretch.batch.part(first, stop)
        self._last_summed = inside.times[-1]
        self.samples += stop - first
        later = map(inside.gpu, self._gpu_positions)
        self.gpus = list(map(GpuWindow.merged, self.gpus, later))
        self.host = merge(self.host, inside.host)
        self.usage = merge(self.usage, inside.process(self._process_id))
        return True
