"""Slurm's host lists: node[1-3,7],gpu[01-02]-ib."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable

from benchtui.errors import InputError

MAX_HOSTS = 100_000
_MAX_NAME = 255

_ITEM = re.compile(r"(?:\[[^\[\]]*\]|[^\s,])+")
_GROUP = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})")
# A name goes to ssh and srun as an argument, so it may not look like an option.
_NAME = re.compile(r"(?!-)[A-Za-z0-9_.:@%+-]+")


def expand(text: str) -> list[str]:
    """The names in order, with their zero padding and any repeats."""
    names: list[str] = []
    for item in _ITEM.findall(text):
        parts = _GROUP.split(item)
        literals, groups = parts[::2], [_ranges(text, part) for part in parts[1::2]]
        _check_name(text, "0".join(literals))
        total = math.prod(sum(len(numbers) for numbers, _ in group) for group in groups)
        if len(names) + total > MAX_HOSTS:
            raise _malformed(text, f"it has more than {MAX_HOSTS:,} hosts")
        choices = [[f"{n:0{width}}" for numbers, width in g for n in numbers] for g in groups]
        for numbers in itertools.product(*choices):
            names.append("".join(a + b for a, b in zip(literals, (*numbers, ""), strict=True)))
    if not names:
        raise _malformed(text, "it names no host")
    return names


def compress(names: Iterable[str]) -> str:
    """A host list that expands to the same names in the same order."""
    items = []
    split = (m.groups() if (m := _NUMBERED.fullmatch(name)) else (name, "") for name in names)
    for (stem, numbered), run in itertools.groupby(split, lambda pair: (pair[0], bool(pair[1]))):
        numbers = [digits for _, digits in run]
        if numbered and len(numbers) > 1:
            items.append(f"{stem}[{_spans(numbers)}]")
        else:
            items.extend(stem + digits for digits in numbers)
    return ",".join(items)


def _spans(numbers: list[str]) -> str:
    spans: list[list[str]] = []
    for digits in numbers:
        if spans and digits == f"{int(spans[-1][1]) + 1:0{len(spans[-1][0])}}":
            spans[-1][1] = digits
        else:
            spans.append([digits, digits])
    return ",".join(first if first == last else f"{first}-{last}" for first, last in spans)


def _ranges(text: str, group: str) -> list[tuple[range, int]]:
    ranges = []
    for part in group.split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match:
            raise _malformed(text, f'"{part[:40]}" in brackets is not a number or a range')
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise _malformed(text, f"the range {part} runs backwards")
        ranges.append((range(first, last + 1), len(match[1])))
    return ranges


def _check_name(text: str, name: str) -> None:
    if "[" in name or "]" in name:
        raise _malformed(text, "its brackets do not pair up")
    if len(name) > _MAX_NAME or not _NAME.fullmatch(name):
        raise _malformed(text, f"{name[:40]!r} is not a host name")


def _malformed(text: str, cause: str) -> InputError:
    shown = text if len(text) <= 60 else text[:57] + "..."
    return InputError(f"bad host list {shown!r}: {cause}. Write it like node[1-3,7],gpu01.")
