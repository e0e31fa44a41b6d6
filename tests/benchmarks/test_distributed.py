"""Several ranks: the strategies, agreeing on when to stop, and the launchers."""

import json
import math
import shutil
import subprocess
import sys

import pytest
import torch

from tests.benchmarks import probes
from tests.benchmarks.forked import BENCHMARKS, free_port, rank_env

MNIST = "vision --model mnist"
RECIPE = "--momentum 0.9 --weight-decay 0.01 --warmup-epochs 2 --lr 0.05 --epochs 2 --steps 3"


@pytest.mark.parametrize(
    ("flags", "ranks"),
    [
        ("--strategy ddp --batch-size 16", 2),
        ("--strategy ddp --batch-size 8 --optimizer-batch-size 32", 2),
        ("--strategy fsdp --batch-size 16 --with-test", 2),
        ("--strategy fsdp --batch-size 8 --optimizer-batch-size 32", 2),
        ("--strategy pserver --batch-size 16", 3),
        ("--strategy pserver --servers 2 --batch-size 8 --optimizer-batch-size 32", 4),
    ],
)
def test_a_strategy_reaches_the_weights_of_one_process(workloads, tmp_path, flags, ranks):
    workloads.run(f"{MNIST} {RECIPE} --batch-size 32 --checkpoint {tmp_path}/one")
    workloads.run(f"{MNIST} {RECIPE} --batch-size 16 --checkpoint {tmp_path}/half")
    workloads.run_ranks(f"{MNIST} {RECIPE} {flags} --checkpoint {tmp_path}/many", ranks)

    one, half, many = (
        torch.load(tmp_path / name / "mnist.pt")["model"] for name in ("one", "half", "many")
    )
    torch.testing.assert_close(many, one, atol=2e-5, rtol=0)
    assert not torch.allclose(half["0.weight"], one["0.weight"], atol=1e-3)


def test_ranks_stop_together_and_their_own_compute_names_the_straggler(workloads):
    quick, slow = workloads.run_ranks(
        f"{MNIST} --epochs 3 --seconds 0.5", 2, probes.slow_down_rank_1
    )

    assert quick.values("items") == slow.values("items")
    assert {record["rank"] for record in slow.measurements} == {1}
    steps = sum(record["items"] for record in slow.measurements) / 16
    assert sum(slow.values("compute")) - sum(quick.values("compute")) > 0.025 * steps
    assert "rate of all 2 trainers" in quick.log


def test_servers_report_no_measurement(workloads):
    trainer, *servers = workloads.run_ranks(
        f"{MNIST} --strategy pserver --servers 2 --epochs 2 --seconds 0.2", 3
    )

    assert len(trainer.measurements) == 2
    assert [server.values("items") for server in servers] == [[], []]


@pytest.mark.parametrize("strategy", ["ddp", "fsdp", "pserver"])
def test_a_strategy_survives_fp16_overflows(workloads, strategy):
    ranks = workloads.run_ranks(
        f"{MNIST} --strategy {strategy} --precision fp16 --momentum 0.9 --epochs 2 --steps 10",
        2,
        probes.overflow_at_first,
    )

    assert all(math.isfinite(loss) for loss in ranks[0].values("loss"))


@pytest.mark.parametrize(
    "command",
    [
        "vision --model shufflenet_v2_x0_5 --image-size 32 --strategy fsdp",
        "sequence --model lstm --hidden 16 --strategy fsdp --with-test",
        "sequence --model translation --hidden 16 --strategy fsdp --mode inference",
        "sequence --model translation --hidden 16 --strategy ddp",
        "sequence --model lstm --hidden 16 --strategy pserver",
        "ensemble --models mnist,mnist --strategy ddp --window 1",
        "ensemble --models mnist,mnist --strategy fsdp",
    ],
)
def test_the_other_models_run_under_the_strategies(workloads, command):
    ranks = workloads.run_ranks(f"{command} --batch-size 4 --epochs 2 --steps 2", 2)

    assert ranks[0].measurements[-1]["epoch"] == 2


def test_a_missing_rank_variable_is_named(workloads):
    env = rank_env(0, 2, 1)
    for name in ("WORLD_SIZE", "LOCAL_RANK", "MASTER_ADDR", "MASTER_PORT"):
        assert f"{name} is not set" in workloads.refuse("allreduce", **{**env, name: None})
    assert "leaves no trainer" in workloads.refuse(f"{MNIST} --strategy pserver --servers 2", **env)


@pytest.mark.parametrize(("rank", "message"), [(0, "did not all meet"), (1, "cannot reach rank 0")])
def test_a_rank_on_its_own_gives_up(workloads, rank, message):
    env = rank_env(rank, 2, free_port())

    assert message in workloads.refuse("allreduce --connect-timeout 1", **env)


def launch(launcher, workload, folder):
    """Run a workload under a launcher, and give each rank's result."""
    name, *flags = workload.split()
    command = [*launcher, BENCHMARKS / name / "main.py", *flags]
    command += ["--output", folder, "--scratch", folder]
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stderr
    results = [json.loads(path.read_text()) for path in folder.glob("**/result.json")]
    return sorted(results, key=lambda result: result["rank"])


def test_under_torchrun_the_ranks_train_as_one_job(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    results = launch(torchrun, f"{MNIST} --epochs 1 --steps 2", tmp_path)

    assert [(r["rank"], r["info"]["strategy"]) for r in results] == [(0, "ddp"), (1, "ddp")]


ALLREDUCE = "allreduce --sizes 4KiB --repeat 1 --number 1 --device cpu"


def test_under_srun_the_ranks_find_each_other(cluster, tmp_path):
    results = launch(["srun", "-N2", "-n2", sys.executable], ALLREDUCE, tmp_path)

    assert [(r["rank"], r["status"]) for r in results] == [(0, "done"), (1, "done")]


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_under_mpirun_ranks_dealt_out_by_node_keep_their_local_ranks(cluster, tmp_path):
    mpirun = ["salloc", "-N2", "--ntasks-per-node=2", "mpirun", "--allow-run-as-root", "-n", "3"]
    mpirun += ["--map-by", "node", "--bind-to", "none", "--mca", "oob_tcp_if_include", "lo"]
    results = launch([*mpirun, sys.executable], ALLREDUCE, tmp_path)

    assert [(r["rank"], r["info"]["local_rank"]) for r in results] == [(0, 0), (1, 0), (2, 1)]
    assert {result["status"] for result in results} == {"done"}
