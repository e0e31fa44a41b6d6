"""Fixtures for the test cluster and the NVML stand-in, and a clean environment for every test."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.testbed.cluster import Cluster, missing_part
from tests.testbed.nvml import Nvml, build

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # An isolation holds one cluster, so the tests that use it go to one xdist worker.
    for item in items:
        if "running_cluster" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("cluster"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path_factory):
    """Tests never see the user's allocation, GPUs or history."""
    for name in list(os.environ):
        if name.startswith(("SLURM", "PBS_", "BENCHTUI_", "MILABENCH_")) and name != "SLURM_CONF":
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    if Path("/proc/driver/nvidia").exists() or Path("/dev/kfd").exists():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    else:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture(scope="session")
def nvml_library(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("the NVML stand-in needs a C compiler")
    return build(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def nvml(nvml_library, tmp_path_factory, monkeypatch):
    """Simulated GPUs for the processes that a test starts; see `Nvml`."""
    return Nvml(nvml_library, tmp_path_factory.mktemp("gpus"), monkeypatch)


@pytest.fixture(scope="session")
def running_cluster():
    if reason := missing_part():
        pytest.skip(reason)
    with tempfile.TemporaryDirectory(prefix="cluster") as folder:
        cluster = Cluster(Path(folder))
        cluster.call("up", "4")
        yield cluster
        subprocess.run(["scancel", "--user=root"], check=False)
        cluster.call("down")


@pytest.fixture
def cluster(running_cluster):
    """node1 to node4, with real sshd and Slurm; put back in order after each test."""
    yield running_cluster
    running_cluster.reset()
