"""Spreading one model over the ranks: none, ddp, fsdp or pserver."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from inspect import signature
from typing import Any

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from harness.errors import Skip
from harness.job import Job

_CONTAINERS = (nn.Sequential, nn.ModuleList)


def distribute(job: Job, model: nn.Module) -> nn.Module:
    """Wrap the model. With pserver it stays whole, and the optimiser does the talking."""
    if job.strategy == "fsdp":
        return _shard(job, model)
    if job.strategy == "ddp" and job.args.mode == "train":
        # Without the broadcast of buffers, the forward pass waits for no other rank.
        lean = job.tuned("lean_ddp")
        renamed = "forward_sync_buffers" in signature(DistributedDataParallel).parameters
        options: Any = {"forward_sync_buffers" if renamed else "broadcast_buffers": not lean}
        return DistributedDataParallel(model, gradient_as_bucket_view=lean, **options)
    return model


def keeping_gradients_local(model: Any) -> AbstractContextManager[Any]:
    """Put off the exchange of gradients, while they accumulate."""
    if isinstance(model, DistributedDataParallel):
        return model.no_sync()
    return _fsdp_no_sync(model) if hasattr(model, "set_requires_gradient_sync") else nullcontext()


def whole_weights(model: nn.Module) -> dict[str, torch.Tensor]:
    """Gather the state, which under FSDP every rank must ask for."""
    return {
        name: tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor
        for name, tensor in model.state_dict().items()
    }


def _shard(job: Job, model: nn.Module) -> nn.Module:
    try:
        from torch.distributed.device_mesh import init_device_mesh
        from torch.distributed.fsdp import fully_shard
    except ImportError as error:
        raise Skip(f"fsdp needs torch 2.6 or later, and this is {torch.__version__}") from error
    mesh = init_device_mesh(job.device.type, (job.workers,))
    for block in _blocks(model):
        fully_shard(block, mesh=mesh)
    fully_shard(model, mesh=mesh)
    return model


def _blocks(module: nn.Module) -> Iterator[nn.Module]:
    """Find the repeated units (residual blocks, transformer layers), to gather one at a time."""
    for child in module.children():
        composite = any(True for part in child.children() for _ in part.parameters())
        if composite and isinstance(module, _CONTAINERS) and not isinstance(child, _CONTAINERS):
            yield child
        else:
            yield from _blocks(child)


@contextmanager
def _fsdp_no_sync(model: Any) -> Iterator[None]:
    model.set_requires_gradient_sync(False)
    yield
    model.set_requires_gradient_sync(True)
