"""Skipping a batch that the host's memory cannot hold, before the kernel kills something."""

from __future__ import annotations

import torch
from torch import nn

from harness.errors import Failure, Skip, first_line
from harness.host import available_memory
from harness.job import Job
from vision.models import Images


def check_fit(job: Job, name: str, model: nn.Module, images: Images) -> None:
    """Try one image, to refuse a size that the model cannot take and to weigh a CPU's batch."""
    try:
        per_image = _saved_bytes(model, images)
    except RuntimeError as error:
        raise Failure(
            f"{name} cannot take --image-size {images.size}: {first_line(error)}"
        ) from None
    available = available_memory()
    if job.on_gpu or job.args.mode != "train" or available is None:
        return
    # Weights, gradients and momentum, beside the activations that the backward pass needs.
    weights = sum(parameter.nbytes for parameter in model.parameters())
    needed = (3 * weights + per_image * job.args.batch_size) * job.ranks.local_size
    if job.strategy != "pserver":  # whose servers are not here to agree
        available = int(-job.largest(-available))
        needed = int(job.largest(needed))
    if needed > available:
        raise Skip(
            f"{name} at batch {job.args.batch_size} needs about {needed / 1e9:.0f} GB of memory "
            f"on the CPU, and {available / 1e9:.0f} GB are available"
        )


def _saved_bytes(model: nn.Module, images: Images) -> int:
    weights = {parameter.untyped_storage().data_ptr() for parameter in model.parameters()}
    saved: dict[int, torch.UntypedStorage] = {}

    def keep(tensor: torch.Tensor) -> None:
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in weights:
            saved[storage.data_ptr()] = storage

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda _: torch.empty(0)):
        model.eval()(torch.zeros(1, images.channels, images.size, images.size))
    return sum(storage.nbytes() for storage in saved.values())
