"""A sample of the GPUs, the host and our processes each second. It is also the heartbeat."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Sequence
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from benchtui.agent import tree
from benchtui.agent.linux import clock, read
from benchtui.agent.protocol import Message, compact
from benchtui.agent.reporting import Send

if TYPE_CHECKING:
    from benchtui.agent.nvml import Meter

_HUNG_SECONDS = 5.0
_PATIENCE_SECONDS = 0.4
_TREE_SECONDS = 1.5  # walking /proc costs more than all else, so every other sample does it
_NOT_FOREIGN = frozenset(
    ("Xorg", "X", "Xwayland", "gnome-shell", "kwin_wayland", "kwin_x11", "nvidia-cuda-mps")
)


class _Reader:
    """A thread for one GPU, since any call to NVML may block."""

    def __init__(self, meter: Meter, done: SimpleQueue[None]) -> None:
        self._reading: Message = {}
        self._asked_at: float | None = None
        self._requests: SimpleQueue[Message] = SimpleQueue()
        self.strangers: set[int] = set()
        threading.Thread(target=self._serve, args=(meter, done), daemon=True).start()

    def _serve(self, meter: Meter, done: SimpleQueue[None]) -> None:
        while True:
            meter.read(self._requests.get())
            self._asked_at = None
            done.put(None)

    def ask(self) -> bool:
        if self._asked_at is not None:
            return False
        self._reading, self._asked_at = {}, time.monotonic()
        self._requests.put(self._reading)
        return True

    def waited(self) -> float:
        """Seconds for which the current reading has been under way."""
        asked_at = self._asked_at
        return 0.0 if asked_at is None else time.monotonic() - asked_at

    def reading(self) -> Message:
        return {"error": "hung"} if self.waited() > _HUNG_SECONDS else dict(self._reading)


class Sampler:
    def __init__(self, meters: Sequence[Meter | None], post: Send) -> None:
        self._post = post
        self._done: SimpleQueue[None] = SimpleQueue()
        self._readers = [_Reader(meter, self._done) if meter else None for meter in meters]
        self._trees: dict[str, int] = {}
        self._usage: dict[str, tuple[float, float, float]] = {}
        self._walked_at = 0.0
        self._last_busy = 0.0
        self._psutil: Any = None
        threading.Thread(target=self._run, daemon=True).start()

    def follow(self, name: str, pid: int) -> None:
        self._usage[name] = (time.monotonic(), 0.0, 0.0)
        self._trees[name] = pid

    def forget(self, name: str) -> None:
        del self._trees[name]
        self._last_busy = time.monotonic()

    def conclude(self) -> None:
        """Wait out a reading that is overdue, so that a GPU which hangs at the end is seen."""
        late = [
            reader for reader in self._readers if reader and reader.waited() > _PATIENCE_SECONDS
        ]
        while any(_PATIENCE_SECONDS < reader.waited() <= _HUNG_SECONDS for reader in late):
            time.sleep(0.05)
        errors = [reader and reader.reading().get("error") for reader in self._readers]
        if late and any(errors):
            self._post("sample", line=compact({"t": round(clock(), 3), "gpus": {"error": errors}}))

    def _run(self) -> None:
        due = time.monotonic()
        self._sample()
        time.sleep(0.25)  # a short benchmark need not wait behind this import
        try:
            import psutil

            psutil.cpu_percent()
            self._psutil = psutil
        except (ImportError, OSError):
            pass
        while True:
            due = max(due + 1, time.monotonic() + 0.1)
            time.sleep(max(0, due - time.monotonic()))
            self._sample()

    def _sample(self) -> None:
        sample: Message = {"t": round(clock(), 3)}
        last_busy = self._last_busy
        if self._psutil:
            memory = self._psutil.virtual_memory()
            sample["cpu"] = round(self._psutil.cpu_percent() / 100, 3)
            sample["mem_used"] = (memory.total - memory.available) >> 20
            sample["mem_total"] = memory.total >> 20
        if self._readers:
            sample["gpus"] = self._gpus()
        # Readings take time. Those that straddle a process's start or end stay out of its window.
        if self._last_busy != last_busy:
            sample["t"] = round(clock(), 3)
        if trees := self._tree_usage():
            sample["procs"] = trees
        self._post("sample", line=compact(sample))

    def _gpus(self) -> Message:
        while not self._done.empty():
            self._done.get()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        try:
            for _ in range(sum(reader.ask() for reader in self._readers if reader)):
                self._done.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            pass
        arrays: dict[str, list[object]] = {}
        for place, reader in enumerate(self._readers):
            if reader is None:
                continue
            reading = reader.reading()
            if foreign := self._foreign(reader, reading.pop("processes", ())):
                reading["foreign"] = foreign
            for name, value in reading.items():
                arrays.setdefault(name, [None] * len(self._readers))[place] = value
        return arrays

    def _foreign(self, reader: _Reader, listed: Sequence[tuple[int, int | None]]) -> list[object]:
        idle = not self._trees and time.monotonic() - self._last_busy > 3
        foreign: list[object] = []
        for pid, memory in listed:
            ours = tree.descends_from(pid, os.getpid())
            if ours:
                continue
            # In a container NVML gives the host's pids, which we cannot see. Such a process is
            # known not to be ours only if it was there while we ran nothing.
            if ours is False or idle:
                reader.strangers.add(pid)
            name = read(f"/proc/{pid}/comm").strip() or None
            if pid in reader.strangers and name not in _NOT_FOREIGN:
                foreign.append([pid, memory, name])
        return foreign

    def _tree_usage(self) -> Message:
        now = time.monotonic()
        if now - self._walked_at < _TREE_SECONDS:
            return {}
        self._walked_at = now
        figures = {}
        for name, pid in list(self._trees.items()):
            then, cpu_then, read_then = self._usage[name]
            cpu, resident, size = tree.usage(pid)
            if resident and now - then > 0.2:
                self._usage[name] = (now, cpu, size)
                figures[name] = {
                    "cpu": round(max(0, cpu - cpu_then) / (now - then), 2),
                    "rss": round(resident),
                    "read": round(max(0, size - read_then) / (now - then), 1),
                }
        return figures
