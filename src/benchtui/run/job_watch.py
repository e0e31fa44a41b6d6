"""Noticing that a Slurm job has ended under us, without polling."""

from __future__ import annotations

import asyncio
import os

from benchtui.cluster import slurm
from benchtui.cluster.model import Cluster
from benchtui.run.transports import srun
from benchtui.run.transports.channel import NodeError


async def job_is_over(cluster: Cluster) -> bool:
    allocation = cluster.allocation
    if allocation is None or allocation.scheduler != "slurm":
        return False
    return await asyncio.to_thread(slurm.is_over, os.environ, allocation.job_id)


async def wait_for_job_end(cluster: Cluster) -> bool:
    """What ssh starts outlives the job, so hold an idle step, which Slurm ends with it.

    False if there is nothing to watch, or the step ended for another reason.
    """
    allocation = cluster.allocation
    if not allocation or allocation.scheduler != "slurm" or cluster.nodes[0].via == "srun":
        return False
    try:
        channel = await srun.connect(cluster.nodes[0], cluster)
    except NodeError:
        return False
    try:
        while await channel.read(4096):
            pass
    finally:
        await channel.close()
    return await job_is_over(cluster)
