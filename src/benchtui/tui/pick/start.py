"""From `r` to the run screen."""

from __future__ import annotations

from collections.abc import Callable

from textual.screen import Screen

from benchtui.errors import InputError
from benchtui.launch.timing import earlier_durations, time_warning
from benchtui.plan.model import Plan
from benchtui.tui.dialogs.ask import Ask
from benchtui.tui.pick.draft import Draft
from benchtui.tui.session import Session
from benchtui.tui.widgets.work import off_screen


async def start_run(
    screen: Screen[None], draft: Draft, session: Session, clear_the_nodes: Callable[[], None]
) -> Screen[None] | None:
    """The screen that shows the new run, or None if the user thought better of it."""
    plan, warning = await off_screen(lambda: _plan(draft))
    if warning:
        answers = {"b": "Go back and untick some", "r": "Run as far as the time allows"}
        if await screen.app.push_screen_wait(Ask("Not enough time", answers, warning)) != "r":
            return None
    clear_the_nodes()

    def start() -> Callable[[], Screen[None]]:
        run = session.start(plan, draft.baseline)
        draft.remember()
        from benchtui.tui.watch.screen import RunScreen  # loads while the nodes are connecting

        return lambda: RunScreen(run, session)

    return (await off_screen(start))()


def _plan(draft: Draft) -> tuple[Plan, str | None]:
    plan = draft.plan()
    if not plan.runnable:
        first = plan.benchmarks[0]
        raise InputError(f"All that is ticked is skipped here. {first.name}: {first.skip}")
    if plan.cluster.allocation is None:
        return plan, None
    return plan, time_warning(plan, earlier_durations(plan.suite))
