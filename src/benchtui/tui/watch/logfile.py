"""Processes' logs as bytes. A place in one is an offset, so a million lines need no index."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from benchtui.results.summary import ProcessResult
from benchtui.rundir.layout import RunDir
from benchtui.text import printable

LONGEST_LINE = 2000  # bytes shown of one line
_MOST_BYTES = 12 * 2**20  # above the supervisor's cap; an uncapped log shows its end
_TAIL_BYTES = 16 * 2**10
_GAP = b"\n[... the log is at its cap; its newest output follows ...]\n"


def _read_end(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - most))
            return file.read(most)
    except OSError:
        return b""


class LogFile:
    def __init__(self, run: RunDir, process_id: str) -> None:
        self._paths = run.log(process_id), run.log_tail(process_id)
        self._stamps: list[tuple[int, int]] = []

    def read_if_changed(self) -> bytes | None:
        stamps = []
        for path in self._paths:
            with contextlib.suppress(OSError):
                stat = path.stat()
                stamps.append((stat.st_size, stat.st_mtime_ns))
        if stamps == self._stamps:
            return None
        self._stamps = stamps
        head, tail = (_read_end(path, _MOST_BYTES) for path in self._paths)
        return b"".join((head, _GAP, tail)) if tail else head


def line_start(data: bytes, offset: int) -> int:
    return data.rfind(b"\n", 0, max(0, offset)) + 1


def line_end(data: bytes, start: int) -> int:
    end = data.find(b"\n", start)
    return len(data) if end < 0 else end


def line_text(data: bytes, start: int, around: int | None = None) -> str:
    """A line as a terminal would leave it: of a progress bar, only the last state.

    A very long one is cut to its beginning, or to the part `around` an offset in it.
    """
    end = line_end(data, start)
    if around is not None and start <= around < end:
        first = max(start, data.rfind(b"\r", start, around) + 1)
        end = end if (stop := data.find(b"\r", around, end)) < 0 else stop
        start = first if end - first <= LONGEST_LINE else max(first, around - LONGEST_LINE // 10)
        lead = "… " if start > first else ""
    else:
        end = max(start, end - 8) + len(data[max(start, end - 8) : end].rstrip(b"\r"))
        start, lead = max(start, data.rfind(b"\r", start, end) + 1), ""
    text = printable(data[start : min(end, start + LONGEST_LINE)].decode(errors="replace"))
    more = end - start - LONGEST_LINE
    return lead + text.expandtabs(4) + (f" … {more:,} more bytes" if more > 0 else "")


def find(data: bytes, text: str, offset: int, backwards: bool) -> int | None:
    """The next match of plain text in any case, going round the end."""
    haystack, needle = data.lower(), text.encode(errors="replace").lower()
    if backwards:
        at = haystack.rfind(needle, 0, max(0, offset + len(needle) - 1))
        at = haystack.rfind(needle) if at < 0 else at
    else:
        at = haystack.find(needle, offset)
        at = haystack.find(needle) if at < 0 else at
    return None if at < 0 else at


def last_lines(run: RunDir, process_id: str, number: int) -> list[str]:
    data = _read_end(run.log_tail(process_id), _TAIL_BYTES)
    data = (data or _read_end(run.log(process_id), _TAIL_BYTES)).rstrip(b"\n")
    return [line_text(line, 0) for line in data.split(b"\n")[-number:]] if data else []


def matching_lines(
    run: RunDir, processes: Sequence[ProcessResult], text: str, most: int
) -> list[tuple[ProcessResult, str]]:
    found: list[tuple[ProcessResult, str]] = []
    needle = text.encode(errors="replace").lower()
    for process in processes:
        data = LogFile(run, process.id).read_if_changed() or b""
        haystack, offset = data.lower(), 0
        while len(found) < most and (at := haystack.find(needle, offset)) >= 0:
            found.append((process, line_text(data, line_start(data, at), at)))
            offset = line_end(data, at) + 1
    return found
