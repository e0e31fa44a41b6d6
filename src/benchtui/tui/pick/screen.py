"""The Pick screen: it holds the draft, and keeps every pane in step with it."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen

from benchtui.cluster.model import Gpu
from benchtui.errors import InputError
from benchtui.suite.model import Entry
from benchtui.tui.draw.words import time_left
from benchtui.tui.pick.about import about_draft, about_node, about_row
from benchtui.tui.pick.draft import Draft
from benchtui.tui.pick.entries import EntryList
from benchtui.tui.pick.nodes import NodeList
from benchtui.tui.pick.outline import Branch
from benchtui.tui.pick.probe import Probe
from benchtui.tui.session import Session
from benchtui.tui.widgets.bars import KeyBar, Notice, TitleBar
from benchtui.tui.widgets.form import Search
from benchtui.tui.widgets.keys import key
from benchtui.tui.widgets.listing import Listing
from benchtui.tui.widgets.pane import Page
from benchtui.tui.widgets.work import off_screen, restart

if TYPE_CHECKING:
    from benchtui.tui.pick.preview import Preview

_SETTLE = 0.08  # seconds without a key before the script is made again
_METER_PERIOD = 2.0  # idle meters need no more, and an idle screen should cost nothing


class PickScreen(Screen[None]):
    HELP = "Choosing what to run"
    AUTO_FOCUS = "#entries"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("slash", "filter", "filter", "Filter by name or tag; esc clears it"),
        key("e", "edit", "edit", "Edit arguments, plan and thresholds for this run"),
        key("r", "run", "run", "Run what is ticked"),
        key("x", "export", "export", "Export as bash, sbatch, Kubernetes or a command line"),
        key("h", "history", "history", "Show past and running runs"),
        key("o", "open", "open", "Open another suite", minor=True),
        key("E", "editor", "$EDITOR", "Edit the suite file in $EDITOR", minor=True),
        key("R", "reload", "", "Read the suite again, and probe the nodes again"),
        Binding("escape", "clear", show=False),
    ]

    class NodeNews(Message):
        """A node has answered, failed or changed."""

    def __init__(self, draft: Draft, session: Session) -> None:
        super().__init__()
        self.draft, self._session = draft, session
        self._entries, self._hosts = EntryList(draft, self._tick), NodeList(draft, self._tick)
        self._about, self._script = Page(id="about"), Listing(id="script")
        self._title, self._notice = TitleBar(), Notice()
        self._search = Search("name or tag", "#entries", self._filter)
        self._probe: Probe | None = None
        self._earlier: Mapping[str, float] | None = None
        self._problems: dict[str, tuple[str, str]] = {}
        self._baseline = draft.baseline
        self._starts: Mapping[str, int] = {}
        self._starting = False

    def compose(self) -> ComposeResult:
        yield self._title
        with Horizontal(id="top"):
            yield self._entries
            yield Vertical(self._hosts, self._about, id="side")
        yield self._search
        yield self._script
        yield self._notice
        yield KeyBar()

    def on_mount(self) -> None:
        self._script.label("Script")
        self._show_lists()
        self.set_interval(_METER_PERIOD, self._show_nodes)

    def on_screen_resume(self) -> None:
        self._baseline = self.draft.baseline
        self.call_after_refresh(self._wake)

    def _wake(self) -> None:
        """What the first frame does not wait for, and what a run has made stale."""
        if self.is_active and not self._starting:
            if self._probe is None:
                self._earlier = None
                self._probe = Probe(self.draft, lambda: self.post_message(self.NodeNews()))
            self._choose(self.draft)

    def _stop_probe(self) -> None:
        if self._probe is not None:
            self._probe.cancel()
            self._probe = None

    def on_unmount(self) -> None:
        self.draft.remember()
        if (probe := self._probe) is not None:
            probe.cancel()
            probe.join(3)

    def on_pick_screen_node_news(self) -> None:
        self._show_nodes()
        restart(self, self._show_preview, "preview")

    def _tick(self, draft: Draft) -> None:
        self._say("run", None)
        self._choose(draft)

    def _choose(self, draft: Draft | None) -> None:
        if draft is not None:
            if draft.suite.path != self.draft.suite.path:
                self.draft.remember()
                self._earlier, self._baseline = None, draft.baseline
                self._search.action_clear()
            if draft.suite is not self.draft.suite:
                self._say("suite", None)
            self.draft = draft
            self._show_lists()
            restart(self, self._show_preview, "preview")

    def _show_lists(self) -> None:
        self._entries.show(self.draft)
        self._hosts.show(self.draft)
        self._show_title()
        self._show_about()

    def _show_nodes(self) -> None:
        if self._probe is not None and self.is_current:
            self._hosts.statuses = {**self._hosts.statuses, **self._probe.statuses}
            self._say("probe", self._probe.error)
            self._hosts.show(self.draft)
            self._show_title()
            if self._hosts.has_focus:
                self._show_about()

    def _ticked_gpus(self) -> list[list[Gpu]]:
        has = self.draft.has_gpu
        return [
            [g for g in self._hosts.gpus(name) if has(name, g.index)] for name in self.draft.nodes
        ]

    def _show_title(self) -> None:
        gpus = chain.from_iterable(self._ticked_gpus())
        starting = ("starting…" if self._starting else "", "bold accent")
        right = [starting, time_left(self.draft.cluster)]
        self._title.show(about_draft(self.draft, gpus, self._baseline), right)

    def _show_about(self) -> None:
        if self._hosts.has_focus:
            name = self._hosts.node
            node = next(node for node in self.draft.cluster.nodes if node.name == name)
            layout = partial(about_node, node, self._hosts.statuses.get(name))
        elif self._about.has_focus:
            return
        else:
            row = self._entries.row
            name = row.name if row else "About"
            skip = self._entries.skip(row) if isinstance(row, Entry) else None
            layout = partial(about_row, row, skip)
        self._about.label(name)
        self._about.show(layout, rewind=True)

    def on_rows_moved(self) -> None:
        self._show_about()
        if (row := self._entries.row) and row.name in self._starts:
            self._script.go_to(self._starts[row.name])

    def on_descendant_focus(self) -> None:
        self._show_about()

    async def _show_preview(self) -> None:
        await asyncio.sleep(_SETTLE * (1 if len(self.draft.ticked) < 1000 else 4))
        draft, statuses = self.draft, list(self._hosts.statuses.values())

        def work() -> Preview:
            from benchtui.tui.pick.preview import preview

            return preview(draft, statuses, self._earlier)

        made = await off_screen(work)
        self._earlier = made.earlier
        self._entries.earlier, self._entries.placed_skips = self._earlier, made.skips
        self._entries.redraw()
        self._script.empty = made.problem
        self._script.label("Script", made.totals)
        self._script.show(made.script)
        self._starts = made.starts
        self.on_rows_moved()
        self._say("time", made.warning, "warn")
        self._say("versions", "\n".join(made.differences), "warn")

    def _say(self, topic: str, text: str | None, status: str = "fail") -> None:
        self._problems[topic] = (status, text or "")
        self._notice.show(*sorted(problem for problem in self._problems.values() if problem[1]))

    def action_filter(self) -> None:
        self._search.open()

    def _filter(self, text: str) -> None:
        self._entries.narrow(text)
        self._show_about()

    def action_clear(self) -> None:
        self._say("run", None)
        self._search.action_clear()

    def action_run(self) -> None:
        if not self._starting:
            self._starting = True
            self._show_title()
            self.run_worker(self._start())

    async def _start(self) -> None:
        from benchtui.tui.pick.start import start_run

        try:
            screen = await start_run(self, self.draft, self._session, self._stop_probe)
        except InputError as error:
            self._say("run", str(error))
        else:
            self._say("run", None)
            if screen is not None:
                await self.app.push_screen(screen)
        self._starting = False
        self._wake()

    def action_export(self) -> None:
        from benchtui.tui.dialogs.export import Export

        draft = self.draft
        self.app.push_screen(
            Export(
                lambda: (draft.plan(), draft.options().command_line()),
                draft.baseline,
                map(len, self._ticked_gpus()),
            )
        )

    async def action_history(self) -> None:
        self._stop_probe()  # a run may be started or watched from there
        await self.app.run_action("history")

    def action_edit(self) -> None:
        from benchtui.tui.pick.edit import Edit

        row = self._entries.row
        if row is None or (isinstance(row, Branch) and row.kind == "group"):
            self.notify("Move to a benchmark or a matrix to edit it.")
        else:
            self.app.push_screen(Edit(self.draft, row), self._choose)

    def action_open(self) -> None:
        from benchtui.tui.pick.suites import Open

        self.app.push_screen(Open(self.draft), self._choose)

    def action_editor(self) -> None:
        restart(self, self._edit_file, "reload")

    async def _edit_file(self) -> None:
        from benchtui.tui.pick.suites import edit_file, own_copy

        try:
            if (draft := await own_copy(self.app, self.draft)) is not None:
                self._choose(draft)
                edit_file(self.app, draft.suite.path)
                await self._reload()
        except InputError as error:
            self._say("run", str(error))

    def action_reload(self) -> None:
        self._stop_probe()
        self._hosts.statuses = {}
        self._wake()
        restart(self, self._reload, "reload")

    async def _reload(self) -> None:
        try:
            self._choose(await off_screen(self.draft.reloaded))
        except InputError as error:
            advice = "The list shows the last version that loaded. E edits the file again."
            self._say("suite", f"{error}\n{advice}")
