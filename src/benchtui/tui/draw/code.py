"""Scripts and manifests in colour."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable

from benchtui.tui.draw.line import Line, clean, wrap

_LONGEST_COLOURED = 4000
_ROLES = (
    ("Token.Comment", "muted"),
    ("Token.Keyword", "violet"),
    ("Token.Name.Builtin", "violet"),
    ("Token.Name.Variable", "cyan"),
    ("Token.Name.Tag", "accent"),
    ("Token.Literal.String", "good"),
)


@functools.cache
def _lexer(language: str) -> Callable[[str], Iterable[tuple[object, str]]]:
    from pygments.lexers import get_lexer_by_name

    lexer = get_lexer_by_name(language, ensurenl=True, stripnl=False)
    return lambda text: lexer.get_tokens(text)


def coloured(text: str, language: str = "bash") -> Line:
    """One line at a time, so that a long script costs only what is on the screen."""
    text = clean(text)
    if len(text) > _LONGEST_COLOURED:
        return [(text, "")]
    line: Line = []
    for token, word in _lexer(language)(text):
        role = next((role for kind, role in _ROLES if str(token).startswith(kind)), "")
        if not role and language == "bash" and re.match(r"--?[A-Za-z]", word):
            role = "accent"
        line.append((word.rstrip("\n"), role))
    return line


def listing(text: str, width: int, language: str = "bash") -> list[Line]:
    return [
        row
        for line in text.splitlines()
        for row in wrap(coloured(line, language), width, len(line) - len(line.lstrip()) + 4)
    ]
