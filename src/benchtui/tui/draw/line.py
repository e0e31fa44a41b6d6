"""A line of text as spans with roles. Text is never parsed as markup, so it stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from benchtui.text import printable

Span = tuple[str, str]  # the text, and roles from theme.py such as "bold good"
Line = list[Span]

_STATES = {
    "pass": ("✓", "good"),
    "warn": ("!", "warn"),
    "fail": ("✗", "bad"),
    "running": ("▶", "accent"),
    "stopped": ("■", "warn"),
    "pending": ("·", "muted"),
}


def state(name: str) -> Span:
    """A status as a symbol and a colour, so that either alone tells it."""
    return _STATES.get(name, ("–", "muted"))


def clean(text: str) -> str:
    return text if text.isprintable() else " ".join(printable(text).expandtabs(4).splitlines())


def fit(text: str, width: int) -> str:
    """Pad or shorten to exactly `width` cells."""
    text = clean(text)
    if width <= 0:
        return ""
    if cell_len(text) > width:
        return set_cell_size(text, width - 1) + "…"
    return set_cell_size(text, width)


def fit_name(name: str, width: int) -> str:
    """As `fit`, but cut in the middle: the cases of a matrix differ at their ends."""
    name = clean(name)
    if len(name) > width > 8 and name.isascii():
        head = (width - 1) // 3
        return f"{name[:head]}…{name[head + 1 - width :]}"
    return fit(name, width)


def widest(texts: Iterable[str], most: int) -> int:
    return min(most, max((cell_len(clean(text)) for text in texts), default=0))


def length(line: Line) -> int:
    return sum(cell_len(clean(text)) for text, _ in line)


def plain(line: Line) -> str:
    return "".join(clean(text) for text, _ in line)


def cut(line: Line, width: int) -> Line:
    """Pad or shorten a line to exactly `width` cells, with its text made safe to print."""
    spans: Line = []
    for text, role in line:
        text = clean(text)
        cells = cell_len(text)
        if cells > width:
            if not width and spans and text.strip():
                text, role = spans.pop()
                text, width = f"{text}…", cell_len(text)
            return [*spans, (fit(text, width), role)] if width > 0 else spans
        if text:
            spans.append((text, role))
        width -= cells
    return [*spans, (" " * width, "")] if width > 0 else spans


def apart(left: Line, right: Line, width: int) -> Line:
    """One part at each end of a line. The left one gives way."""
    return [*cut(left, max(0, width - length(right) - 1)), (" ", ""), *right]


def dotted(parts: Iterable[Span]) -> Line:
    line: Line = []
    for part in parts:
        if part[0]:
            line += [(" · ", "faint"), part] if line else [part]
    return line


def wrap(line: Line, width: int, indent: int = 0) -> list[Line]:
    """Break between words. Lines after the first start with `indent` spaces."""
    if length(line) <= width:
        return [line]
    indent = min(indent, width // 2)
    lines: list[Line] = [[]]
    used = 0
    for text, role in line:
        for word in re.findall(r" +|[^ ]+", clean(text)):
            for piece in chop_cells(word, max(2, width - indent)):
                cells = cell_len(piece)
                if used + cells > width:
                    if piece.isspace():
                        used = width
                        continue
                    lines.append([(" " * indent, "")])
                    used = indent
                lines[-1].append((piece, role))
                used += cells
    return lines


def paragraphs(text: str, width: int, role: str = "", lead: Span = ("", "")) -> list[Line]:
    """Prose or an error message, wrapped, hanging from an optional symbol or label."""
    indent = cell_len(lead[0])
    lines: list[Line] = []
    for part in text.splitlines():
        start = (" " * indent, "") if lines else lead
        lines += wrap([start, (part, role)], width, indent)
    return lines


def table(rows: Sequence[Sequence[Span]], right: Sequence[int] = ()) -> list[Line]:
    """Columns as wide as their contents. Those numbered in `right` hold figures."""
    widths = [widest((text for text, _ in column), 60) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line: Line = []
        for number, ((text, role), width) in enumerate(zip(row, widths, strict=True)):
            if width:
                line += [(fit(text.rjust(width) if number in right else text, width), role)]
                line += [("  ", "")]
        lines.append(line[:-1])
    return lines


def beside(left: Sequence[Line], right: Sequence[Line], width: int) -> list[Line]:
    """Two blocks side by side; the left one takes `width` cells."""
    return [
        [*cut(left[y] if y < len(left) else [], width), *(right[y] if y < len(right) else [])]
        for y in range(max(len(left), len(right)))
    ]
