"""A process's output: capped for the log, and searched for records."""

from __future__ import annotations

import re
from collections import deque

HEAD_BYTES = 8 * 2**20
TAIL_BYTES = 2 * 2**20
LINE_BYTES = 2**20

# milabench's stdout mode hides records in escape sequences: hex, with :;<=>? for a-f.
_HIDDEN = re.compile(rb"\x1b\[((?:[0-?]{2})+)z")
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*)?\Z")
_TO_HEX = bytes.maketrans(b":;<=>?", b"abcdef")


class CappedLog:
    """Passes on the head as it comes, and holds back the tail until the end."""

    def __init__(self) -> None:
        self._total = 0
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._shown = 0

    def add(self, data: bytes) -> bytes:
        """The part of `data` that belongs to the head."""
        room = max(0, HEAD_BYTES - self._total)
        self._total += len(data)
        if rest := data[room:]:
            self._tail_size += len(rest)
            if self._tail and len(self._tail[-1]) < 4096:
                rest = self._tail.pop() + rest
            self._tail.append(rest)
            while self._tail_size - len(self._tail[0]) >= TAIL_BYTES:
                self._tail_size -= len(self._tail.popleft())
        return data[:room]

    def newest(self) -> bytes:
        """The last of the tail, if it has grown since the previous call."""
        if not self._tail or self._shown == self._total:
            return b""
        self._shown = self._total
        return b"".join(self._tail)[-65536:]

    def finish(self) -> bytes:
        tail = b"".join(self._tail)[-TAIL_BYTES:]
        dropped = self._total - HEAD_BYTES - len(tail)
        if dropped <= 0:
            return tail
        return f"\nbenchtui: {dropped:,} bytes of output are left out here\n".encode() + tail


class HiddenText:
    """Takes milabench's hidden text out of a stream."""

    def __init__(self) -> None:
        self._held = b""

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """The visible part of `data`, and the hidden part decoded."""
        data, self._held = self._held + data, b""
        last = data.rfind(b"\x1b")
        if last < 0:
            return data, b""
        if len(data) - last < LINE_BYTES and _UNFINISHED.match(data, last):
            data, self._held = data[:last], data[last:]
        parts = _HIDDEN.split(data)
        hidden = bytes.fromhex(b"".join(parts[1::2]).translate(_TO_HEX).decode())
        return b"".join(parts[::2]), hidden
