"""The base of everything that is drawn: lines in, and only the changed ones repainted."""

from __future__ import annotations

from rich.segment import Segment
from textual.content import Content
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from benchtui.tui import theme
from benchtui.tui.draw.line import Line, clean, cut


class Canvas(Widget):
    ALLOW_SELECT = False
    GROUND = ""  # roles under every span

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
            self.border_title = Content.assemble(clean(title), quiet)
            self.border_subtitle = Content(clean(foot)) if foot else None

    def render_line(self, y: int) -> Strip:
        size = self.size
        if size != self._frame_size:
            self._frame_size, self._frame = size, self.draw(*size)
        dark, no_color = self.app.current_theme.dark, self.app.no_color
        spans = cut(self._frame[y] if y < len(self._frame) else [], size.width)
        return Strip(
            [
                Segment(text, theme.style(f"{self.GROUND} {role}", dark, no_color))
                for text, role in spans
            ],
            size.width,
        )
