"""The test cluster, for tests."""

import os
import shutil
import subprocess
from pathlib import Path

from tests.driving import wait_for

SCRIPT = Path(__file__).parent / "test-cluster"
NODES = ("node1", "node2", "node3", "node4")


def missing_part():
    if os.geteuid() != 0:
        return "the test cluster needs root"
    for tool in ("sshd", "slurmd", "slurmctld", "munged"):
        if not shutil.which(tool, path="/usr/sbin:/usr/bin"):
            return f"the test cluster needs {tool}"
    if not Path("/run/test-cluster/isolated").exists():
        return "the test cluster needs its isolation: use tests/run"
    return None


class Cluster:
    """Slurm gives each node 4 CPUs and 2 GPUs. `ssh node1` and `salloc` work with no options."""

    def __init__(self, folder):
        self.folder = folder
        self.ssh_config = folder / "ssh_config"
        self._crashed = set()
        self._frozen = set()

    def call(self, verb, *arguments):
        command = [SCRIPT, verb, self.folder, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def set_env(self, node, **variables):
        with (self.folder / node / "env").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in variables.items())

    def processes(self, nodes=NODES):
        return [line for node in nodes for line in self.call("ps", node).splitlines()]

    def assert_clean(self, timeout=20, nodes=NODES):
        wait_for(lambda: not self.processes(nodes), timeout, lambda: self.processes(nodes))

    def freeze(self, node):
        self._frozen.add(node)
        self.call("freeze", node)

    def thaw(self, node):
        self._frozen.discard(node)
        self.call("thaw", node)

    def crash(self, node):
        self._crashed.add(node)
        self.call("crash", node)

    def reset(self):
        for node in list(self._frozen):
            self.thaw(node)
        while self._crashed:
            self.call("boot", self._crashed.pop())
        for node in NODES:
            (self.folder / node / "env").write_text("")
        for name in (".bashrc", ".bash_profile"):
            (Path("/run/test-cluster/home") / name).unlink(missing_ok=True)
        if self._jobs():
            subprocess.run(["scancel", "--user=root"], check=True)
            wait_for(lambda: not self._jobs(), 60, self._jobs)

    def _jobs(self):
        return subprocess.run(["squeue", "-h"], capture_output=True, text=True, check=True).stdout
