"""The preflight: probes all nodes at once, before anything runs on them.

`benchtui nodes` and the TUI's list of nodes show what it finds.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from dataclasses import replace

from benchtui.cluster.model import Cluster, Node
from benchtui.options.table import Steps
from benchtui.plan.model import Environment
from benchtui.supervisor.inventory import unusable
from benchtui.supervisor.link import Link
from benchtui.supervisor.node_status import Accepts, NodeState, NodeStatus, examined
from benchtui.supervisor.probe import Probe, probe
from benchtui.supervisor.transports.channel import NodeError
from benchtui.supervisor.transports.connector import Connector
from benchtui.telemetry.batch import Batch
from benchtui.telemetry.columns import SampleColumns
from benchtui.telemetry.rules.conditions import slowdowns
from benchtui.telemetry.sample import has_news, parse_sample
from benchtui.telemetry.window import NodeWindow

# While a screen keeps the preflight open, the rules look at every so many samples.
_SAMPLES_BETWEEN_EXAMINATIONS = 3


async def preflight(
    cluster: Cluster,
    environment: Environment,
    report: Callable[[NodeStatus], None],
    *,
    accepts: Accepts = lambda code: False,
    keep_sampling: bool = False,
    steps: Steps = "auto",
) -> None:
    """Probe every node, and call `report` whenever one of them has news.

    With `keep_sampling`, each new sample is news too, and this runs until it is cancelled.
    `steps` is the option --srun-steps.
    """
    board = _Board(cluster, report, accepts)
    connector = Connector(cluster, environment, steps)
    tasks = [
        asyncio.create_task(_check_node(node, connector, board, keep_sampling))
        for node in cluster.nodes
    ]
    try:
        await asyncio.gather(*tasks)
    finally:
        # A cancelled task still has to end its agent.
        await asyncio.wait(tasks)
        await connector.close()
    board.compare_all()  # with the last samples, which show what the counters have done


async def _check_node(node: Node, connector: Connector, board: _Board, keep_sampling: bool) -> None:
    """Take one node from "connecting" to "ready" or "failed", and then end its agent."""
    board.post(NodeStatus(node.name))
    try:
        link = await Link.open(node, connector)
    except NodeError as error:
        board.post(NodeStatus(node.name, "failed", (str(error),)))
        return

    progress = _Progress(link, board)
    try:
        link.on_sample = progress.take_sample
        progress.enter("probing")
        progress.probed = await _probe_for_run(link, connector.cluster, connector.environment)

        # Only a sample tells who else is on the GPUs, so the node is not ready without one.
        await asyncio.wait([progress.sampled, link.ended], return_when=asyncio.FIRST_COMPLETED)
        if link.problem is None:
            progress.enter("ready")
            if keep_sampling:
                await asyncio.wait([link.ended])
        if link.problem:
            inventory = progress.probed.inventory
            board.post(NodeStatus(node.name, "failed", (link.problem,), inventory=inventory))
            link.drop_handlers()
    finally:
        await link.close()
        link.drop_handlers()


async def _probe_for_run(link: Link, cluster: Cluster, environment: Environment) -> Probe:
    """Probe the node's Python, and add the problem for which a run would refuse the node."""
    probed = await probe(link, environment)
    problem = unusable(link.node, probed.inventory, cluster, environment)
    if problem is None:
        return probed
    return replace(probed, problems=(*probed.problems, problem))


class _Board:
    """Judges each node's news, and passes it on.

    A node is judged by itself at first, so that a dead node delays no other. Once all have
    answered, each is held against the others too.
    """

    def __init__(
        self, cluster: Cluster, report: Callable[[NodeStatus], None], accepts: Accepts
    ) -> None:
        self._report = report
        self._accepts = accepts
        self._statuses: dict[str, NodeStatus] = {}
        self._awaited = {node.name for node in cluster.nodes}

    def post(self, status: NodeStatus, *, examine: bool = True) -> None:
        """Take a node's new status. Without `examine`, it keeps the findings that it had."""
        name = status.name
        if not examine:
            status = replace(status, hardware=self._statuses[name].hardware)
        elif self._awaited:
            (status,) = examined([status], [status], self._accepts)
        else:
            (status,) = examined([status], {**self._statuses, name: status}.values(), self._accepts)
        self._statuses[name] = status
        self._report(status)
        if name in self._awaited and status.state in ("ready", "failed"):
            self._awaited.remove(name)
            if not self._awaited:
                self.compare_all()

    def compare_all(self) -> None:
        statuses = list(self._statuses.values())
        for status in examined(statuses, statuses, self._accepts):
            self._statuses[status.name] = status
            self._report(status)


class _Progress:
    """Gathers what a connected node has told so far, and posts its status at each change."""

    def __init__(self, link: Link, board: _Board) -> None:
        # Until the probe has answered, the agent's own inventory is all that is known.
        self.probed = Probe(link.inventory)
        self.sampled: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._board = board
        self._status = NodeStatus(link.node.name)

    def enter(self, state: NodeState) -> None:
        inventory = self.probed.inventory
        warnings = self.probed.warnings
        if any(gpu.source != "nvml" for gpu in inventory.gpus):
            warnings = ("NVML does not see its GPUs, so their meters and checks are n/a", *warnings)
        earlier = self._status.inventory
        if earlier is None or len(earlier.gpus) != len(inventory.gpus):
            # The probe has found GPUs that the agent has no meters for.
            empty = NodeWindow.empty(len(inventory.gpus), len(inventory.ports))
            self._status = replace(self._status, sample=None, since_start=empty, just_now=empty)
        self._status = replace(
            self._status,
            state=state,
            inventory=inventory,
            setup_problems=self.probed.problems,
            setup_warnings=warnings,
            torch_warnings=self.probed.warnings,
        )
        self._board.post(self._status)

    def take_sample(self, line: str) -> None:
        inventory = self._status.inventory
        earlier = self._status.since_start
        assert inventory is not None and earlier is not None
        raw = json.loads(line)
        sample = parse_sample(raw, len(inventory.gpus))
        columns = SampleColumns(len(inventory.gpus), len(inventory.ports))
        columns.add(raw)
        just_now = Batch(columns).node()
        since_start = earlier.merged(just_now)
        self._status = replace(
            self._status, sample=sample, since_start=since_start, just_now=just_now
        )

        is_due = since_start.samples % _SAMPLES_BETWEEN_EXAMINATIONS == 0 or has_news(raw)
        self._board.post(self._status, examine=is_due or not self.sampled.done())
        # One sample cannot tell a slowdown that lasts from a flicker.
        is_in_doubt = since_start.samples == 1 and any(
            slowdowns(gpu.meters.get("reasons")) for gpu in sample.gpus
        )
        if not is_in_doubt and not self.sampled.done():
            self.sampled.set_result(None)
