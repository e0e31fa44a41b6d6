"""Parsing a large run's samples in worker processes, while this one sums them up.

Each worker has a pipe of its own, so either side notices when the other is gone. The standard
library's pools share one, and can wait forever once a process has been killed.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import signal
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from multiprocessing.connection import Connection

from benchtui.results.read.stretch import Parser, RawStretch, Stretch, parse_stretch

# Parsing takes about twice as long as summing up, so more would have little to do.
_WORKERS = 3


@contextlib.contextmanager
def parsing_in_workers() -> Iterator[Parser]:
    """Give a parser that uses forked worker processes, and end them afterwards.

    Raises OSError or EOFError if one cannot be started, or is killed.
    """
    fork = multiprocessing.get_context("fork")
    pipes: list[Connection] = []
    with contextlib.ExitStack() as clean_up:
        for _ in range(_WORKERS):
            ours, theirs = fork.Pipe()
            pipes.append(clean_up.enter_context(ours))
            worker = fork.Process(target=_serve, args=(theirs, pipes))
            with theirs:
                worker.start()
            clean_up.callback(worker.join)
            clean_up.callback(worker.kill)
        yield partial(_parse_by_turns, pipes)


def _parse_by_turns(workers: Sequence[Connection], raws: Iterable[RawStretch]) -> Iterator[Stretch]:
    """Keep each worker busy with one stretch. With two, both sides could wait on a full pipe."""
    remaining = iter(raws)
    busy: deque[Connection] = deque()

    def hand_out(worker: Connection) -> None:
        raw = next(remaining, None)
        if raw is not None:
            worker.send(raw)
            busy.append(worker)

    for worker in workers:
        hand_out(worker)
    while busy:
        worker = busy.popleft()
        stretch = worker.recv()
        hand_out(worker)
        yield stretch


def _serve(parent: Connection, parents_ends: Iterable[Connection]) -> None:
    """Parse what the parent sends, until it is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    for end in parents_ends:
        end.close()  # our copies would keep the pipes open after its death
    with contextlib.suppress(EOFError, OSError):
        while True:
            parent.send(parse_stretch(parent.recv()))
