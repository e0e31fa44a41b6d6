"""There are measurements after warm-up, and all of them are possible."""

from __future__ import annotations

from collections.abc import Iterator

from benchtui.results.evidence import ProcessEvidence
from benchtui.results.summary import Check, CheckStatus
from benchtui.results.wording import listed
from benchtui.text import count


def check(process: ProcessEvidence) -> Iterator[Check]:
    status, message = _account(process)
    yield Check("data", status, message, process.log.where, process.measurements, 1)


def _account(process: ProcessEvidence) -> tuple[CheckStatus, str]:
    data, rules = process.log.data, process.log.data.rules
    if data.impossible:
        return "fail", f"a measurement is impossible: {data.impossible}"
    failed = f"{len(data.errors):,} of its cases failed: " + listed(
        (f"{name} ({error[:120]})" for name, error in data.errors.items()), 2
    )
    completed = process.job.completed
    if process.estimates:
        if completed and rules.series is not None and rules.series not in process.estimates:
            found = listed(name or "(none)" for name in process.estimates)
            return "fail", f'metrics.series names "{rules.series}", but it measured only {found}'
        if data.errors:
            return "warn", failed
        return "pass", f"{count(process.measurements, 'measurement')} after warm-up"
    if not rules.expected:
        return "n/a", "no measurement is required"
    if process.log.spec.server:
        return "n/a", "a parameter server measures nothing"
    if process.job.measured:
        return "n/a", "another rank reports for this job"
    if not completed:
        return "n/a", "no measurement yet" if process.running else "it ended before measuring"
    if data.errors:
        return "fail", failed
    if process.measurements:
        return "fail", "its measurements add up to no work, or to no time"
    if data.series:
        return "fail", "every measurement was warm-up: run it for longer, or lower metrics.warmup"
    if rules.pattern:
        return "fail", "no measurement: no line of its output matches metrics.pattern"
    return "fail", (
        "no measurement: append JSON lines to $BENCHTUI_METRICS, set metrics.pattern, "
        "or say `metrics: none`"
    )
