"""The files of a run directory; docs/run-directory.md describes their contents."""

from __future__ import annotations

import json
import os
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchtui.cluster.model import Inventory
from benchtui.errors import InputError
from benchtui.plan.model import Plan
from benchtui.rundir.codec import decode

FORMAT = 1


def file_name(name: str) -> str:
    """A user's name as one safe path component. Different names stay different."""
    safe = re.sub(r"[^A-Za-z0-9._+=@-]|^[.-]", "_", name)[:100]
    if safe == name and name:
        return name
    return f"{safe}-{zlib.crc32(name.encode(errors='backslashreplace')):08x}"


def replace_file(path: Path, text: str | Iterable[str]) -> None:
    """Write so that a reader sees the old contents or the new, never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", errors="surrogateescape") as file:
            file.writelines([text] if isinstance(text, str) else text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_document(path: Path) -> dict[str, Any] | None:
    """A JSON file of ours, or None if it is absent or torn. A newer format is refused."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(document, dict):
        return None
    if document.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{path}: this is format {document['format']}, and this benchtui reads format "
            f"{FORMAT}. Upgrade benchtui to open it."
        )
    return document


@dataclass(frozen=True)
class RunDir:
    path: Path

    @property
    def plan(self) -> Path:
        return self.path / "plan.json"

    @property
    def script(self) -> Path:
        return self.path / "run.sh"

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def baseline(self) -> Path:
        """A copy of the chosen earlier run's summary, so that the verdict needs nothing else."""
        return self.path / "baseline.json"

    def baseline_option(self) -> str | None:
        """The --baseline that judges another run as this one was judged."""
        return str(self.baseline) if self.baseline.exists() else None

    def node(self, name: str) -> Path:
        return self.path / "nodes" / f"{file_name(name)}.json"

    def telemetry(self, name: str) -> Path:
        return self.path / "telemetry" / f"{file_name(name)}.jsonl"

    def process(self, process_id: str) -> Path:
        """Holds metrics.jsonl, output.log, exit and what the process left in $BENCHTUI_OUTPUT."""
        return self.path / "procs" / file_name(process_id)

    def metrics(self, process_id: str) -> Path:
        return self.process(process_id) / "metrics.jsonl"

    def log(self, process_id: str) -> Path:
        return self.process(process_id) / "output.log"

    def log_tail(self, process_id: str) -> Path:
        """The newest output of a running process whose log has reached its cap."""
        return self.process(process_id) / "output.tail"

    def read_plan(self) -> Plan:
        if not self.plan.exists():
            raise InputError(
                f"{self.path}: not a run directory, as it has no plan.json. "
                "Name a folder that `benchtui run` wrote."
            )
        try:
            return decode(Plan, read_document(self.plan))
        except TypeError:
            raise InputError(
                f"{self.plan}: the file is cut off, damaged or unreadable, so the run cannot be "
                "judged. Restore it from a copy; the logs and metrics are still under procs/."
            ) from None

    def read_inventory(self, name: str) -> Inventory | None:
        try:
            return decode(Inventory, read_document(self.node(name)))
        except TypeError:
            return None
