"""What the meters show of a benchmark or a run that is over, when the newest sample is idle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from benchtui.results.summary import BenchmarkResult, GpuState, NodeState


def at_their_highest(nodes: Sequence[NodeState]) -> list[NodeState]:
    def highest(values: Sequence[float | None]) -> float | None:
        return max((value for value in values if value is not None), default=None)

    def gpu_at(node: NodeState, gpu: GpuState) -> GpuState:
        used, temp, power = (
            highest(node.history.gpu(gpu.position, meter))
            for meter in ("mem_used", "temp", "power")
        )
        return gpu._replace(load=None, mem_used=used, temp=temp, power=power)

    return [
        replace(
            node,
            cpu=highest(node.history.host("cpu")),
            mem_used=highest(node.history.host("mem_used")),
            gpus=tuple(gpu_at(node, gpu) for gpu in node.gpus),
        )
        for node in nodes
    ]


def as_in(nodes: Sequence[NodeState], result: BenchmarkResult, *, load: bool) -> list[NodeState]:
    """With each GPU's rate from this benchmark and, if asked, the mean load that was judged."""
    working = {(p.spec.node, at): p for p in result.processes for at in p.spec.gpus}
    loads = {check.where: check.value for check in result.checks if check.name == "gpu_load"}

    def gpu_in(node: NodeState, gpu: GpuState) -> GpuState:
        process = working.get((node.name, gpu.position))
        return gpu._replace(
            load=loads.get(gpu.where) if load else gpu.load,
            process=process.id if process else None,
            rate=process.rate if process and len(process.gpus) == 1 else None,
            unit=result.unit,
            relative=result.relative.get(gpu.where),
        )

    return [replace(node, gpus=tuple(gpu_in(node, gpu) for gpu in node.gpus)) for node in nodes]
