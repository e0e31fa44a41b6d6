"""A key is declared once, for the footer, the help and the command palette."""

from __future__ import annotations

from textual.binding import Binding


def key(keys: str, action: str, word: str, sentence: str, *, minor: bool = False) -> Binding:
    """`word` goes in the footer, or none to stay out of it. A minor key yields its room first."""
    return Binding(
        keys, action, word, show=bool(word), tooltip=sentence, id="minor" if minor else None
    )
