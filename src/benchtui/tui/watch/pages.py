"""The text of the details screen's tabs."""

from __future__ import annotations

import io
import shlex
from pathlib import Path

from benchtui.results.summary import BenchmarkResult, ProcessResult
from benchtui.results.wording import rate
from benchtui.rundir.layout import RunDir
from benchtui.text import count, duration
from benchtui.tui.draw import words
from benchtui.tui.draw.code import listing
from benchtui.tui.draw.line import Line, Span, dotted, paragraphs, state, table, wrap
from benchtui.tui.draw.meters import bar
from benchtui.tui.watch.charts import epoch_charts, grid
from benchtui.tui.watch.checks import check_lines

_OWN_FILES = ("metrics.jsonl", "output.log", "output.tail", "exit")
_MOST_TEXT = 200_000
_MOST_PROBLEMS = 3


def status_of(result: BenchmarkResult, process: ProcessResult) -> str:
    """A process that ended well has still failed if a check of the benchmark names its place."""
    failed = (check.where for check in result.problems if check.status == "fail")
    return "fail" if process.spec.rank is None and process.where in failed else process.status


def rates(
    result: BenchmarkResult, process: ProcessResult | None, width: int, room: int
) -> list[Line]:
    lines = wrap(dotted(_figures(result, process)), width)
    mine = [c for c in result.problems if process is None or c.where in (None, process.where)]
    for check in mine[:_MOST_PROBLEMS]:
        lines += check_lines(check, width)
    if result.reason and not result.problems:
        lines += paragraphs(result.reason, width, lead=(state(result.status)[0] + " ", "muted"))
    for note in result.notes:
        lines += paragraphs(note, width, "muted")
    if process is not None and process.wait_share is not None:
        meter = bar(
            process.wait_share, min(30, width // 3), "warn", result.spec.validation.input_bound
        )
        lines.append([*meter, (f" {process.wait_share:.1%} of the time waiting for data", "muted")])
    if (failure := result.failure) and (process is None or process.id == failure.process):
        lines += paragraphs(failure.hint or "", width, lead=("→ ", "accent"))
        # The log's end explains a death, but would only push a slow GPU's plots out of view.
        for text in failure.log if result.rate is None else ():
            lines += paragraphs(text[:500], width, "muted", ("  │ ", "faint"))
    lines.append([])
    if series := (process or result).series:
        rows = [
            [
                (row.name, ""),
                (rate(row.rate), "bold"),
                (row.unit or "", "muted"),
                (row.error or "", "bad"),
            ]
            for row in series
        ]
        lines += [*table(rows, right=[1]), []]
    if process is None and len(result.nodes) > 1:
        rows = [
            [
                (row.node or "", ""),
                (f"{row.devices}× {row.model}", "muted"),
                (rate(row.rate), "bold"),
                (f"{rate(row.rate_per_device)} each", "muted"),
            ]
            for row in result.nodes
        ]
        return (
            lines + grid(epoch_charts(result, None), width, room - len(lines)) + table(rows, [2, 3])
        )
    return lines + grid(epoch_charts(result, process), width, room - len(lines))


def _figures(result: BenchmarkResult, process: ProcessResult | None) -> list[Span]:
    subject = process or result
    status = status_of(result, process) if process else result.status
    symbol, role = state(status)
    parts = [(f"{symbol} {status}", role)]
    if subject.rate is not None:
        parts.append((f"{rate(subject.rate)} {subject.unit or ''}".strip(), "bold"))
    if subject.spread is not None:
        parts.append((f"±{subject.spread:.1%}", ""))
    if process is None:
        if result.rate_per_device is not None:
            parts.append(
                (f"{rate(result.rate_per_device)} on each of {count(result.devices, 'device')}", "")
            )
    else:
        parts.append((count(process.measurements, "measurement"), ""))
        parts.append(("" if process.loss is None else f"loss {process.loss:.4g}", ""))
        parts.append((f"exit {process.exit}" if process.exit else "", "bad"))
    if result.items_per_joule is not None and process is None:
        parts.append((f"{rate(result.items_per_joule)} a joule", ""))
    return [*parts, ("" if result.seconds is None else duration(result.seconds), "muted")]


def command(result: BenchmarkResult, process: ProcessResult | None, width: int) -> list[Line]:
    """As the process got it; for a whole benchmark, as it was planned."""
    benchmark = result.spec
    spec = process.spec if process else benchmark
    if process is None:
        about = f"# {words.spread(benchmark.spread)}; each process's own is on its row"
    else:
        cores = f", bound to cores {' '.join(map(str, process.spec.cores))}"
        about = f"# on {process.label}{cores if process.spec.cores else ''}"
    text = [
        about,
        *([f"cd {shlex.quote(benchmark.cwd)}"] if benchmark.cwd else []),
        *benchmark.setup,
        shlex.join((*(() if process else benchmark.wrap), *spec.command)),
        *(["", "# its environment"] if spec.env else []),
        *(f"{name}={shlex.quote(value)}" for name, value in spec.env.items()),
        *(["", "# to rerun this case", result.failure.rerun] if result.failure else []),
    ]
    lines = listing("\n".join(text)[:_MOST_TEXT], width)
    for name, value in process.info.items() if process else ():
        lines += paragraphs(str(value)[:2000], width, "muted", (f"# {name}: ", "muted"))
    return lines


def left_files(run: RunDir, process: ProcessResult) -> list[tuple[str, str]]:
    """The profile, stacks and whatever else the process left, each as a name and a text."""
    folder = run.process(process.id)
    try:
        paths = [path for path in folder.iterdir() if path.name not in _OWN_FILES]
        # Where the process wrote a profile's top entries itself, those come first.
        paths.sort(key=lambda path: (path.suffix != ".txt", path.name))
        return [(path.name, _contents(path)) for path in paths[:20] if path.is_file()]
    except OSError:
        return []


def _contents(path: Path) -> str:
    if path.suffix in (".prof", ".pstats"):
        import pstats

        text = io.StringIO()
        try:
            pstats.Stats(str(path), stream=text).strip_dirs().sort_stats("cumulative").print_stats(
                40
            )
        except (ValueError, EOFError, TypeError, AttributeError):
            return "The profile is cut off or damaged."
        return text.getvalue().split("\n", 1)[-1].strip("\n")
    if path.suffix == ".txt":
        with path.open(errors="replace") as file:
            return file.read(_MOST_TEXT)
    return f"{path.stat().st_size:,} bytes, at {path}"


def profile(files: list[tuple[str, str]], width: int) -> list[Line]:
    lines: list[Line] = []
    for name, text in files:
        lines.append([(name, "bold accent")])
        lines += [row for line in text.splitlines() for row in wrap([(line[:2000], "")], width, 4)]
        lines.append([])
    return lines
