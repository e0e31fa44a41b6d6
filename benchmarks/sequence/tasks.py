"""Generated tasks that a model can learn, over sequences of varying length."""

from __future__ import annotations

import itertools
from typing import Callable

import torch
from torch.nn.functional import pad

from harness.batches import PADDING, Batch, Data
from harness.job import Job

BLANK = 0  # pads an input, and starts a translation
_DELAY = 2
_TRAINING_BATCHES, _HELD_OUT_BATCHES = 128, 8

# From padded tokens and a dictionary, to the model's inputs and the tokens that it should give.
Task = Callable[[torch.Tensor, torch.Tensor], tuple[tuple[torch.Tensor, ...], torch.Tensor]]


def recall(
    tokens: torch.Tensor, dictionary: torch.Tensor
) -> tuple[tuple[torch.Tensor, ...], torch.Tensor]:
    """At each position, name the token from two positions before: it takes memory."""
    return (tokens,), dictionary[pad(tokens, (_DELAY, 0), value=BLANK)[:, :-_DELAY]]


def translate(
    tokens: torch.Tensor, dictionary: torch.Tensor
) -> tuple[tuple[torch.Tensor, ...], torch.Tensor]:
    """Look each word up, and swap neighbours: it takes attention to the source."""
    width = tokens.shape[1]
    partners = tokens[:, (torch.arange(width) ^ 1).clamp(max=width - 1)]
    target = dictionary[torch.where(partners == BLANK, tokens, partners)]
    return (tokens, pad(target, (1, 0), value=BLANK)[:, :-1]), target


def open_task(job: Job, task: Task) -> Data:
    """Draw a pool of batches, and keep it on the device."""
    args = job.args
    shared = torch.Generator().manual_seed(args.seed)
    own = torch.Generator().manual_seed(args.seed + 1 + job.worker)
    dictionary = pad(torch.randperm(args.vocabulary - 1, generator=shared) + 1, (1, 0), value=BLANK)

    def draw() -> Batch:
        # As after bucketing by length: a batch's rows are alike, and so are all ranks' batches.
        width = _between((args.max_length + 1) // 2, args.max_length, 1, shared)[0]
        lengths = _between((3 * width + 3) // 4, width, args.batch_size, own)
        beyond = torch.arange(width) >= torch.tensor(lengths)[:, None]
        tokens = torch.randint(1, args.vocabulary, beyond.shape, generator=own)
        inputs, target = task(tokens.masked_fill(beyond, BLANK), dictionary)
        return Batch(inputs, target.masked_fill(beyond, PADDING).flatten(), sum(lengths))

    if args.mode == "loader":  # there is no file to read, so loading is drawing and copying
        return Data((draw().to(job.device) for _ in itertools.count()), "tokens/s")
    held_out = [draw().to(job.device) for _ in range(_HELD_OUT_BATCHES)]
    training = [draw().to(job.device) for _ in range(_TRAINING_BATCHES)]
    return Data(itertools.cycle(training), "tokens/s", lambda: held_out)


def _between(least: int, most: int, count: int, random: torch.Generator) -> list[int]:
    return torch.randint(least, most + 1, (count,), generator=random).tolist()
