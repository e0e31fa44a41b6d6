"""The agent's event loop. It never blocks on the supervisor, and ends when its lease runs out."""

from __future__ import annotations

import contextlib
import os
import re
import select
import signal
import time
from collections import deque

from benchtui.agent import host, linux, network, protocol, tree
from benchtui.agent.child import CHUNK, Child
from benchtui.agent.gpus import discover
from benchtui.agent.protocol import Lines, Message
from benchtui.agent.sampler import Sampler
from benchtui.agent.shipped import Shipped

# With more than this unsent, processes are not read, so that memory stays flat.
_MOST_UNSENT = 2**20
_STDIN, _STDOUT = 0, 1


class Agent:
    def __init__(self, settings: Message, folder: str) -> None:
        self._settings = settings
        self._folder = folder
        self._shipped = Shipped(folder, settings["workloads"])
        self._children: dict[str, Child] = {}
        self._pipes: dict[int, Child] = {}
        self._orders = Lines(2**26)
        self._unsent = bytearray()
        self._from_threads: deque[bytes] = deque()
        self._wake, self._waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._watcher = linux.open_watcher()
        self._must_poll = self._watcher is None
        self._metrics_grew = False
        self._connected = True
        self._leaving: str | None = None
        self._started = 0
        self._heard = self._ticked = time.monotonic()

    def serve(self) -> None:
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in linux.STOP_SIGNALS:
            signal.signal(number, lambda *_: self._leave("signal"))
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.set_blocking(_STDOUT, False)
        gpus = discover(self._settings)
        self._send(
            "hello",
            inventory={**host.inventory(self._settings["cores"]), **gpus.inventory},
            needs_workloads=self._shipped.needs_workloads,
            may_have_other_gpus=gpus.may_have_others,
        )
        self._sampler = Sampler(gpus.meters, self._post)
        self._heard = self._ticked = time.monotonic()
        while not self._leaving or self._children:
            self._turn()
        if self._leaving == "quit":
            self._sampler.conclude()
            self._take_posted()
        while self._connected and self._unsent and select.select([], [_STDOUT], [], 2)[1]:
            self._flush()

    def _turn(self) -> None:
        congested = len(self._unsent) > _MOST_UNSENT
        for descriptor in self._wait(congested):
            if descriptor == _STDIN:
                self._read_orders()
            elif descriptor in self._pipes:
                if not self._pipes[descriptor].read_pipe(descriptor):
                    del self._pipes[descriptor]
            elif descriptor != _STDOUT:
                os.read(descriptor, CHUNK)
                self._metrics_grew |= descriptor == self._watcher
        self._take_posted()
        if (self._metrics_grew or self._must_poll) and not congested:
            more = [child.read_metrics() for child in self._children.values()]
            self._metrics_grew = any(more)
        self._keep_time(congested)
        self._end_children(congested)
        self._flush()

    def _wait(self, congested: bool) -> list[int]:
        poller = select.poll()
        sources = [self._wake, *([_STDIN] if self._connected else [])]
        if not congested:
            sources += [*self._pipes, *([] if self._watcher is None else [self._watcher])]
        for descriptor in sources:
            poller.register(descriptor, select.POLLIN)
        if self._unsent:
            poller.register(_STDOUT, select.POLLOUT)
        if self._metrics_grew and not congested:
            milliseconds = 0
        elif any(self._must_poll or child.is_ending for child in self._children.values()):
            milliseconds = 25
        else:
            milliseconds = 1500  # the sampler wakes us each second
        return [descriptor for descriptor, _ in poller.poll(milliseconds)]

    def _keep_time(self, congested: bool) -> None:
        now = time.monotonic()
        if now - self._heard > self._settings["lease"]:
            self._leave("lease")
            if congested:
                self._connected = False
        if now - self._ticked > 0.9:
            for child in self._children.values():
                if congested or now - self._ticked > 5:
                    child.reporting.excuse_silence()
                child.reporting.tick()
            self._ticked = now

    def _end_children(self, congested: bool) -> None:
        ended = dict(tree.reap())
        for child in list(self._children.values()):
            if child.status is None and child.pid in ended:
                child.note_exit(ended[child.pid])
        for child in list(self._children.values()):
            if self._leaving:
                child.stop(stacks=False, others=self._others(child))
            if not child.is_ending or not child.advance(self._others(child)) or congested:
                continue
            if not child.drain():
                self._metrics_grew = True
                continue
            for pipe in child.pipes:
                self._pipes.pop(pipe, None)
            del self._children[child.id]
            self._sampler.forget(child.id)
            child.finish()

    def _others(self, child: Child) -> set[int]:
        return {other.pid for other in self._children.values() if other is not child}

    def _read_orders(self) -> None:
        try:
            data = os.read(_STDIN, CHUNK)
        except BlockingIOError:  # where stdin and stdout are one socket
            return
        except OSError:
            data = b""
        if not data:
            self._connected = False
            self._leave("closed")
        self._heard = time.monotonic()
        for order in filter(None, map(protocol.decode, self._orders.feed(data))):
            self._obey(order)

    def _obey(self, order: Message) -> None:
        op = order["op"]
        if op == "start" and not self._leaving:
            self._start(order)
        elif op == "stop" and (child := self._children.get(order["id"])):
            child.stop(stacks=order["stacks"], others=self._others(child))
        elif op == "files":
            self._shipped.store(order["folder"], order["files"])
        elif op == "free_ports":
            self._send("answer", to=order["ask"], value=network.free_ports(order["count"]))
        elif op == "reach":
            network.reach_later(order, lambda v: self._post("answer", to=order["ask"], value=v))
        elif op == "quit":
            self._leave("quit")

    def _start(self, order: Message) -> None:
        self._started += 1
        try:
            child = Child(self._shipped.apply(order), f"{self._folder}/{self._started}", self._send)
        except (OSError, re.error) as error:  # this Python may be too old for a pattern
            self._send("ended", id=order["id"], unstarted=True, message=str(error))
            return
        self._children[child.id] = child
        self._pipes.update(dict.fromkeys(child.pipes, child))
        self._sampler.follow(child.id, child.pid)
        if self._watcher is not None and not linux.watch(self._watcher, child.metrics_path):
            self._must_poll = True
        self._metrics_grew = True  # it may have written before the watch began

    def _leave(self, reason: str) -> None:
        if self._leaving is None:
            self._leaving = reason
            # Told first, so that the supervisor does not blame the processes for their end.
            self._post("leaving", reason=reason)

    def _send(self, op: str, **fields: object) -> None:
        self._take_posted()
        self._unsent += protocol.encode(op, **fields)

    def _take_posted(self) -> None:
        while self._from_threads:
            self._unsent += self._from_threads.popleft()

    def _post(self, op: str, **fields: object) -> None:
        """As `_send`, from another thread or a signal handler."""
        self._from_threads.append(protocol.encode(op, **fields))
        with contextlib.suppress(BlockingIOError):
            os.write(self._waker, b"\0")

    def _flush(self) -> None:
        try:
            while self._unsent and self._connected:
                del self._unsent[: os.write(_STDOUT, self._unsent[: 4 * CHUNK])]
        except BlockingIOError:
            return
        except OSError:
            self._connected = False
            self._leave("closed")
        self._unsent.clear()
