"""Decoding images in worker processes, and bringing their batches to the device."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from torchvision import transforms

from harness.batches import Batch
from harness.errors import Failure
from harness.job import Job
from vision.models import Images

Sample = tuple[torch.Tensor, int]
_MEAN, _DEVIATION = 114.0, 58.0  # of ImageNet's bytes, over all three channels


@dataclass(frozen=True)
class Share:
    """Which of several readers of one data set this is."""

    index: int
    readers: int
    seed: int

    def of_worker(self) -> Share:
        """Divide a rank's share among its loader's workers."""
        worker = get_worker_info()
        if worker is None:
            return self
        index = self.index * worker.num_workers + worker.id
        return Share(index, self.readers * worker.num_workers, self.seed)

    def endless(self, count: int) -> Iterator[int]:
        """Go through this reader's part of pass after shuffled pass, so that no worker restarts."""
        random = torch.Generator().manual_seed(self.seed)
        first = self.index
        while True:
            yield from torch.randperm(count, generator=random)[first :: self.readers].tolist()
            # Dealing goes on where the pass ended, which also feeds more readers than items.
            first = (first - count) % self.readers


@dataclass(frozen=True)
class Decoder:
    images: Images
    augment: bool
    normalize: bool  # else bytes cross to the device, at a quarter of the size

    def __call__(self, encoded: bytes, label: int, name: str) -> Sample:
        if not 0 <= label < self.images.classes:
            raise Failure(
                f"{name} has label {label}, and the model has {self.images.classes} classes. "
                "Labels count from 0; raise --classes if there are more."
            )
        try:
            image = Image.open(io.BytesIO(encoded))
            pixels = self._crop(image.convert("L" if self.images.channels == 1 else "RGB"))
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise Failure(f"{name} is damaged or not an image. Replace or remove it.") from error
        return _normalized(pixels) if self.normalize else pixels, label

    @cached_property
    def _crop(self) -> Any:
        size = self.images.size
        if self.images.channels == 1:  # a digit does not survive a crop or a flip
            steps = [transforms.Resize((size, size))]
        elif self.augment:
            steps = [transforms.RandomResizedCrop(size), transforms.RandomHorizontalFlip()]
        else:
            steps = [transforms.Resize(size * 8 // 7), transforms.CenterCrop(size)]
        return transforms.Compose([*steps, transforms.PILToTensor()])


def loader_workers(job: Job) -> int:
    asked: int | None = job.args.num_workers
    return min(torch.get_num_threads(), 16) if asked is None else asked


def batches_from(job: Job, dataset: IterableDataset[Sample], decoder: Decoder) -> Iterator[Batch]:
    job.report.info["loader_workers"] = loader_workers(job)
    warnings.filterwarnings("ignore", "This DataLoader will create")  # the count is the user's
    loader = DataLoader(
        dataset,
        job.args.batch_size,
        num_workers=loader_workers(job),
        pin_memory=job.on_gpu,
        generator=torch.Generator().manual_seed(job.args.seed + job.worker),
    )
    try:
        for pixels, labels in loader:
            pixels = pixels.to(job.device, non_blocking=True)
            pixels = pixels.contiguous(memory_format=decoder.images.layout)
            inputs = (pixels if decoder.normalize else _normalized(pixels),)
            yield Batch(inputs, labels.to(job.device, non_blocking=True), len(labels))
    except Failure as failure:
        # One from a worker comes wrapped in the text of its traceback.
        raise Failure(str(failure).rpartition("Failure: ")[2].strip()) from None


def _normalized(pixels: torch.Tensor) -> torch.Tensor:
    return pixels.float().sub_(_MEAN).div_(_DEVIATION)
