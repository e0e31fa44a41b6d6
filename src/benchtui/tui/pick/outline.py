"""A suite as rows: groups, matrices that fold, and entries."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from benchtui.suite.model import Entry


@dataclass
class Branch:
    kind: Literal["group", "matrix"]
    name: str
    entries: list[Entry]

    @cached_property
    def enabled(self) -> frozenset[str]:
        return frozenset(entry.name for entry in self.entries if entry.enabled)


Row = Branch | Entry


class Outline:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._words = [_searched(entry) for entry in entries]
        self._turned: set[tuple[str, str]] = set()  # folded or unfolded against their default
        self.grouped = len({entry.group for entry in entries}) > 1
        self.filter = ""
        self.matches: Sequence[Entry] = entries
        self.rows = list(self._rows())

    def narrow(self, text: str) -> None:
        """Keep the entries that have each word in their name, tags or group."""
        self.filter = text.strip()
        found = list(zip(self._entries, self._words, strict=True))
        for word in text.casefold().split():
            found = [pair for pair in found if word in pair[1]]
        self.matches = [entry for entry, _ in found]
        self._turned.clear()
        self.rows = list(self._rows())

    def is_open(self, branch: Branch) -> bool:
        # A suite that is one matrix would otherwise open on a single line.
        default = branch.kind == "group" or bool(self.filter)
        default = default or len(branch.entries) == len(self._entries)
        return default != ((branch.kind, branch.name) in self._turned)

    def turn(self, branch: Branch) -> None:
        self._turned ^= {(branch.kind, branch.name)}
        self.rows = list(self._rows())

    def depth(self, row: Row) -> int:
        if isinstance(row, Branch):
            return int(self.grouped and row.kind == "matrix")
        return self.grouped + (row.benchmark.family is not None)

    def _rows(self) -> Iterator[Row]:
        if not self.grouped:
            yield from self._matrices(self.matches)
            return
        for name, entries in _gather(self.matches, lambda entry: entry.group or "other").items():
            yield (group := Branch("group", name, entries))
            if self.is_open(group):
                yield from self._matrices(entries)

    def _matrices(self, entries: Sequence[Entry]) -> Iterator[Row]:
        families = _gather(entries, lambda entry: entry.benchmark.family or "")
        for entry in entries:
            family = entry.benchmark.family
            if not family:
                yield entry
            elif family in families:
                yield (matrix := Branch("matrix", family, families.pop(family)))
                if self.is_open(matrix):
                    yield from matrix.entries


def _gather(entries: Sequence[Entry], key: Callable[[Entry], str]) -> dict[str, list[Entry]]:
    gathered: dict[str, list[Entry]] = {}
    for entry in entries:
        gathered.setdefault(key(entry), []).append(entry)
    return gathered


def _searched(entry: Entry) -> str:
    return " ".join((entry.name, entry.group or "", *entry.benchmark.tags)).casefold()
