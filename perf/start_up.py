"""Wall time against ReFrame, on benchmarks that do nothing."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from perf.measuring import BENCHTUI, Row, by_turns, command, ratio

_REFRAME = Path(sys.prefix) / "reframe/bin/reframe"
_CHECKS = r"""
import reframe as rfm
import reframe.utility.sanity as sn

@rfm.simple_test
class Trivial(rfm.RunOnlyRegressionTest):
    number = parameter(range({count}))
    valid_systems = valid_prog_environs = ["*"]
    executable = "echo"
    executable_opts = ["rate 5"]

    @sanity_function
    def printed(self):
        return sn.assert_found("rate", self.stdout)

    @performance_function("items/s")
    def rate(self):
        return sn.extractsingle(r"rate (\d+)", self.stdout, 1, float)
"""
_ENTRY = {
    "command": ["echo", "rate 5"],
    "metrics": {"pattern": r"rate (?P<rate>\d+)"},
    "validation": {"sanity": ["rate"]},
}


def rows(folder: Path) -> Iterator[Row]:
    helps = (command(program, "--help", cwd=folder) for program in (BENCHTUI, _REFRAME))
    yield ratio("`--help`, of ReFrame's", *by_turns(*helps, rounds=11), limit=0.25)
    for count, name, limit in ((1, "One trivial benchmark", 0.6), (20, "20 of them in turn", 0.2)):
        (folder / "checks.py").write_text(_CHECKS.format(count=count))
        (folder / "benchtui.yaml").write_text(json.dumps({f"b{n}": _ENTRY for n in range(count)}))
        ours = command(BENCHTUI, "run", cwd=folder)
        words = ("-c", "checks.py", "--run", "--exec-policy=serial", "--report-file=report.json")
        theirs = command(_REFRAME, *words, cwd=folder)
        yield ratio(f"{name}, of ReFrame's", *by_turns(ours, theirs, rounds=7), limit=limit)
