"""Reading the nodes' telemetry files into each node's sums and each process's window.

Summing up costs about the same for one sample as for dozens. So in a large live run the nodes take
turns at it, and in between their samples only get a glance for the newest readings.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain

from benchtui.results.read.lines import CHUNK_BYTES, chunks, file_size, number, parse, parse_one
from benchtui.results.read.node import NodeData
from benchtui.results.read.process import CHECKED_A_SECOND, ProcessData
from benchtui.results.read.run import RunData
from benchtui.results.read.stretch import Parser, RawStretch
from benchtui.rundir.layout import RunDir


class SampleReader:
    def __init__(self, folder: RunDir, run: RunData, parser: Parser) -> None:
        self._folder = folder
        self._run = run
        self._parser = parser
        self._paths: dict[str, str] = {}  # by node
        self._growing: dict[str, list[ProcessData]] = {}  # by node: those whose window may grow

    def follow(self, processes: Iterable[ProcessData]) -> None:
        """Feed these processes' windows from now on."""
        for process in processes:
            self._growing.setdefault(process.node.name, []).append(process)
            process.benchmark.growing_windows += 1

    def sizes(self) -> dict[str, int]:
        """Return the present size of each node's file."""
        for name in self._run.nodes.keys() - self._paths.keys():
            self._paths[name] = str(self._folder.telemetry(name))
        return {name: file_size(path) for name, path in self._paths.items()}

    def read(self, sizes: dict[str, int], *, at_once: bool, ended_only: bool) -> Iterator[None]:
        """Read each node's file up to its size in `sizes`, and yield after each stretch.

        `at_once` brings every sum up to date, where the nodes of a large live run would take turns.
        `ended_only` stops at the last end of a process: later samples may belong to processes
        that are not known yet.
        """
        gpu_count = sum(len(node.gpus) for node in self._run.nodes.values())
        at_a_time = gpu_count // CHECKED_A_SECOND
        nodes = [self._run.nodes[name] for name in sizes]
        nodes = [node for node in nodes if node.state != "connecting"]
        due = []
        for node in nodes:
            processes = self._growing.get(node.name, [])
            have_moved = [process.move_window(at_once=at_once) for process in processes]
            has_ending = any(process.ending for process in processes)
            must_sum_up = at_once or any(have_moved) or has_ending
            if not must_sum_up and not node.is_due(at_a_time):
                yield from self._glance(node, sizes[node.name], at_a_time)
            if must_sum_up or node.is_due(at_a_time):
                due.append(node)

        unsummed = chain.from_iterable(
            self._unsummed(node, sizes[node.name], at_once=at_once, ended_only=ended_only)
            for node in due
        )
        for stretch in self._parser(unsummed):
            for process in self._growing.get(stretch.node, []):
                if process.window.add(stretch):
                    process.note_news()
            self._run.nodes[stretch.node].add(stretch)
            yield
        for node in nodes:
            self._growing[node.name] = _still_growing(self._growing.get(node.name, []))

    def _glance(self, node: NodeData, size: int, at_a_time: int) -> Iterator[None]:
        """Keep a node's newest readings current, until it is due to be summed up."""
        for lines, end in chunks(self._paths[node.name], node.seen, size):
            node.glance(parse(lines), end)
            yield
            if node.is_due(at_a_time):
                return

    def _unsummed(
        self, node: NodeData, size: int, *, at_once: bool, ended_only: bool
    ) -> Iterator[RawStretch]:
        """Yield the lines that the node or one of its windows has not summed up."""
        windows = [process.window for process in self._growing.get(node.name, [])]
        behind = [window.offset for window in windows if window.wants_more]
        start = min([node.offset, *behind])
        # Long stretches are quicker in all, and short ones keep a live screen answering.
        chunk_bytes = CHUNK_BYTES
        if at_once:
            chunk_bytes *= 4
        for lines, end in chunks(self._paths[node.name], start, size, chunk_bytes):
            due = len(lines)
            if ended_only:
                due = bisect_right(lines, node.last_process_end, key=_time)
            if due:
                yield RawStretch(node.name, lines[:due], start, len(node.gpus), len(node.ports))
            if due < len(lines):
                return
            start = end


def _still_growing(processes: list[ProcessData]) -> list[ProcessData]:
    """Return the processes whose window may take more samples, and count the others as done."""
    growing = []
    for process in processes:
        benchmark = process.benchmark
        if benchmark.ended is None or process.window.wants_more:
            growing.append(process)
        else:
            benchmark.growing_windows -= 1
    return growing


def _time(line: bytes) -> float:
    return number(parse_one(line).get("t")) or math.inf
