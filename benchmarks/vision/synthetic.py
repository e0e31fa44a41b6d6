"""Images made in memory, so that no storage or decoding is measured."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import torch

from harness.batches import Batch, Data
from harness.errors import Failure
from harness.job import Job
from vision.digits import open_digits
from vision.models import Images

KINDS = ("synthetic", "synthetic-fixed", "synthetic-random", "synthetic-host")
_LABELLINGS = 64


def open_synthetic(job: Job, images: Images, kind: str) -> Data:
    if job.args.mode == "loader" and kind in ("synthetic", "synthetic-fixed"):
        raise Failure(f"--mode loader has nothing to load from {kind} data. Try --data generated.")
    if images.channels == 1 and kind == "synthetic":
        return open_digits(job, images)
    if job.args.with_test:
        raise Failure("--with-test has nothing to test on random images. Try --data generated.")
    return Data(_random_batches(job, images, kind), "img/s")


def _random_batches(job: Job, images: Images, kind: str) -> Iterator[Batch]:
    size = job.args.batch_size
    home = torch.device("cpu") if kind == "synthetic-host" else job.device
    random = torch.Generator(home).manual_seed(job.args.seed + job.worker)
    pixels = torch.empty(
        (size, images.channels, images.size, images.size),
        device=home,
        memory_format=images.layout,
        pin_memory=home != job.device,
    ).normal_(generator=random)
    # Labels that change keep the model from learning the batch by heart, after which its
    # gradients would vanish and the device would draw less power than in real training.
    labellings = 1 if kind == "synthetic-fixed" else _LABELLINGS
    labels = torch.randint(images.classes, (labellings, size), device=home, generator=random)
    for target in itertools.cycle(labels.to(job.device)):
        if kind == "synthetic-random":
            pixels.normal_(generator=random)
        yield Batch((pixels.to(job.device, non_blocking=True),), target, size)
