"""Running a workload's main.py in a real process, forked from one that has imported torch."""

import json
import multiprocessing
import os
import runpy
import shlex
import socket
import sys
from pathlib import Path

from tests.driving import read_lines

ROOT = Path(__file__).parents[2]
BENCHMARKS = ROOT / "benchmarks"

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    ["torch", "torchvision", "torch._dynamo", "torch.distributed.fsdp", "yaml"]
)


class Process:
    """`before` is a function that the child calls first, to plant a fault or a probe."""

    def __init__(self, command, folder, env, before=None):
        self.folder = folder
        self.output = folder / "output"
        self.output.mkdir(parents=True)
        env = {
            **os.environ,
            "OMP_NUM_THREADS": "1",
            "no_proxy": "127.0.0.1",
            "BENCHTUI_METRICS": str(folder / "metrics.jsonl"),
            "BENCHTUI_OUTPUT": str(self.output),
            **env,
        }
        env = {name: str(value) for name, value in env.items() if value is not None}
        self.process = _context.Process(target=_child, args=(command, folder, env, before))
        self.process.start()

    def wait(self, expect=0):
        self.process.join(180)
        assert self.process.exitcode == expect, self.log
        assert "Traceback" not in self.log, self.log
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def records(self):
        return read_lines(self.folder / "metrics.jsonl")

    @property
    def measurements(self):
        return [record for record in self.records if record.get("warmup") is False]

    @property
    def info(self):
        return [record["info"] for record in self.records if "info" in record][-1]

    @property
    def result(self):
        return json.loads((self.output / "result.json").read_text())

    def values(self, field):
        return [record[field] for record in self.records if field in record]


class Workloads:
    def __init__(self, folder, scratch):
        self.folder, self.scratch = folder, scratch
        self.started = []

    def start(self, command, before=None, **env):
        folder = self.folder / f"process{len(self.started)}"
        self.started.append(
            Process(command, folder, {"BENCHTUI_SCRATCH": self.scratch, **env}, before)
        )
        return self.started[-1]

    def run(self, command, before=None, **env):
        return self.start(command, before, **env).wait()

    def refuse(self, command, before=None, **env):
        """Give the message of a command that must fail."""
        last = self.start(command, before, **env).wait(expect=1).log.splitlines()[-1]
        assert ": error: " in last
        return last

    def start_ranks(self, command, size, before=None):
        port = free_port()
        return [self.start(command, before, **rank_env(rank, size, port)) for rank in range(size)]

    def run_ranks(self, command, size, before=None):
        return [rank.wait() for rank in self.start_ranks(command, size, before)]


def rank_env(rank, size, port):
    return {
        "RANK": rank,
        "LOCAL_RANK": rank,
        "WORLD_SIZE": size,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": port,
        "GLOO_SOCKET_IFNAME": "lo",
    }


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _child(command, folder, env, before):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    multiprocessing.set_start_method("fork", force=True)  # for the loader's workers
    name, *arguments = shlex.split(command)
    script = BENCHMARKS / (name if name.endswith(".py") else f"{name}/main.py")
    sys.argv = [str(script), *arguments]
    if before:
        before()
    runpy.run_path(str(script), run_name="__main__")
