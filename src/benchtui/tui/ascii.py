"""--ascii: the last step before the terminal, so no screen can forget it."""

from __future__ import annotations

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_STAND_INS = {
    "+": "╭╮╰╯┌┐└┘┏┓┗┛├┤┼✓▸",
    "-": "─╌–—▔·",
    "|": "│┃┿▊▎▌",
    "=": "━▄",
    "#": "█▇▐■",
    "%": "▆",
    "_": "▁",
    "*": "▅●★",
    ":": "▃",
    ".": "▂┄",
    "o": "○",
    "~": "…±◐",
    "x": "✗×",
    ">": "▶→›≥",
    "<": "←‹",
    "^": "↑▲",
    "v": "↓▾▼",
    "C": "°",
    "u": "µ",
    '"': "“”",
    "'": "‘’",
}


class _Table(dict[int, str]):
    def __missing__(self, code: int) -> str:
        if code < 128:
            return chr(code)
        if 0x2800 < code <= 0x28FF:  # a plot's dots: keep whether they are high or low
            high, low = code & 0x1B, code & 0xE4
            return ":" if high and low else "'" if high else "."
        return "?" * cell_len(chr(code))


_TABLE = _Table({ord(sign): new for new, signs in _STAND_INS.items() for sign in signs})


def to_ascii(text: str) -> str:
    """The same width in ASCII."""
    return text if text.isascii() else text.replace("°C", " C").translate(_TABLE)


class AsciiOnly(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style, control) for text, style, control in segments]
