"""The base of everything that is drawn: lines in, and only the changed ones repainted."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.segment import Segment
from textual.content import Content
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from benchtui.tui import theme
from benchtui.tui.draw.line import Line, clean, cut

if TYPE_CHECKING:
    from typing_extensions import Self


class Canvas(Widget):
    ALLOW_SELECT = False
    GROUND = ""  # roles under every span
    _relabelling = False
    _look = (True, False)  # whether the theme is dark, and NO_COLOR

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._frame: list[Line] = []
        self._frame_size = Size(0, 0)
        self._labels = ("", "", "")

    def draw(self, width: int, height: int) -> list[Line]:
        """The lines on the screen now."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Call when what `draw` reads has changed."""
        width, height = size = self.size
        if size != self._frame_size or not width:
            self._frame_size = Size(0, 0)
            self.refresh()
            return
        old, self._frame = self._frame, self.draw(width, height)
        changed = [y for y in range(height) if old[y : y + 1] != self._frame[y : y + 1]]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def label(self, title: str, detail: str = "", foot: str = "") -> None:
        """Words on the border: a title with a quieter detail, and a note at the foot."""
        if (title, detail, foot) != self._labels:
            self._labels = (title, detail, foot)
            quiet = (f"  {clean(detail)}" if detail else "", "not bold $text-muted")
            self._relabelling = True
            self.border_title = Content.assemble(clean(title), quiet)
            self.border_subtitle = Content(clean(foot)) if foot else None
            self._relabelling = False

    def refresh(self, *regions: Region, **how: bool) -> Self:
        if self._relabelling:  # Textual would repaint every line for a word on the border
            width, height = self.size
            regions = (Region(-1, -1, width + 2, 1), Region(-1, height, width + 2, 1))
        return super().refresh(*regions, **how)

    def render_lines(self, crop: Region) -> list[Strip]:
        if (size := self.size) != self._frame_size:
            self._frame_size, self._frame = size, self.draw(*size)
        self._look = (self.app.current_theme.dark, self.app.no_color)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width, look = self._frame_size.width, self._look
        spans = cut(self._frame[y] if y < len(self._frame) else [], width)
        styled = [
            Segment(text, theme.style(f"{self.GROUND} {role}", *look)) for text, role in spans
        ]
        return Strip(styled, width)
