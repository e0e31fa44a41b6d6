"""Reading a run directory as it grows: its events first, then its records and samples."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchtui.errors import InputError
from benchtui.results.read.lines import Record, chunks, file_size, parse
from benchtui.results.read.process import ProcessData
from benchtui.results.read.run import RunData
from benchtui.results.read.samples import SampleReader
from benchtui.results.read.stretch import Parser
from benchtui.rundir.control import is_alive
from benchtui.rundir.layout import FORMAT, RunDir, require_readable

_LOG_TAIL_BYTES = 2**16
_ENDINGS = ("process_end", "benchmark_end", "end")


class _MetricsFile:
    """A process's metrics.jsonl, and how far it has been read."""

    def __init__(self, path: Path) -> None:
        self.path = str(path)  # quicker to open than a Path
        self.offset = 0


class RunReader:
    """Keeps `self.run` up to date with the files.

    Samples are left on disk for up to `sample_delay` seconds, or until something ends.
    """

    def __init__(self, folder: RunDir, sample_delay: float, parser: Parser) -> None:
        self.run = RunData(folder.read_plan())
        self._folder = folder
        self._events_offset = 0
        self._metrics: dict[ProcessData, _MetricsFile] = {}  # of those that have not ended
        self._samples = SampleReader(folder, self.run, parser)
        self._sample_delay = sample_delay
        self._samples_due_at = 0.0

    def read_news(self, between_benchmarks: Callable[[], object]) -> Iterator[None]:
        """Make one pass over the files, and yield after each step that changed something.

        An ending is held back until the data before it has been read, so that a summary made
        between two steps never finds a finished process without its records.

        `between_benchmarks` is called when one has ended and the next is about to be taken in.
        Judging and forgetting it then keeps the memory flat.
        """
        was_alive = is_alive(self._folder)
        # Sized before the events are read, so that no sample is passed before its process is known.
        sizes = self._samples.sizes()
        endings: list[Record] = []
        for lines, offset in chunks(self._folder.events, self._events_offset):
            self._events_offset = offset
            for event in parse(lines):
                if event.get("event") in _ENDINGS:
                    endings.append(event)
                    continue
                if event.get("event") == "benchmark_start" and endings:
                    so_far = self._samples.sizes()
                    yield from self._read_data(endings, so_far, at_once=True, ended_only=True)
                    endings = []
                    between_benchmarks()
                    yield
                self._apply(event)
            yield

        has_ended = any(event["event"] == "end" for event in endings)
        if was_alive and has_ended:
            sizes = self._samples.sizes()  # the last samples came after the first look
        is_over = has_ended or not was_alive
        if endings or is_over or time.monotonic() >= self._samples_due_at:
            self._samples_due_at = time.monotonic() + self._sample_delay
        else:
            sizes = {}
        yield from self._read_data(endings, sizes, at_once=is_over, ended_only=False)
        if endings or self.run.is_live == is_over:
            self.run.is_live = not is_over
            yield

    def read_log(self, process_id: str) -> str:
        """Return the end of a process's output."""
        try:
            with self._folder.log(process_id).open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(max(0, size - _LOG_TAIL_BYTES))
                return file.read(_LOG_TAIL_BYTES).decode(errors="replace")
        except OSError:
            return ""

    def note_damage(self, file: Path, where: str | None = None) -> None:
        """Note a file as damaged. Raises InputError if it only seems so, as we may not read it."""
        require_readable(file)
        self.run.damaged_files[str(file.relative_to(self._folder.path))] = where

    def _read_data(
        self, endings: list[Record], sizes: dict[str, int], *, at_once: bool, ended_only: bool
    ) -> Iterator[None]:
        """Read records, end their processes, read samples, and only then end the benchmarks."""
        yield from self._read_metrics()
        for event in endings:
            if event["event"] == "process_end":
                self._apply(event)
        yield from self._samples.read(sizes, at_once=at_once, ended_only=ended_only)
        for event in endings:
            if event["event"] != "process_end":
                self._apply(event)

    def _read_metrics(self) -> Iterator[None]:
        for process, file in self._metrics.items():
            for lines, offset in chunks(file.path, file.offset):
                file.offset = offset
                process.measurements.add(parse(lines))
                process.note_news()
                yield

    def _apply(self, event: Record) -> None:
        """Take in an event, and read or check the files that it speaks of."""
        kind = event.get("event")
        if kind == "start" and event.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"{self._folder.events}: this is format {event['format']}, and this benchtui "
                f"reads format {FORMAT}. Upgrade benchtui to open it."
            )
        try:
            self.run.apply(event)
            if kind == "node_ready":
                self._read_inventory(event["node"])
            elif kind == "benchmark_start":
                self._follow(self.run.benchmarks[event["benchmark"]].processes)
            elif kind == "process_end":
                self._check_metrics_size(event)
            elif kind == "end":
                self._check_telemetry_sizes(event)
            elif kind is None:
                self.note_damage(self._folder.events)
        except (KeyError, TypeError, ValueError):
            self.note_damage(self._folder.events)

    def _read_inventory(self, name: str) -> None:
        inventory = self._folder.read_inventory(name)
        if inventory is None:
            self.note_damage(self._folder.node(name), name)
        else:
            self.run.node(name).set_inventory(inventory)

    def _follow(self, processes: list[ProcessData]) -> None:
        for process in processes:
            self._metrics[process] = _MetricsFile(self._folder.metrics(process.spec.id))
        self._samples.follow(processes)

    def _check_metrics_size(self, event: Record) -> None:
        process = self.run.processes[event["id"]]
        file = self._metrics.pop(process, None)
        if file is not None and file.offset < (event.get("metrics_bytes") or 0):
            self.note_damage(Path(file.path), process.where)

    def _check_telemetry_sizes(self, event: Record) -> None:
        for name, size in dict(event.get("telemetry_bytes") or {}).items():
            path = self._folder.telemetry(name)
            require_readable(path)  # its size can be known even so
            if file_size(path) < size:
                self.note_damage(path, name)
