"""The size of a batch job: what the user asks for, else a copy of the current nodes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchtui.plan.model import Plan


@dataclass(frozen=True)
class Batch:
    num_nodes: int | None = None
    gpus_per_node: int | None = None
    cpus_per_node: int | None = None
    partition: str | None = None
    account: str | None = None
    time: str | None = None  # as sbatch takes it
    sbatch_options: tuple[str, ...] = ()  # passed through, such as "--qos=high"
    image: str | None = None
    baseline: str | None = None  # a run directory, for the `baseline` check
    earlier: Mapping[str, float] = field(default_factory=dict)  # seconds that benchmarks took

    def nodes(self, plan: Plan) -> int:
        return self.num_nodes or len(plan.cluster.nodes)

    def gpus(self, plan: Plan) -> int:
        """On each node. With nothing to go by it is one, lest the job run on CPUs unnoticed."""
        if self.gpus_per_node is not None:
            return self.gpus_per_node
        if plan.environment.device == "cpu":
            return 0
        own = [node.picked_gpus or node.job_gpus for node in plan.cluster.nodes]
        known = [len(gpus) for gpus in own if gpus is not None]
        if known:
            return min(filter(None, known), default=0)
        # A Slurm that does not schedule GPUs refuses a request for them.
        allocation = plan.cluster.allocation
        return 0 if allocation and allocation.scheduler == "slurm" else 1

    def cores(self, plan: Plan) -> int | None:
        known = [node.cores for node in plan.cluster.nodes if node.cores]
        return self.cpus_per_node or min(known, default=None)
