"""What one process reports: its log, its records, and when it has said enough or gone quiet."""

from __future__ import annotations

import re
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

from benchtui.agent import records
from benchtui.agent.linux import clock
from benchtui.agent.output import LINE_BYTES, CappedLog, HiddenText
from benchtui.agent.protocol import Lines, Message, as_text, compact
from benchtui.agent.records import Record

Send = Callable[..., None]
T = TypeVar("T")

_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_MOST_COMPLAINTS = 20
_SEARCH_SECONDS = 0.5
_LEAST_STALL_SECONDS = 60.0


def _give_up(*_: object) -> None:
    raise ValueError("a pattern takes too long on it")


def _in_time(search: Callable[[str], T], text: str) -> T:
    """Even a plain pattern can take hours on a long line, and the node would seem dead."""
    signal.setitimer(signal.ITIMER_VIRTUAL, _SEARCH_SECONDS)
    try:
        return search(text)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class Reporting:
    def __init__(self, order: Message, send: Send) -> None:
        signal.signal(signal.SIGVTALRM, _give_up)
        self._send = send
        self._pattern = re.compile(order["pattern"]) if order["pattern"] else None
        self._unmatched = {pattern: re.compile(pattern) for pattern in order["sanity"]}
        self._warmup: int = order["warmup"]
        self._stop_after: int | None = order["stop"]
        self._watch_stall: bool = order["watch_stall"]
        self._stall_limit: float | None = order["stall"]
        self._log = CappedLog()
        self._hidden = HiddenText()
        self._lines = {way: Lines(LINE_BYTES) for way in ("output", "hidden", "file", "pipe")}
        self._complaints = 0
        self._measured = False
        # For `stop`: each series and rank has its own warm-up.
        self._seen: Counter[object] = Counter()
        self._counted: Counter[object] = Counter()
        self._last_record: float | None = None
        self._longest_gap = 0.0
        self._has_enough = False
        self.asked_to_stop = False  # milabench counts it a success then, whatever its exit code
        self.capture: bytearray | None = None

    def output(self, data: bytes) -> None:
        visible, hidden = self._hidden.split(data)
        self.log(visible)
        if self.capture is not None and len(self.capture) < LINE_BYTES:
            self.capture += visible
        if hidden:
            self.lines("hidden", hidden)
        if self._pattern or self._unmatched:
            self._search(self._lines["output"].feed(visible.replace(b"\r", b"\n")))

    def lines(self, way: str, data: bytes) -> None:
        """JSON lines from the metrics "file", the DATA_FD "pipe" or "hidden" in the output."""
        found = []
        for line in self._lines[way].feed(data):
            try:
                found.append(records.from_line(line, milabench=way != "file"))
            except ValueError as error:
                if line.strip():
                    self._complain(line.decode(errors="replace"), error)
        self._take(found)

    def log(self, data: bytes) -> None:
        if head := self._log.add(data):
            self._send("log", data=as_text(head))

    def tick(self) -> None:
        if newest := self._log.newest():
            self._send("tail", data=as_text(newest))
        if self._watch_stall and self._last_record is not None:
            quiet = time.monotonic() - self._last_record
            if quiet > (self._stall_limit or max(_LEAST_STALL_SECONDS, 10 * self._longest_gap)):
                self._watch_stall = False
                self._send("stalled", seconds=round(quiet, 1))

    def excuse_silence(self) -> None:
        """The agent itself was held up, so the quiet says nothing about the process."""
        if self._last_record is not None:
            self._last_record = time.monotonic()

    def finish(self) -> None:
        self._search([self._lines["output"].finish()])
        for way in ("hidden", "file", "pipe"):
            self.lines(way, b"\n")
        if tail := self._log.finish():
            self._send("log", data=as_text(tail))

    def _search(self, lines: Iterable[bytes]) -> None:
        found = []
        for line in filter(None, lines):
            text = _COLOUR.sub("", line.decode(errors="replace"))
            try:
                seen, match = _in_time(self._matches, text)
                for pattern in seen:
                    del self._unmatched[pattern]
                    self._send("matched", pattern=pattern)
                if match:
                    found.append(records.from_match(match))
            except ValueError as error:
                self._complain(text, error)
        self._take(found)

    def _matches(self, text: str) -> tuple[list[str], re.Match[str] | None]:
        seen = [pattern for pattern, compiled in self._unmatched.items() if compiled.search(text)]
        return seen, self._pattern.search(text) if self._pattern else None

    def _complain(self, line: str, error: ValueError) -> None:
        self._note(f"passed over a record, as {error}: {line[:200]!r}")

    def _note(self, complaint: str) -> None:
        self._complaints += 1
        if self._complaints <= _MOST_COMPLAINTS:
            self.log(f"benchtui: {complaint}\n".encode(errors="replace"))

    def _take(self, found: list[Record]) -> None:
        stamp, lines, had_enough = clock(), [], self._has_enough
        for record in filter(None, found):
            if "$stop" in record:
                self._has_enough = self.asked_to_stop = True
                continue
            if records.UNREAD in record:
                self._note(f"passed over a field, as {record[records.UNREAD]}")
            if records.is_measurement(record):
                self._measured = True
                if self._stop_after:
                    self._count(record)
            record["t"] = stamp
            lines.append(compact(record))
        if lines:
            self._send("records", lines="\n".join(lines) + "\n")
            self._note_progress()
        counts = self._counted.values()
        if self._stop_after and all(counts) and sum(counts) >= self._stop_after:
            self._has_enough = True
        if self._has_enough and not had_enough:
            self._send("enough")

    def _count(self, record: Record) -> None:
        stream = (record.get("series"), record.get("rank"))
        if self._counted[stream] == self._stop_after:  # it came before the stop took effect
            record.pop("items", None)
            record.pop("rate", None)
            return
        self._seen[stream] += 1
        self._counted[stream] += not record.get("warmup", self._seen[stream] <= self._warmup)

    def _note_progress(self) -> None:
        now = time.monotonic()
        if self._last_record is not None:
            self._longest_gap = max(self._longest_gap, now - self._last_record)
        if self._measured:  # start-up and compilation come before the first, and are no stall
            self._last_record = now
