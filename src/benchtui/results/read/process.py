"""What has been read of each benchmark and its processes."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from sys import intern

from benchtui.plan.model import Process
from benchtui.results.read.measurements import Measurements
from benchtui.results.read.node import NodeData
from benchtui.results.read.window import MeasuredWindow
from benchtui.suite.model import Benchmark
from benchtui.telemetry.window import GpuWindow

# A live run checks about so many processes a second, so watching costs the same at any size.
CHECKED_A_SECOND = 20


@dataclass(frozen=True)
class Ending:
    """How a process ended: the fields of its `process_end` event."""

    order: int  # among all endings of the run, since the first error is the likely cause
    t: float | None
    clock: float | None  # the node's time
    reason: str
    exit: int | None
    signal: int | str | None
    message: str | None
    oom_kill: bool

    @property
    def is_clean(self) -> bool:
        return self.reason == "enough" or (self.reason == "exited" and self.exit == 0)

    @property
    def is_interruption(self) -> bool:
        """Whether benchtui stopped the process, for no fault of the process's own."""
        return self.reason in ("peer", "skipped", "stopped")

    @property
    def is_death(self) -> bool:
        return not self.is_clean and not self.is_interruption


@dataclass(eq=False)
class BenchmarkData:
    spec: Benchmark
    skip: str | None
    processes: list[ProcessData] = field(default_factory=list)
    # The ranks of each distributed job in order; any other process is a job of its own.
    jobs: list[list[ProcessData]] = field(default_factory=list)
    started: float | None = None
    ended: float | None = None
    version: int = 0  # goes up with any news, so the judge knows when to look again
    growing_windows: int = 0  # of its processes; telemetry may arrive after it has ended


class ProcessData:
    """One process: where it runs, what it has reported, and what its meters showed meanwhile."""

    def __init__(
        self, spec: Process, benchmark: BenchmarkData, node: NodeData, most_checkpoints: int
    ) -> None:
        self.spec = spec
        self.benchmark = benchmark
        self.node = node
        self.gpu_positions = [at for at in spec.gpus if 0 <= at < len(node.gpus)]
        self.gpus = tuple(node.gpus[at] for at in self.gpu_positions)
        self.gpu_places = [intern(f"{node.name}/{gpu.label}") for gpu in self.gpus]
        self.where = node.name
        if len(self.gpus) == 1:
            self.where = self.gpu_places[0]
        self.job: list[ProcessData] = [self]
        self.measurements = Measurements(benchmark.spec.metrics, most_checkpoints)
        self.remarks = self.measurements.remarks
        self.window = MeasuredWindow(spec.id, self.gpu_positions, node.offset)
        self.started: float | None = None
        self.ending: Ending | None = None
        self.matched: set[str] = set()  # the sanity patterns seen in its output
        self.version = 0
        self._window_moved_for: object = None

    @property
    def is_skipped_by_user(self) -> bool:
        """Whether the user ended it. It is then judged as it stood while it ran."""
        return self.ending is not None and self.ending.reason == "skipped"

    def note_news(self) -> None:
        self.version += 1
        self.benchmark.version += 1

    def add_windows_to(self, windows: list[GpuWindow]) -> None:
        """Merge what its GPUs showed under its load into a list of its node's GPUs' windows."""
        for position, own in zip(self.gpu_positions, self.window.gpus, strict=True):
            windows[position] = windows[position].merged(own)

    def check_period(self, latest_record: float | None) -> float | None:
        """Return a value that changes whenever this process is due to be checked again.

        A small run is checked at every record. In a large one the nodes take turns.
        """
        seconds = len(self.benchmark.processes) / CHECKED_A_SECOND
        if latest_record is None or self.ending or seconds < 1:
            return latest_record
        return (latest_record + self.node.turn) // seconds

    def move_window(self, *, at_once: bool) -> bool:
        """Set the measured window to what the records say now, if that is due or `at_once`.

        Tells whether records have moved it.
        """
        if self.started is None:
            return False
        rules = self.measurements.rules
        if not rules.expected and not (rules.auto and self.measurements.series):
            self.window.set_bounds(self.measurements.started, self.end_on_node_clock())
            return False
        reporter = self._reporter()
        if reporter.warm_up_ended is None or reporter.last is None:
            return False
        occasion = (reporter.warm_up_ended, self.check_period(reporter.last))
        if occasion == self._window_moved_for and not at_once:
            return False
        self._window_moved_for = occasion
        # The reporter may be on another node, so only times since its own start carry over.
        shift = self.measurements.started - reporter.started
        self.window.set_bounds(reporter.warm_up_ended + shift, reporter.last + shift)
        return True

    def _reporter(self) -> Measurements:
        """Return its own measurements or, for a silent rank, those of the first that reports."""
        if not self.measurements.series:
            for rank in self.job:
                if rank.measurements.series:
                    return rank.measurements
        return self.measurements

    def end_on_node_clock(self) -> float:
        """Return when it ended by its node's clock, or infinity if it has not."""
        if self.ending is None or self.started is None:
            return math.inf
        if self.ending.clock:
            return self.ending.clock
        # Its node was lost and could not tell, so go by how long it ran on the launcher's clock.
        return self.measurements.started + (self.ending.t or self.started) - self.started
