"""Joining the other ranks, within a bounded wait."""

from __future__ import annotations

import fcntl
import os
import socket
import struct
import time
from contextlib import suppress
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.distributed.rendezvous import rendezvous

from harness.errors import Failure, first_line
from harness.ranks import Ranks, master_of

_SIOCGIFADDR = 0x8915


def join(ranks: Ranks, device: torch.device, timeout: float) -> None:
    """Start the default process group: NCCL on GPUs, gloo on CPUs."""
    host, port = master_of(ranks, os.environ)
    os.environ.update(MASTER_ADDR=host, MASTER_PORT=str(port))
    if ranks.rank > 0:
        _await_master(host, port, timeout)
    try:
        # The store is made apart so that this timeout does not also bound every collective.
        wait = timedelta(seconds=max(timeout, 1))
        store, _, _ = next(rendezvous("env://", ranks.rank, ranks.size, timeout=wait))
    except RuntimeError as error:
        raise Failure(
            f"the {ranks.size} ranks did not all meet at {host}:{port} within {timeout:g} s: "
            f"{first_line(error)} Check that all were started and that the port is free, or "
            "raise --connect-timeout."
        ) from error
    _steer_gloo_off_loopback(host, port)
    on_gpu = device.type == "cuda"
    dist.init_process_group(
        "nccl" if on_gpu else "gloo",
        store=store,
        rank=ranks.rank,
        world_size=ranks.size,
    )
    # NCCL connects at the first collective, which must be one that every rank takes part in.
    dist.all_reduce(torch.zeros(1, device=device))


def _await_master(host: str, port: int, timeout: float) -> None:
    """Wait here, since torch's own wait overruns its timeout and ends in a C++ stack."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            socket.create_connection((host, port), timeout=min(timeout, 5)).close()
            return
        except OSError as error:
            if time.monotonic() > deadline:
                raise Failure(
                    f"cannot reach rank 0 at {host}:{port} after {timeout:g} s ({error}). "
                    "Check MASTER_ADDR and MASTER_PORT, or raise --connect-timeout."
                ) from error
            time.sleep(0.1)


def _steer_gloo_off_loopback(host: str, port: int) -> None:
    """Gloo listens where the host's name resolves to, which on Debian is often 127.0.1.1."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.connect((host, port))  # picks the route, and sends nothing
        own = probe.getsockname()[0]
        if own.startswith("127.") or not _name_is_loopback():
            return
        for _, name in socket.if_nameindex():
            with suppress(OSError):
                reply = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", name.encode()))
                if socket.inet_ntoa(reply[20:24]) == own:
                    os.environ.setdefault("GLOO_SOCKET_IFNAME", name)


def _name_is_loopback() -> bool:
    try:
        return socket.gethostbyname(socket.gethostname()).startswith("127.")
    except OSError:
        return True  # gloo then falls back to loopback
