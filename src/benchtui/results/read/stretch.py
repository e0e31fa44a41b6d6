"""A stretch of a node's telemetry file, before and after it is parsed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from benchtui.results.read.lines import number, parse_each
from benchtui.telemetry.batch import Batch
from benchtui.telemetry.columns import SampleColumns
from benchtui.telemetry.sample import RawSample


class RawStretch(NamedTuple):
    """Consecutive lines of a node's telemetry file, with all that is needed to parse them."""

    node: str
    lines: list[bytes]
    offset: int  # where the first one starts
    gpu_count: int
    port_count: int


class Stretch(NamedTuple):
    """Consecutive samples of a node's telemetry file, and where they are in it."""

    node: str
    batch: Batch
    offsets: Sequence[int]  # where each sample's line starts, then where the last one ends
    last_sample: RawSample


# Parses stretches, and yields them in the order in which they came.
Parser = Callable[[Iterable[RawStretch]], Iterator[Stretch]]


def has_time(sample: RawSample) -> bool:
    return number(sample.get("t")) is not None


def parse_stretch(raw: RawStretch) -> Stretch:
    """Parse the lines, and leave out those that have no time."""
    samples = SampleColumns(raw.gpu_count, raw.port_count)
    last_sample: RawSample = {}
    starts = []
    offset = raw.offset
    for line, sample in zip(raw.lines, parse_each(raw.lines), strict=True):
        if has_time(sample):
            samples.add(sample)
            last_sample = sample
            starts.append(offset)
        offset += len(line) + 1  # with its newline
    return Stretch(raw.node, Batch(samples), [*starts, offset], last_sample)


def parse_here(raws: Iterable[RawStretch]) -> Iterator[Stretch]:
    """Parse stretches in this process, each when it is asked for."""
    return map(parse_stretch, raws)
