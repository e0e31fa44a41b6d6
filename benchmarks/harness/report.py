"""What a workload says: records for the launcher, lines for a person, and result.json."""

from __future__ import annotations

import json
import math
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.errors import Failure

_HEARTBEAT_SECONDS = 10


class Report:
    def __init__(self, workload: str) -> None:
        self.workload = workload
        self.rank: int | None = None
        self.info: dict[str, Any] = {"tunings": {}, "notes": []}
        self.records: list[dict[str, Any]] = []
        self._descriptor = _open_records()
        self._last_sent = time.monotonic()

    def say(self, line: str) -> None:
        prefix = "" if self.rank is None else f"rank {self.rank}: "
        # One write, so that the lines of ranks that share a terminal do not mix.
        sys.stdout.write(f"{prefix}{line}\n")
        sys.stdout.flush()

    def note(self, sentence: str) -> None:
        """Add something that a reader of the result must know."""
        self.info["notes"].append(sentence)
        self.say(f"note: {sentence}")

    def send_info(self) -> None:
        """Send all that is known so far; it replaces what was sent before."""
        self._send({"info": self.info})

    def record(self, **fields: Any) -> None:
        """Send and keep a record. A field that is None is unknown, and left out."""
        fields["rank"] = self.rank
        self.records.append({key: value for key, value in fields.items() if value is not None})
        self._send(self.records[-1])

    def heartbeat(self, done: int, total: int) -> None:
        """Show that a long epoch is not a stall. Cheap enough to call at every step."""
        if time.monotonic() - self._last_sent > _HEARTBEAT_SECONDS:
            self._send({"progress": [done, total]})

    def rates(self) -> dict[str | None, float]:
        """Give total items over total seconds after warm-up, for each series."""
        totals: dict[str | None, tuple[float, float]] = {}
        for record in self.records:
            if record.get("warmup") is False:
                items, seconds = totals.get(record.get("series"), (0.0, 0.0))
                totals[record.get("series")] = items + record["items"], seconds + record["seconds"]
        return {series: items / seconds for series, (items, seconds) in totals.items()}

    def write_result(self, path: Path, status: str) -> None:
        rates = self.rates()
        result = {
            "workload": self.workload,
            "argv": sys.argv[1:],
            "status": status,
            "rank": self.rank,
            "rate": rates.pop(None, None),
            "unit": next((record["unit"] for record in self.records if "unit" in record), None),
            "series": rates,
            "info": self.info,
            "records": [{k: _strict(v) for k, v in record.items()} for record in self.records],
        }
        path.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")

    def _send(self, record: dict[str, Any]) -> None:
        self._last_sent = time.monotonic()
        if self._descriptor is not None:
            os.write(self._descriptor, json.dumps(record).encode() + b"\n")


def format_rate(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 1000 else f"{rate:.4g}"


def _strict(value: Any) -> Any:
    """Spell out a loss that diverged, since JSON proper has no NaN."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _open_records() -> int | None:
    path = os.environ.get("BENCHTUI_METRICS")
    problem = None
    if path:
        try:
            return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        except OSError as error:
            problem = error.strerror  # as in a container with a /tmp of its own
    with suppress(KeyError, ValueError, OSError):
        return os.dup(int(os.environ["DATA_FD"]))
    if problem:
        raise Failure(f"cannot write BENCHTUI_METRICS={path} ({problem}), and DATA_FD is not open")
    return None
