"""The classifiers, and the images that they take."""

from __future__ import annotations

import difflib
from dataclasses import dataclass
from typing import Any

import torch
import torchvision
from torch import nn

from harness.device import Precision
from harness.errors import Failure, first_line
from harness.job import Job

MNIST = "mnist"


@dataclass(frozen=True)
class Images:
    channels: int
    size: int
    classes: int
    layout: torch.memory_format


def images_for(job: Job, names: list[str], precision: Precision) -> Images:
    known = [MNIST, *torchvision.models.list_models(torchvision.models)]
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, 1)
            hint = f'Did you mean "{close[0]}"?' if close else f"Choose from {', '.join(known)}."
            raise Failure(f'unknown model "{name}". {hint}')
    if MNIST in names and set(names) != {MNIST}:
        raise Failure("mnist takes grey images, so it cannot share a loader with other models")
    channels, size, classes = (1, 28, 10) if MNIST in names else (3, 224, 1000)
    # cuDNN gains from channels-last only on tensor cores, and FSDP shards only plain layouts.
    helps = not (job.on_gpu and precision.name == "fp32") and job.strategy != "fsdp"
    asked = "channel_last" in getattr(job.args, "optim", ()) and job.strategy != "fsdp"
    last = job.tuned("channels_last", helps or asked)
    layout = torch.channels_last if last else torch.contiguous_format
    return Images(channels, job.args.image_size or size, job.args.classes or classes, layout)


def build_model(name: str, images: Images) -> nn.Module:
    options: dict[str, Any] = {"num_classes": images.classes}
    if name in ("googlenet", "inception_v3"):
        options.update(aux_logits=False, init_weights=True)
    elif name.startswith("vit_"):
        options.update(image_size=images.size)
    elif name.startswith("maxvit"):
        options.update(input_size=(images.size, images.size))
    try:
        model: nn.Module = (
            _mnist(images) if name == MNIST else torchvision.models.get_model(name, **options)
        )
    except (AssertionError, ValueError) as error:
        raise Failure(
            f"{name} cannot take --image-size {images.size}: {first_line(error)}"
        ) from None
    return model.to(memory_format=images.layout)


def _mnist(images: Images) -> nn.Module:
    if images.size < 4:
        raise ValueError("it halves the image twice")
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * (images.size // 4) ** 2, 128),
        nn.ReLU(),
        nn.Linear(128, images.classes),
    )
