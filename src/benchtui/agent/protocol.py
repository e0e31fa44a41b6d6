"""The messages between supervisor and agent: one JSON object a line, with its kind in `op`."""

from __future__ import annotations

import binascii
import json
from typing import Any

Message = dict[str, Any]

_encode = json.JSONEncoder(separators=(",", ":")).encode


def compact(value: object) -> str:
    return _encode(value)


def as_text(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def encode(op: str, **fields: object) -> bytes:
    # The leading newline parts the message from anything that a login script left unfinished.
    return b"\n" + compact({"op": op, **fields}).encode() + b"\n"


def decode(line: bytes) -> Message | None:
    """None for a line that is not ours, such as a greeting from .bashrc."""
    if not line.startswith(b'{"op":'):
        return None
    try:
        message: Message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message["op"], str) else None


class Lines:
    """Cuts a stream into lines. Of a line longer than `limit`, only the start is kept."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._open = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        *whole, rest = data.split(b"\n")
        if whole:
            whole[0] = self.finish() + whole[0]
        self._open += rest[: self._limit - len(self._open)]
        return [line[: self._limit] for line in whole if line]

    def finish(self) -> bytes:
        """The last line, which has no newline."""
        line, self._open = bytes(self._open), bytearray()
        return line
