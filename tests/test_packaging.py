import json
import re
import subprocess
import sys
import sysconfig
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def test_a_wheel_works_outside_the_checkout_with_its_suites_and_workloads(tmp_path):
    def call(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout

    call(sys.executable, "-m", "build", "--no-isolation", "-o", "dist", ROOT)  # by way of the sdist
    call(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = (sys.executable, "-m", "pip", "--python", "venv/bin/python")
    call(*pip, "install", "--no-deps", "--no-index", *tmp_path.glob("dist/*.whl"))
    # The dependencies are borrowed, since tests have no network.
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    assert json.loads(call("venv/bin/benchtui", "list", "--json"))
    script = call("venv/bin/benchtui", "export", "--select", "quick").decode()
    assert str(site / "benchtui/benchmarks") in script
    for name in ("benchmarks/vision/main.py", "tui/app.tcss", "agent/standalone/probe.py"):
        assert (site / "benchtui" / name).is_file()
    assert b"PASS" in call("venv/bin/benchtui", "run", "--", "true")


def test_the_small_installation_has_every_dependency_but_torch():
    lines = (ROOT / "requirements-launcher.txt").read_text().splitlines()
    small = {Requirement(line) for line in lines if not line.startswith("#")}
    full = {Requirement(line) for line in requires("benchtui") if "extra ==" not in line}
    assert {requirement.name for requirement in full ^ small} == {"torch", "torchvision"}


def test_workloads_import_nothing_of_benchtui():
    sources = list((ROOT / "benchmarks").rglob("*.py"))
    importing = re.compile(r"^\s*(from|import) benchtui", re.MULTILINE)
    assert len(sources) > 6
    assert [path for path in sources if importing.search(path.read_text())] == []
