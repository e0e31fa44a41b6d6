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
from benchtui.rundir.codec import decode, encode

# The version in each JSON file. Adding a field does not raise it; changing one's meaning does.
FORMAT = 1

# A leading dot would hide the file, and a leading dash would look like an option.
_UNSAFE_CHARACTER = r"[^A-Za-z0-9._+=@-]|^[.-]"
# Well under the 255 bytes of a file name, which leaves room for our prefixes and suffixes.
_LONGEST_NAME = 100


def file_name(name: str) -> str:
    """Turn a user's name into one safe path component. Different names stay different."""
    safe = re.sub(_UNSAFE_CHARACTER, "_", name)[:_LONGEST_NAME]
    if name and safe == name:
        return name
    checksum = zlib.crc32(name.encode(errors="backslashreplace"))
    return f"{safe}-{checksum:08x}"


def replace_file(path: Path, text: str | Iterable[str]) -> None:
    """Write a text, or its pieces, so that a reader sees the old or the new, never a part."""
    if isinstance(text, str):
        text = [text]
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", errors="surrogateescape") as file:
            file.writelines(text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def document_text(value: object) -> str:
    """Return a dataclass as JSON that carries the format's version."""
    fields = {"format": FORMAT, **encode(value)}
    return json.dumps(fields, indent=1) + "\n"


def write_document(path: Path, value: object) -> None:
    """Write a dataclass as a JSON file."""
    replace_file(path, document_text(value))


def read_document(path: Path) -> dict[str, Any] | None:
    """Return the fields of one of our JSON files, or None if it is absent or cut off.

    Raises InputError if it is in another version of the format.
    """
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


def require_readable(path: Path) -> None:
    """Raise InputError if we may not read a path or enter a folder above it. It may be absent."""
    if os.access(path, os.R_OK):
        return
    # What is in a closed folder seems not to exist, so the first part that does is the cause.
    for part in (path, *path.parents):
        if not os.path.exists(part):
            continue
        is_closed = part == path or (part.is_dir() and not os.access(part, os.X_OK))
        if not is_closed:
            return
        raise InputError(
            f"{part}: you have no permission to read this. "
            "Ask the run's owner for it, as with `chmod -R a+rX` on the run directory."
        )


@dataclass(frozen=True)
class RunDir:
    """The paths within one run directory. Any of the files may not exist yet."""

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
        """The copy of the baseline's summary, with which the verdict needs no other folder."""
        return self.path / "baseline.json"

    @property
    def alive(self) -> Path:
        """The file that the supervisor keeps locked; see `control`."""
        return self.path / "alive"

    @property
    def requests(self) -> Path:
        """The folder of requests to the supervisor; see `control`."""
        return self.path / "requests"

    @property
    def expected(self) -> Path:
        """A copy of the table of expected figures, as it was when the run began."""
        return self.path / "expected.json"

    def node(self, name: str) -> Path:
        """Return the file that holds a node's inventory."""
        return self.path / "nodes" / f"{file_name(name)}.json"

    def telemetry_files(self) -> list[Path]:
        """Return the files of all nodes that have samples so far."""
        return list(self.path.glob("telemetry/*.jsonl"))

    def telemetry(self, name: str) -> Path:
        """Return the file that holds a node's samples."""
        return self.path / "telemetry" / f"{file_name(name)}.jsonl"

    def process(self, process_id: str) -> Path:
        """Return a process's folder, which also holds what it left in $BENCHTUI_OUTPUT."""
        return self.path / "procs" / file_name(process_id)

    def metrics(self, process_id: str) -> Path:
        """Return the file that holds a process's records."""
        return self.process(process_id) / "metrics.jsonl"

    def log(self, process_id: str) -> Path:
        """Return the file that holds a process's stdout and stderr."""
        return self.process(process_id) / "output.log"

    def log_tail(self, process_id: str) -> Path:
        """Return the file with the newest output of a running process whose log is at its cap."""
        return self.process(process_id) / "output.tail"

    def baseline_option(self) -> str | None:
        """Return the value of --baseline that judges another run as this one was judged."""
        if not self.baseline.exists():
            return None
        return str(self.baseline)

    def read_plan(self) -> Plan:
        """Return the stored plan. Raises InputError if there is none, or it is damaged."""
        self.require_readable()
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

    def require_readable(self) -> None:
        """Raise InputError if we may not read the run, which would otherwise look cut off."""
        folders = [self.path / name for name in ("nodes", "telemetry", "procs")]
        for path in (self.plan, self.events, *folders):
            require_readable(path)

    def read_inventory(self, name: str) -> Inventory | None:
        """Return what a node said of itself, or None if its file is absent or damaged."""
        try:
            return decode(Inventory, read_document(self.node(name)))
        except TypeError:
            return None
