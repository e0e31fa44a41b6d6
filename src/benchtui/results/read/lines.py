"""Reading files of JSON lines while they grow."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]

CHUNK_BYTES = 2**17
# So many parsed samples fit into the processor's cache. Hundreds at once are slower to parse.
_LINES_AT_ONCE = 32


def parse(lines: list[bytes]) -> list[Record]:
    """Return a record for each line, and an empty one where the line is not a JSON object."""
    # One call for all the lines takes half the time of a call for each.
    try:
        values = json.loads(b"[%b]" % b",".join(lines))
    except (ValueError, RecursionError):
        values = []
    if len(values) == len(lines) and set(map(type, values)) == {dict}:
        return list(values)
    return [parse_one(line) for line in lines]


def parse_each(lines: list[bytes]) -> Iterator[Record]:
    """Yield what `parse` returns, while holding only a few records at any time."""
    for start in range(0, len(lines), _LINES_AT_ONCE):
        yield from parse(lines[start : start + _LINES_AT_ONCE])


def parse_one(line: bytes) -> Record:
    """Return the line's record, or an empty one if it is not a JSON object."""
    try:
        value = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    if type(value) is not dict:
        return {}
    return value


def number(value: object) -> float | None:
    """Return a value from a file if it is a finite number, and None otherwise."""
    if (type(value) is float or type(value) is int) and -1e300 < value < 1e300:
        return value
    return None


def text(value: object) -> str | None:
    """Return a value from a file as text, or None if it is empty."""
    if not value:
        return None
    return str(value)


def file_size(path: str | Path) -> int:
    """Return a file's size in bytes, and 0 if it does not exist yet."""
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def chunks(
    path: str | Path, offset: int, size: int | None = None, chunk_bytes: int = CHUNK_BYTES
) -> Iterator[tuple[list[bytes], int]]:
    """Yield the whole lines from `offset` up to `size` in bunches, each with the offset after it.

    A last line that has no newline yet is left for later. No file stays open between bunches.
    """
    if size is None:
        size = file_size(path)
    wanted = chunk_bytes
    while offset < size:
        data = _read(path, offset, min(wanted, size - offset))
        *lines, unfinished = data.split(b"\n")
        if lines:
            offset += len(data) - len(unfinished)
            wanted = chunk_bytes
            yield lines, offset
        elif len(data) == wanted:
            wanted *= 4  # the line is longer than what was read
        else:
            return


def _read(path: str | Path, offset: int, length: int) -> bytes:
    # A file object would cost more than the read: a live run has a few new bytes in each of many.
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.pread(descriptor, length, offset)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
