"""The way into `results`: judge a run directory once, or follow it as it grows."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator

from benchtui.collector import collector_paused
from benchtui.expected.model import Table
from benchtui.results.compare.own_past import OwnPast, read_own_past
from benchtui.results.compare.recorded import Recorded, read_recorded
from benchtui.results.diagnosis import Diagnosis, diagnosis_file
from benchtui.results.judge.diagnosed import with_diagnosis
from benchtui.results.judge.evidence import Yardsticks
from benchtui.results.judge.verdict import Judge
from benchtui.results.read.lines import file_size
from benchtui.results.read.reader import RunReader
from benchtui.results.read.stretch import Parser, parse_here
from benchtui.results.summary import Summary
from benchtui.rundir import control
from benchtui.rundir.codec import decode
from benchtui.rundir.layout import RunDir, read_document

# From so many benchmarks on, a live view spends at most this share of its time on summaries.
_MANY_BENCHMARKS = 500
_SHARE_FOR_SUMMARIES = 0.05
# Less than this is parsed in a fraction of a second, which workers would not shorten.
_TELEMETRY_BYTES_FOR_WORKERS = 8 * 2**20


@collector_paused()
def judge(run: RunDir, *, strict: bool | None = None, parser: Parser = parse_here) -> Summary:
    """Judge everything that the run directory holds now. `strict` goes over the run's own."""
    follower = Follower(run, strict=strict, parser=parser)
    follower.poll(math.inf)
    return follower.summary()


def judge_with_workers(run: RunDir, *, strict: bool | None = None) -> Summary:
    """Do as `judge` does, but on several cores if the run is large.

    This forks, and so is only for a process that has no other threads.
    """
    if sum(map(file_size, run.telemetry_files())) < _TELEMETRY_BYTES_FOR_WORKERS:
        return judge(run, strict=strict)
    from benchtui.results.read.workers import parsing_in_workers

    try:
        with parsing_in_workers() as parser:
            return judge(run, strict=strict, parser=parser)
    except (OSError, EOFError):
        # Login nodes limit their users' processes, and kill busy ones.
        return judge(run, strict=strict)


class Follower:
    """Reads only what is new at each poll, and judges again only what that changes.

    With a `sample_delay`, it takes in the nodes' samples only every so many seconds.
    """

    def __init__(
        self,
        run: RunDir,
        *,
        strict: bool | None = None,
        sample_delay: float = 0.0,
        parser: Parser = parse_here,
    ) -> None:
        self.run = run
        self._reader = RunReader(run, sample_delay, parser)
        yardsticks = Yardsticks(*self._read_baseline(), self._read_expected())
        if strict is None:
            strict = self._reader.run.plan.settings.strict
        self._judge = Judge(
            self._reader.run, str(run.path), yardsticks, self._reader.read_log, strict=strict
        )
        self._unfinished_pass: Iterator[None] | None = None
        self._summary_seconds = 0.0  # the CPU time that the last one took
        self._diagnosis: Diagnosis | None = None
        self._is_diagnosing = diagnosis_file(run.path).exists()

    @property
    def behind(self) -> bool:
        """Whether the last poll ran out of time, so that more is waiting to be read."""
        return self._unfinished_pass is not None

    @collector_paused()
    def poll(self, seconds: float = 0.05) -> bool:
        """Read what is new, for about this long at most, and tell whether anything changed."""
        deadline = time.monotonic() + seconds
        diagnosis_has_news = self._read_diagnosis()
        changed = diagnosis_has_news or self.behind
        if self._unfinished_pass is None:
            if self._reader.run.end_reason is not None:
                return changed
            self._unfinished_pass = self._reader.read_news(self._judge.settle)
        for _ in self._unfinished_pass:
            changed = True
            if time.monotonic() > deadline:
                return True
        self._unfinished_pass = None
        return changed

    @collector_paused()
    def summary(self) -> Summary:
        """Judge what has been read so far."""
        began = time.thread_time()
        summary = self._judge.summary(time.time())
        if self._diagnosis is not None:
            is_alive = self._is_diagnosing
            summary = with_diagnosis(summary, self._diagnosis, is_alive=is_alive, now=time.time())
        self._summary_seconds = time.thread_time() - began
        return summary

    def pause(self, least: float) -> float:
        """Return how many seconds a live view should wait before it polls again.

        A summary goes through all benchmarks. With thousands, making one at a fixed pace would
        cost CPU in proportion to the square of their number.
        """
        if len(self._reader.run.benchmarks) < _MANY_BENCHMARKS:
            return least
        return max(least, self._summary_seconds / _SHARE_FOR_SUMMARIES)

    def _read_diagnosis(self) -> bool:
        """Read how far the diagnosis has come, if this is one. Tell whether that has changed."""
        if not self._is_diagnosing:
            return False
        before = self._diagnosis
        self._is_diagnosing = control.is_alive(self.run)
        file = diagnosis_file(self.run.path)
        try:
            self._diagnosis = decode(Diagnosis, read_document(file))
        except TypeError:
            self._reader.note_damage(file)
        return self._diagnosis != before or not self._is_diagnosing

    def _read_baseline(self) -> tuple[Recorded | None, OwnPast]:
        if self._reader.run.plan.baseline is None and not self.run.baseline.exists():
            return None, {}
        document = read_document(self.run.baseline)
        baseline = read_recorded(document, "the baseline")
        if baseline is not None:
            with contextlib.suppress(TypeError):
                return baseline, read_own_past(document)
        self._reader.note_damage(self.run.baseline)
        return None, {}

    def _read_expected(self) -> Table:
        if not self._reader.run.plan.needs_expected_figures:
            return Table()
        try:
            return decode(Table, read_document(self.run.expected))
        except TypeError:
            self._reader.note_damage(self.run.expected)
            return Table()
