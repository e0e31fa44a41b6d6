"""What has been read of one node."""

from __future__ import annotations

import math
import zlib
from bisect import bisect_left
from typing import Literal

from benchtui.cluster.model import Gpu, Inventory, Port
from benchtui.results.read.lines import Record
from benchtui.results.read.stretch import Stretch
from benchtui.telemetry.batch import Batch
from benchtui.telemetry.columns import SampleColumns
from benchtui.telemetry.history import HistoryRecorder
from benchtui.telemetry.sample import RawSample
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
        self.offset = 0  # how much of its telemetry file is read
        self.last_process_end = -math.inf  # on its own clock
        # A number of its own, by which the nodes of a large run take turns.
        self.turn = zlib.crc32(name.encode(errors="replace")) % 997
        self._unsummed = SampleColumns(0, 0)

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
            self._unsummed = SampleColumns(len(inventory.gpus), len(inventory.ports))

    def add(self, stretch: Stretch, at_a_time: int) -> None:
        """Take the samples that are new. Plain ones are summed up once there are `at_a_time`."""
        first_new = bisect_left(stretch.offsets, self.offset)
        self.offset = max(self.offset, stretch.offsets[-1])
        sample_count = len(stretch.batch.samples)
        if first_new >= sample_count:
            return
        new = stretch.batch.part(first_new, sample_count)
        self.latest = stretch.last_sample
        self.recorder.add(new.samples)
        if len(new.samples) >= at_a_time:
            self.sum_up()
            self.whole_run = self.whole_run.merged(new.node())
            return
        self._unsummed.extend(new.samples, 0, len(new.samples))
        if len(self._unsummed) >= at_a_time or new.samples.has_news:
            self.sum_up()

    def sum_up(self) -> None:
        """Bring `whole_run` up to the newest sample."""
        if self._unsummed:
            self.whole_run = self.whole_run.merged(Batch(self._unsummed).node())
            self._unsummed = SampleColumns(len(self.gpus), len(self.ports))
