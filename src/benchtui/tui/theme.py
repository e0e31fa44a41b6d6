"""The light and dark colours, by role.

Each stays distinct in a 256-colour terminal: the hues are in its cube, and the greys are pale
enough to fall on its grey ramp.
"""

from __future__ import annotations

import functools

from rich.style import Style
from textual.theme import Theme

HEAT_STEPS = 6

_COLOURS = {
    # role: (dark, light)
    "back": ("#16181d", "#fafafa"),
    "bar": ("#22252c", "#e8e8ea"),
    "cursor": ("#30353f", "#dadbde"),
    "faint": ("#4b505a", "#b4b6ba"),
    "muted": ("#8d929c", "#696c72"),
    "text": ("#dadcdf", "#26282c"),
    "accent": ("#5fafff", "#005fd7"),
    "good": ("#5fd787", "#008700"),
    "warn": ("#ffd75f", "#af5f00"),
    "bad": ("#ff5f5f", "#d70000"),
    "violet": ("#af87ff", "#8700d7"),
    "cyan": ("#5fd7d7", "#008787"),
    "heat0": ("#5f5faf", "#d7d7ff"),
    "heat1": ("#5f87d7", "#afd7ff"),
    "heat2": ("#5fafd7", "#87d7ff"),
    "heat3": ("#5fd7d7", "#5fd7d7"),
    "heat4": ("#5fd7af", "#5fd7af"),
    "heat5": ("#5fd787", "#5fd787"),
    "warm0": ("#5f87d7", "#afd7ff"),
    "warm1": ("#5fafd7", "#87d7ff"),
    "warm2": ("#87d7af", "#87d7af"),
    "warm3": ("#d7d787", "#d7d787"),
    "warm4": ("#ffaf5f", "#ffaf5f"),
    "warm5": ("#ff875f", "#ff875f"),
    "ink": ("#16181d", "#16181d"),
}


def _theme(name: str, dark: bool) -> Theme:
    colour = {role: pair[not dark] for role, pair in _COLOURS.items()}
    return Theme(
        name=name,
        dark=dark,
        primary=colour["accent"],
        accent=colour["accent"],
        success=colour["good"],
        warning=colour["warn"],
        error=colour["bad"],
        foreground=colour["text"],
        background=colour["back"],
        surface=colour["bar"],
        panel=colour["bar"],
        variables={
            "border": colour["accent"],
            "border-blurred": colour["faint"],
            "text-muted": colour["muted"],
            "block-cursor-background": colour["cursor"],
            "block-cursor-foreground": colour["text"],
            "input-selection-background": colour["faint"],
        },
    )


DARK = _theme("benchtui-dark", dark=True)
LIGHT = _theme("benchtui-light", dark=False)


@functools.cache
def style(roles: str, dark: bool, no_color: bool = False) -> Style:
    """The style of roles such as "bold bad on-cursor". Of two colours, the later wins."""
    words = roles.split()
    if no_color:
        marked = not {"on-cursor", "on-accent", "on-text"}.isdisjoint(words)
        faded = not marked and ("faint" in words or "muted" in words)
        return Style(bold="bold" in words, dim=faded, reverse=marked)
    front = [word for word in words if word in _COLOURS] or ["text"]
    back = [word[3:] for word in words if word.startswith("on-")] or ["back"]
    return Style(
        color=_COLOURS[front[-1]][not dark],
        bgcolor=_COLOURS[back[-1]][not dark],
        bold="bold" in words,
    )
