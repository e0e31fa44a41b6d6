import pytest

from tests.benchmarks.forked import Workloads


@pytest.fixture
def workloads(tmp_path):
    workloads = Workloads(tmp_path, tmp_path / "scratch")
    yield workloads
    for started in workloads.started:
        started.process.kill()
        started.process.join()


@pytest.fixture(scope="session")
def jpegs(tmp_path_factory):
    """48 training images of 3 classes in 3 shards, and 6 held out."""
    folder = tmp_path_factory.mktemp("jpegs")
    command = f"vision/make_data.py {folder}/set --images 48 --classes 3 --per-shard 16"
    Workloads(folder, folder).run(command)
    return folder / "set"
