"""Faults and probes that a workload's process installs in itself before it starts."""

import os
import time

import torch
import torch.distributed as dist
from torch.utils._python_dispatch import TorchDispatchMode


def slow_down_rank_1():
    if os.environ["RANK"] == "1":
        pause_in_loss(0.05)


def pause_in_loss(seconds):
    real = torch.nn.functional.cross_entropy

    def slow(*args, **kwargs):
        time.sleep(seconds)
        return real(*args, **kwargs)

    torch.nn.functional.cross_entropy = slow


def stamp_forward_passes():
    """Print the wall clock and the batch's size whenever the loss is computed."""
    real = torch.nn.functional.cross_entropy

    def stamped(output, *args, **kwargs):
        print("stamp", time.time(), len(output), flush=True)
        return real(output, *args, **kwargs)

    torch.nn.functional.cross_entropy = stamped


def print_host_reads():
    """Print a line for each operation that would make the host wait for a GPU."""

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if func.__name__.startswith(("_local_scalar_dense", "nonzero", "equal", "is_nonzero")):
                print("host read", flush=True)
            return func(*args, **(kwargs or {}))

    allow_fp16_on_the_cpu()
    Watch().__enter__()


def allow_fp16_on_the_cpu():
    """The loss scaler then runs as it does on a GPU."""
    from harness import device

    device.require_format = lambda name, device: None


def overflow_at_first():
    allow_fp16_on_the_cpu()
    real = torch.amp.GradScaler
    torch.amp.GradScaler = lambda *args, **kwargs: real(*args, init_scale=2.0**24, **kwargs)
    # Uninitialised memory becomes NaN, so that any use of it shows.
    torch.use_deterministic_algorithms(True)


def corrupt_one_product_element():
    real = torch.mm

    def corrupt(left, right, out):
        real(left, right, out=out)[-1, 3] += 0.01

    torch.mm = corrupt


def corrupt_one_sum():
    real = dist.all_reduce

    def corrupt(tensor, *args, **kwargs):
        real(tensor, *args, **kwargs)
        if tensor.numel() > 1 and tensor.any():
            tensor[-1] += 1

    dist.all_reduce = corrupt


def leave_little_memory():
    from harness import host

    host.available_memory = lambda: 10**9


def fill_the_disk():
    import shutil

    real = shutil.disk_usage
    shutil.disk_usage = lambda path: real(path)._replace(free=1000)


def open_data_descriptor():
    os.environ["DATA_FD"] = str(os.open("descriptor.jsonl", os.O_WRONLY | os.O_CREAT))


def beat_at_every_step():
    from harness import report

    report._HEARTBEAT_SECONDS = 0


def print_forks():
    os.register_at_fork(after_in_parent=lambda: print("forked", flush=True))
