"""Timing the stages of a step without making the host wait for the device."""

from __future__ import annotations

import math
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

import torch

from harness.device import synchronize

# Old events are read once this many are waiting, so that a long epoch's memory stays flat.
_BACKLOG = 4096


@dataclass
class Spread:
    """Running statistics of a stage's seconds, by Welford's method."""

    count: int = 0
    mean: float = 0.0
    squares: float = 0.0
    least: float = math.inf
    most: float = 0.0

    def add(self, seconds: float) -> None:
        self.count += 1
        gap = seconds - self.mean
        self.mean += gap / self.count
        self.squares += gap * (seconds - self.mean)
        self.least, self.most = min(self.least, seconds), max(self.most, seconds)

    def summary(self) -> dict[str, float | None]:
        return {
            "count": self.count,
            "mean": self.mean,
            "deviation": math.sqrt(self.squares / (self.count - 1)) if self.count > 1 else None,
            "min": self.least,
            "max": self.most,
        }


class StageTimer:
    """On a GPU, a mark is an event in the stream, which is read after the device has passed it.

    "loading" is then the time that the GPU had nothing to do for want of data, and not the time
    that the host spent fetching a batch while the GPU was busy.
    """

    def __init__(self, device: torch.device, sync_all: bool) -> None:
        self.spreads: defaultdict[str, Spread] = defaultdict(Spread)
        self._device = device
        self._use_events = device.type == "cuda" and not sync_all
        self._unread: deque[tuple[str, Any, Any]] = deque()
        self._totals: defaultdict[str, float] = defaultdict(float)
        self._last: Any = None

    def mark(self) -> None:
        """Start a stage here."""
        if self._use_events:
            self._last = torch.cuda.Event(enable_timing=True)  # type: ignore[no-untyped-call]
            self._last.record(torch.cuda.current_stream(self._device))
        else:
            synchronize(self._device)
            self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """End a stage, and start the next."""
        start = self._last
        self.mark()
        if not self._use_events:
            self.add(stage, self._last - start)
            return
        self._unread.append((stage, start, self._last))
        while len(self._unread) > _BACKLOG and self._unread[0][2].query():
            self._read_oldest()

    def add(self, stage: str, seconds: float) -> None:
        self.spreads[stage].add(seconds)
        self._totals[stage] += seconds

    def take_totals(self) -> dict[str, float]:
        """Give each stage's seconds since the last call. The device must be idle."""
        while self._unread:
            self._read_oldest()
        totals, self._totals = self._totals, defaultdict(float)
        return dict(totals)

    def _read_oldest(self) -> None:
        stage, start, end = self._unread.popleft()
        self.add(stage, start.elapsed_time(end) / 1000)


def stage_table(stages: dict[str, dict[str, float | None]]) -> list[str]:
    width = max(len(name) for name in ("stage (ms)", *stages))
    columns = ("mean", "deviation", "min", "max")
    lines = [f"{'stage (ms)':{width}}  count" + "".join(f"{name:>11}" for name in columns)]
    for name, summary in stages.items():
        values = (summary[column] for column in columns)
        cells = ("n/a" if value is None else f"{value * 1000:.2f}" for value in values)
        lines.append(f"{name:{width}} {summary['count']:6}" + "".join(f"{c:>11}" for c in cells))
    return lines
