"""The notes that an exported script takes of its calls, and hands to benchtui."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from benchtui.errors import InputError
from benchtui.export import calls
from benchtui.export.fields import from_words
from benchtui.suite.model import Benchmark

T = TypeVar("T")

_SCALE = re.compile(r"all|1_gpu|1_([1-9][0-9]*_)?node|[1-9][0-9]*_nodes")


@dataclass(frozen=True)
class Note:
    """One call in a script."""

    function: str
    where: str  # the script's name and the line
    words: tuple[str, ...]


def read_notes(data: bytes, script: str) -> list[Note]:
    """Each is its function, its line, the number of its words and those, all ended by NUL."""
    words = [os.fsdecode(word) for word in data.split(b"\0")[:-1]]
    notes, start = [], 0
    while start < len(words):
        head = words[start : start + 3]
        if len(head) < 3 or not head[2].isdecimal() or start + 3 + int(head[2]) > len(words):
            raise InputError(f"{script}: its notes are cut off or damaged. Export it again.")
        end = start + 3 + int(head[2])
        notes.append(Note(head[0], f"{script}:{head[1]}", tuple(words[start + 3 : end])))
        start = end
    return notes


def read_settings(notes: Sequence[Note]) -> calls.Settings:
    own = [note for note in notes if note.function == "settings"]
    for note in own:
        parse(calls.Settings, note, note.words)  # for an error with the right line
    return from_words(calls.Settings, [word for note in own for word in note.words])


def read_benchmark(note: Note) -> Benchmark:
    name, *words = note.words or ("",)
    end = words.index("--") if "--" in words else len(words)
    benchmark = parse(Benchmark, note, words[:end], name=name, command=tuple(words[end + 1 :]))
    if problem := next(_problems(benchmark), None):
        raise InputError(f"{note.where}: {name}: {problem}")
    return benchmark


def parse(kind: type[T], note: Note, words: Sequence[str], **given: Any) -> T:
    try:
        return from_words(kind, words, **given)
    except ValueError as error:
        raise InputError(f"{note.where}: {given.get('name', note.function)}: {error}") from None


def _problems(benchmark: Benchmark) -> Iterator[str]:
    """What an edit can break, and the suite's loader would have refused."""
    spread = benchmark.spread
    if not benchmark.command and not benchmark.skip:
        yield "it has no command. Put one after `--`, and end each line before it with \\."
    if not _SCALE.fullmatch(spread.scale):
        yield f'plan.scale: "{spread.scale}" is not like 1_gpu, 1_2_node, 1_node, 2_nodes or all.'
    for key, number in {
        "plan.n": spread.n,
        "plan.procs_per_node": spread.procs_per_node,
        "plan.num_machines": spread.num_machines,
        "max_duration": benchmark.max_duration,
    }.items():
        if number is not None and number <= 0:
            yield f"{key} must be more than 0."
    for pattern in (benchmark.metrics.pattern or "", *benchmark.validation.sanity):
        try:
            re.compile(pattern)
        except re.error as error:
            yield f"{pattern!r} is not a regular expression: {error}."
