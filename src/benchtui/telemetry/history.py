"""The course of a node's meters over the whole run, thinned out for plots.

A thinned history can miss a peak. For extremes and means, use a window.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from benchtui.telemetry.columns import SampleColumns
from benchtui.telemetry.meters import GPU_METERS, HOST_METERS, Meter

PLOTTED_HOST_METERS = [meter for meter in HOST_METERS.values() if meter.plotted]
PLOTTED_GPU_METERS = [meter for meter in GPU_METERS.values() if meter.plotted]

_MOST_FRAMES = 240  # about the width of a plot


@dataclass(frozen=True, slots=True)
class History:
    """Evenly spaced samples of one node. A meter's series is built only when a plot asks for it."""

    # A frame holds the time, the host's meters, then each meter of all GPUs. NaN is unknown.
    frames: tuple[array[float], ...] = ()
    gpu_count: int = 0

    def times(self) -> list[float]:
        """Return the time of each frame, in seconds since the node's first sample."""
        return [frame[0] - self.frames[0][0] for frame in self.frames]

    def host(self, name: str) -> list[float | None]:
        """Return one of the host's meters in each frame."""
        return self._series(HOST_METERS[name], 1 + list(HOST_METERS).index(name))

    def gpu(self, position: int, name: str) -> list[float | None]:
        """Return one of a GPU's meters in each frame."""
        meter = GPU_METERS[name]
        first = 1 + len(HOST_METERS) + PLOTTED_GPU_METERS.index(meter) * self.gpu_count
        return self._series(meter, first + position)

    def points(self, meter: Meter, series: Sequence[float | None]) -> list[tuple[float, float]]:
        """Return a series for a plot: each known value in its shown unit, with its time."""
        timed = zip(self.times(), series, strict=True)
        return [(t, value * meter.unit.scale) for t, value in timed if value is not None]

    def _series(self, meter: Meter, column: int) -> list[float | None]:
        series: list[float | None] = []
        for frame in self.frames:
            if meter.is_possible(frame[column]):
                series.append(frame[column])
            else:
                series.append(None)
        return series


class HistoryRecorder:
    """Keeps every Nth sample, and doubles N whenever the history is full."""

    def __init__(self) -> None:
        self.history = History()
        self._seen = 0
        self._stride = 1

    def add(self, samples: SampleColumns) -> None:
        frames = self.history.frames
        while self._seen + len(samples) > _MOST_FRAMES * self._stride:
            frames = frames[::2]
            self._stride *= 2
        first_kept = -self._seen % self._stride
        kept = range(first_kept, len(samples), self._stride)
        self._seen += len(samples)
        frames += tuple(_frame(samples, index) for index in kept)
        self.history = History(frames, samples.gpu_count)


def _frame(samples: SampleColumns, index: int) -> array[float]:
    frame = array("d", [samples.times[index]])
    frame.fromlist(samples.host.row(index))
    for meter in PLOTTED_GPU_METERS:
        frame.fromlist(samples.gpus[meter.name].row(index))
    return frame
