"""A generated stand-in for MNIST: seven-segment digits, moved, slanted and noisy."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import torch
from torch.nn.functional import affine_grid, grid_sample

from harness.batches import Batch, Data
from harness.job import Job
from vision.models import Images

_TRAINING, _HELD_OUT = 8192, 1024
# Top, bottom, left and right of each stroke on a 28 × 28 canvas.
_SEGMENTS = {
    "a": (5, 7, 9, 19),
    "b": (5, 15, 17, 19),
    "c": (13, 23, 17, 19),
    "d": (21, 23, 9, 19),
    "e": (13, 23, 9, 11),
    "f": (5, 15, 9, 11),
    "g": (13, 15, 9, 19),
}
_DIGITS = ("abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg")


def open_digits(job: Job, images: Images) -> Data:
    """Every rank draws the same digits, and takes its own rows of each global batch."""
    size = job.args.batch_size
    random = torch.Generator().manual_seed(job.args.seed)
    pixels, labels = (part.to(job.device) for part in _draw(_TRAINING + _HELD_OUT, images, random))

    def training() -> Iterator[Batch]:
        offsets = torch.arange(size, device=job.device)
        for first in itertools.count(job.worker * size, job.workers * size):
            rows = (offsets + first) % _TRAINING
            yield Batch((pixels[rows],), labels[rows], size)

    def held_out() -> Iterator[Batch]:
        for first in range(_TRAINING, len(labels), size):
            target = labels[first : first + size]
            yield Batch((pixels[first : first + size],), target, len(target))

    return Data(training(), "img/s", held_out)


def _draw(count: int, images: Images, random: torch.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    glyphs = torch.zeros(len(_DIGITS), 1, 28, 28)
    for glyph, segments in zip(glyphs, _DIGITS):
        for top, bottom, left, right in (_SEGMENTS[segment] for segment in segments):
            glyph[0, top:bottom, left:right] = 1
    labels = torch.randint(min(len(_DIGITS), images.classes), (count,), generator=random)
    warps = torch.eye(2, 3) + 0.4 * (torch.rand(count, 2, 3, generator=random) - 0.5)
    grid = affine_grid(warps, [count, 1, images.size, images.size], align_corners=False)
    pixels = grid_sample(glyphs[labels], grid, align_corners=False)
    return 3 * pixels + 0.5 * torch.randn(pixels.shape, generator=random), labels
