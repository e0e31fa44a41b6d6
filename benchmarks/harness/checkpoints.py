"""Saving a model's weights after an epoch."""

from __future__ import annotations

import os
import tempfile
import time
from pathlib import Path

import torch

from harness.job import Job
from harness.learner import Learner
from harness.scratch import require_space, writable_folder
from harness.strategies import whole_weights


def checkpoint_folder(job: Job, learners: list[Learner]) -> Path | None:
    if job.args.checkpoint is None:
        return None
    if job.args.checkpoint:
        folder = writable_folder(Path(job.args.checkpoint).expanduser(), "--checkpoint")
    else:
        temporary = tempfile.TemporaryDirectory(prefix="checkpoints-", dir=job.scratch)
        folder = Path(job.cleanup.enter_context(temporary))
    weights = sum(p.numel() for learner in learners for p in learner.model.parameters())
    # Four bytes each, and the old file stays until the new one is whole.
    require_space(folder, 2 * 4 * weights, "a checkpoint")
    return folder


def save_checkpoint(learner: Learner, folder: Path, epoch: int) -> None:
    start = time.perf_counter()
    weights = whole_weights(learner.model)
    if learner.job.worker == 0:
        partial = folder / f"{learner.name}.{os.getpid()}.partial"
        with partial.open("wb") as file:
            torch.save({"epoch": epoch, "model": weights}, file)
            file.flush()
            os.fsync(file.fileno())  # else this would time the page cache
        partial.replace(folder / f"{learner.name}.pt")
        learner.timer.add("checkpoint", time.perf_counter() - start)
