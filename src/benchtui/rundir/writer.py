"""The supervisor's writes. No file is held open, so 512 processes need no descriptors."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchtui.cluster.model import Inventory
from benchtui.rundir.codec import encode
from benchtui.rundir.layout import FORMAT, RunDir, file_name, replace_file

_OURS = ("metrics.jsonl", "output.log", "output.tail", "exit")
_RESERVE_BYTES = 2**18


def document(value: object) -> str:
    return json.dumps({"format": FORMAT, **encode(value)}, indent=1) + "\n"


class Writer:
    """A failed write calls `on_error` and raises nothing, so that the run can still end well."""

    def __init__(self, run: RunDir, on_error: Callable[[str], None]) -> None:
        self._run = run
        self._on_error = on_error
        self._failed = False
        self._sizes: dict[Path, int] = {}
        self._telemetry: dict[str, Path] = {}
        # Space to give back when the disk fills, so that the last events can be written.
        self._reserve = run.path / ".reserve"
        with self._guarded(run.path):
            for name in ("nodes", "telemetry", "procs"):
                (run.path / name).mkdir(exist_ok=True)
            self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))

    def event(self, kind: str, **fields: object) -> None:
        event = {"event": kind, "t": round(time.time(), 3), **encode(fields)}
        line = json.dumps(event, separators=(",", ":")).encode() + b"\n"
        if not self._append(self._run.events, line):
            self._append(self._run.events, line)  # into the space just given back

    def inventory(self, inventory: Inventory) -> None:
        path = self._run.node(inventory.name)
        with self._guarded(path):
            replace_file(path, document(inventory))

    def sample(self, node: str, line: str) -> None:
        if node not in self._telemetry:
            self._telemetry[node] = self._run.telemetry(node)
        self._data(self._telemetry[node], line.encode() + b"\n")

    def telemetry_sizes(self) -> dict[str, int]:
        return {node: self._sizes.get(path, 0) for node, path in self._telemetry.items()}

    def open_process(self, process_id: str) -> None:
        with self._guarded(self._run.process(process_id)):
            self._run.process(process_id).mkdir(exist_ok=True)
            self._run.metrics(process_id).touch()
            self._run.log(process_id).touch()

    def records(self, process_id: str, lines: str) -> None:
        self._data(self._run.metrics(process_id), lines.encode())

    def log(self, process_id: str, data: bytes) -> None:
        self._data(self._run.log(process_id), data)

    def log_tail(self, process_id: str, data: bytes) -> None:
        path = self._run.log_tail(process_id)
        with self._guarded(path):
            replace_file(path, data.decode(errors="surrogateescape"))

    def file(self, process_id: str, name: str, data: bytes) -> None:
        name = f"own-{name}" if name in _OURS else file_name(name)
        self._data(self._run.process(process_id) / name, data)

    def close_process(self, process_id: str, code: int | None) -> int:
        """Returns the size of its metrics, by which a reader can tell a file that was cut off."""
        folder = self._run.process(process_id)
        with self._guarded(folder):
            if code is not None:  # else the node was lost, and the tail is all there is
                self._run.log_tail(process_id).unlink(missing_ok=True)
                replace_file(folder / "exit", f"{code}\n")
        return self._sizes.get(self._run.metrics(process_id), 0)

    def release_reserve(self) -> None:
        with contextlib.suppress(OSError):
            self._reserve.unlink()

    def _data(self, path: Path, data: bytes) -> None:
        if not self._failed:
            self._append(path, data)

    def _append(self, path: Path, data: bytes) -> bool:
        size = self._sizes.get(path, 0)
        with self._guarded(path):
            try:
                with path.open("ab") as file:
                    file.write(data)
            except OSError:
                with contextlib.suppress(OSError):
                    os.truncate(path, size)  # half a line would spoil the next one too
                raise
            self._sizes[path] = size + len(data)
            return True
        return False

    @contextlib.contextmanager
    def _guarded(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.release_reserve()
            if not self._failed:
                self._failed = True
                self._on_error(
                    f"cannot write {path}: {error.strerror}. "
                    "Free some space, or choose another folder with --out."
                )
