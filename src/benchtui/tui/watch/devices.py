"""Meters for each node and each of its GPUs."""

from __future__ import annotations

from collections.abc import Sequence

from benchtui.results.summary import SEVERITY, GpuState, NodeState
from benchtui.results.wording import rate
from benchtui.suite.model import Validation
from benchtui.tui.draw import words
from benchtui.tui.draw.line import Line, Span, fit, state, widest
from benchtui.tui.draw.meters import bar
from benchtui.tui.widgets.pane import Rows

Place = tuple[NodeState, GpuState | None]

_FIGURES = 35  # the cells of a GPU's row beside its name and meters


def places(nodes: Sequence[NodeState]) -> list[Place]:
    return [(node, gpu) for node in nodes for gpu in (None, *node.gpus)]


def worst_place(nodes: Sequence[NodeState]) -> Place | None:
    """The one with the gravest check; among equals the slowest, else the least loaded."""

    def badness(place: Place) -> tuple[float, ...]:
        node, gpu = place
        if gpu is None:
            if node.state in ("failed", "lost"):
                return (5,)
            return (-1,) if node.gpus else (SEVERITY[node.status],)
        severity = 4 if gpu.error else max(1, SEVERITY[gpu.status])
        return (severity, -(gpu.relative or 1), bool(gpu.throttle), -(gpu.load or 0))

    return max(places(nodes), key=badness, default=None)


def remark(gpu: GpuState) -> Span:
    """What stands out about a GPU, after the symbol of its worst check."""
    if error := gpu.error or gpu.gpu.error:
        return (f"✗ {error}", "bad")
    notes = [*gpu.throttle, *(["foreign process"] if gpu.foreign else [])]
    if gpu.status not in ("fail", "warn") and not notes:
        return ("", "")
    if gpu.relative is not None and gpu.relative < 0.95:
        notes.insert(0, f"{gpu.relative - 1:.0%}")
    symbol, role = state("fail" if gpu.status == "fail" else "warn")
    return (f"{symbol} {', '.join(notes)}".rstrip(), role)


class Meters(Rows):
    def __init__(self) -> None:
        super().__init__(id="meters")
        self._places: list[Place] = []
        self._limits: Validation | None = None
        self._names = 0
        self._has_gpus = False

    def show(self, nodes: Sequence[NodeState], limits: Validation | None) -> None:
        self._places, self._limits = places(nodes), limits
        self._has_gpus = len(self._places) > len(nodes)
        self._names = max(8, widest((node.name for node in nodes), 16))
        census = words.gpu_census(gpu.gpu for node in nodes for gpu in node.gpus)
        self.label("GPUs" if self._has_gpus else "Hosts", census)
        self.redraw()

    @property
    def place(self) -> Place | None:
        return self._places[min(self.cursor, len(self._places) - 1)] if self._places else None

    def go_to(self, place: Place) -> None:
        self.action_move(self._places.index(place) - self.cursor)

    def count(self, width: int) -> int:
        return len(self._places)

    def _meter_width(self, width: int) -> int:
        spare = width - self._names - _FIGURES
        return max(4, min(30, max((spare - 3) // 2 if spare < 40 else 0, (spare - 22) // 2)))

    def heading(self, width: int) -> list[Line]:
        meter = self._meter_width(width)
        text = " " * (self._names + 1) + "load".ljust(meter + 7) + "memory".ljust(meter + 9)
        return [[(text + (" temp power    rate" if self._has_gpus else ""), "muted")]]

    def line(self, index: int, width: int) -> Line:
        node, gpu = self._places[index]
        meter = self._meter_width(width)
        if gpu is not None:
            return self._gpu_line(gpu, meter)
        line = [(fit(node.name, self._names) + " ", "bold")]
        if node.state != "ready":
            if node.state == "connecting":
                return [*line, ("connecting…", "muted")]
            return [*line, (f"✗ {node.message or node.state}", "bad")]
        if node.gpus:
            memory = words.gibibytes(node.mem_used, node.mem_total)
            return [*line, (f"CPU {words.share(node.cpu)} · RAM {memory}", "muted")]
        line += [*bar(node.cpu, meter, "good"), (f" {words.share(node.cpu):>4}  ", "")]
        line += bar(words.part(node.mem_used, node.mem_total), meter, "accent")
        line.append((f" {words.gibibytes(node.mem_used, node.mem_total):>8}  ", ""))
        cores = len(node.inventory.cores) if node.inventory else 0
        line.append((f"{cores} cores, no GPU " if cores else "", "muted"))
        return [*line, state(node.status)] if node.status in ("fail", "warn") else line

    def _gpu_line(self, gpu: GpuState, meter: int) -> Line:
        limits = self._limits
        load_mark = limits.gpu_load if limits and "gpu_load" not in limits.off else None
        memory_mark = limits.gpu_mem if limits and "gpu_mem" not in limits.off else None
        note = remark(gpu)
        role = note[1] if note[1] == "bad" else ""
        return [
            (fit(f"  {gpu.gpu.label}", self._names) + " ", role),
            *bar(gpu.load, meter, role or "good", load_mark),
            (f" {words.share(gpu.load):>4}  ", ""),
            *bar(words.part(gpu.mem_used, gpu.gpu.memory), meter, "accent", memory_mark),
            (f" {words.gibibytes(gpu.mem_used, gpu.gpu.memory):>8}", ""),
            (f" {words.reading(gpu.temp, '°'):>4}", "warn" if gpu.throttle else "muted"),
            (f" {words.reading(gpu.power, 'W'):>5}", "warn" if gpu.throttle else "muted"),
            (f" {'' if gpu.rate is None else rate(gpu.rate):>7} ", f"bold {role}"),
            note,
        ]
