"""Rates over time, telemetry and scaling, as charts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from benchtui.reports.page.chart import Line, chart, thinned
from benchtui.reports.page.markup import Markup
from benchtui.results.summary import BenchmarkResult, Scaling, Summary
from benchtui.text import count

Charts = Iterator[Markup | None]

_GPU_METERS = {
    "load": ("GPU load (%)", 100),
    "power": ("Power (W)", 1),
    "temp": ("Temperature (°C)", 1),
    "sm_clock": ("SM clock (MHz)", 1),
    "mem_used": ("GPU memory (GiB)", 1 / 1024),
}
_HOST_METERS = {"cpu": ("Host CPU (%)", 100), "mem_used": ("Host memory (GiB)", 1 / 1024)}


def benchmark_charts(result: BenchmarkResult) -> Charts:
    processes = [process for process in result.processes if process.history]
    if not processes or (result.series and all(p.rate is None for p in processes)):
        return
    statuses = {check.where: check.status for check in reversed(result.problems)}
    styles = _styles([statuses.get(process.where, "") for process in processes])
    drawn = [(processes[at], list(processes[at].history), styles[at]) for at in thinned(styles)]
    caption = f"{_drawn(len(drawn), len(processes), 'process')}, warm-up included"
    rates = [Line(p.label, [(x.at, x.rate) for x in points], style) for p, points, style in drawn]
    yield chart(f"Rate ({result.unit or 'items/s'})", rates, caption=caption)
    losses = [
        Line(p.label, [(x.at, x.loss) for x in points if x.loss is not None], style)
        for p, points, style in drawn
    ]
    yield chart("Loss", losses, caption=caption)


def telemetry_charts(summary: Summary) -> Charts:
    gpus = [(node.history, gpu) for node in summary.nodes for gpu in node.gpus]
    styles = _styles([gpu.status for _, gpu in gpus])
    chosen = [(*gpus[at], styles[at]) for at in thinned(styles)]
    for meter, (title, scale) in _GPU_METERS.items():
        lines = [
            Line(gpu.where, _points(past.times(), past.gpu(gpu.position, meter), scale), style)
            for past, gpu, style in chosen
        ]
        yield chart(title, lines, caption=_drawn(len(chosen), len(gpus), "GPU"))
    styles = _styles([node.status for node in summary.nodes])
    nodes = [(summary.nodes[at], styles[at]) for at in thinned(styles)]
    for meter, (title, scale) in _HOST_METERS.items():
        lines = [
            Line(node.name, _points(node.history.times(), node.history.host(meter), scale), style)
            for node, style in nodes
        ]
        if meter == "cpu" or not gpus:
            yield chart(title, lines, caption=_drawn(len(nodes), len(summary.nodes), "node"))


def scaling_chart(curve: Scaling) -> Markup | None:
    first, last = curve.steps[0], curve.steps[-1]
    ideal = [(first.devices, first.rate), (last.devices, first.rate * last.devices / first.devices)]
    measured = [(step.devices, step.rate) for step in curve.steps]
    return chart(
        f"{curve.name} ({curve.unit or 'items/s'} by devices)",
        [Line("perfect scaling", ideal, "ideal"), Line("measured", measured, "pass")],
        caption=f"{last.efficiency:.0%} efficient at {count(last.devices, 'device')}",
        x_ticks=[step.devices for step in curve.steps],
    )


def _styles(statuses: Sequence[str]) -> list[str]:
    """A warning that most lines share marks none of them out."""
    marks = ("fail",) if 2 * statuses.count("warn") > len(statuses) else ("fail", "warn")
    return [status if status in marks else "plain" for status in statuses]


def _points(
    times: Sequence[float], values: Sequence[float | None], scale: float
) -> list[tuple[float, float]]:
    return [(t, value * scale) for t, value in zip(times, values, strict=True) if value is not None]


def _drawn(drawn: int, total: int, noun: str) -> str:
    return count(total, noun) if drawn == total else f"{drawn} of {count(total, noun)}"
