"""What has been read of one node."""

from __future__ import annotations

import math
import zlib
from bisect import bisect_left
from typing import Literal

from benchtui.cluster.model import Gpu, Inventory, Port
from benchtui.results.read.lines import Record
from benchtui.results.read.stretch import Stretch, has_time
from benchtui.telemetry.history import HistoryRecorder
from benchtui.telemetry.sample import RawSample, has_news
from benchtui.telemetry.window import GpuWindow, NodeWindow

Connection = Literal["connecting", "ready", "failed", "lost"]


class NodeData:
    """A node's inventory, its newest sample, and the sums of all its samples."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.state: Connection = "connecting"
        self.message: str | None = None  # why it failed or was lost
        self.inventory: Inventory | None = None
        self.latest: RawSample = {}
        self.recorder = HistoryRecorder()
        self.whole_run = NodeWindow()
        self.under_load: list[GpuWindow] = []  # in the benchmarks that are forgotten
        self.info: Record = {}  # versions and the like, from the processes that are forgotten
        # How much of its telemetry file is summed up, and how much has had at least a glance.
        self.offset = 0
        self.seen = 0
        self.last_process_end = -math.inf  # on its own clock
        # A number of its own, by which the nodes of a large run take turns.
        self.turn = zlib.crc32(name.encode(errors="replace")) % 997
        self._waiting = 0  # samples that have had only a glance
        self._has_news = False  # whether one of those cannot wait

    @property
    def gpus(self) -> tuple[Gpu, ...]:
        if self.inventory is None:
            return ()
        return self.inventory.gpus

    @property
    def ports(self) -> tuple[Port, ...]:
        if self.inventory is None:
            return ()
        return self.inventory.ports

    def set_inventory(self, inventory: Inventory) -> None:
        if self.inventory is None:
            self.inventory = inventory
            self.whole_run = NodeWindow.empty(len(inventory.gpus), len(inventory.ports))
            self.under_load = list(self.whole_run.gpus)

    def glance(self, samples: list[Record], end: int) -> None:
        """Note the newest of the samples up to offset `end`, and leave them to be added later."""
        self.seen = end
        for sample in filter(has_time, samples):
            self.latest = sample
            self._waiting += 1
            self._has_news = self._has_news or has_news(sample)

    def is_due(self, at_a_time: int) -> bool:
        """Tell whether the samples that have had only a glance should be added now."""
        return self._has_news or self._waiting >= at_a_time

    def add(self, stretch: Stretch) -> None:
        """Sum up the samples that are new."""
        end = stretch.offsets[-1]
        first_new = bisect_left(stretch.offsets, self.offset)
        self.offset = max(self.offset, end)
        if end >= self.seen:
            self.seen = end
            self.latest = stretch.last_sample or self.latest
            self._waiting = 0
            self._has_news = False
        sample_count = len(stretch.batch.samples)
        if first_new < sample_count:
            new = stretch.batch.part(first_new, sample_count)
            self.recorder.add(new.samples)
            self.whole_run = self.whole_run.merged(new.node())
