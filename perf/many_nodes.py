"""64 SSH nodes of the test cluster, from connecting to the verdict, against plain ssh."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from perf.measuring import BENCHTUI, Row, by_turns, command, ratio

_NODES = 64
_CLUSTER = Path(__file__).parents[1] / "tests/testbed/test-cluster"


def rows(folder: Path) -> Iterator[Row]:
    if os.geteuid() != 0:
        print("The 64 SSH nodes are left out: the test cluster needs root.", file=sys.stderr)
        return
    inside = [_CLUSTER, "isolate", sys.executable, "-m", __name__, folder]
    ours, theirs = json.loads(subprocess.run(inside, check=True, stdout=subprocess.PIPE).stdout)
    yield ratio(f"{_NODES} SSH nodes, of {_NODES} parallel `ssh`", ours, theirs, limit=2)


def _inside(folder: Path) -> list[float]:
    subprocess.run([_CLUSTER, "up", folder / "cluster", str(_NODES), "--no-slurm"], check=True)
    entry = {"command": ["python", "-c", "pass"], "metrics": "none"}
    (folder / "benchtui.yaml").write_text(json.dumps({"trivial": entry}))

    def plain() -> None:
        words = (["ssh", "-n", f"node{n + 1}", sys.executable, "-c", "pass"] for n in range(_NODES))
        if any([ssh.wait() for ssh in list(map(subprocess.Popen, words))]):  # noqa: C419
            sys.exit("a plain ssh failed")

    ours = command(BENCHTUI, "run", "--nodes", f"node[1-{_NODES}]", cwd=folder)
    return by_turns(ours, plain, rounds=3)


if __name__ == "__main__":
    print(json.dumps(_inside(Path(sys.argv[1]))))
