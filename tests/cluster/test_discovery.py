from pathlib import Path

import pytest

from benchtui.cluster import pbs, slurm
from benchtui.cluster.choose import choose, narrow, this_host
from benchtui.cluster.model import Node
from benchtui.errors import InputError


def captured(name):
    text = (Path(__file__).parents[1] / "testbed" / "slurm-env" / f"{name}.env").read_text()
    return slurm.from_environment(dict(line.split("=", 1) for line in text.splitlines()))


@pytest.mark.parametrize(
    ("name", "cores"),
    [
        ("salloc-shell", [1, 1]),
        ("salloc-srun-pty", [1, 1]),
        ("srun-pty", [1, 1]),
        ("sbatch-script", [2, 2]),
        ("srun-gres", [3, 1]),
        ("srun-uneven", [4, 4, 2]),
        ("het-salloc-shell", [1, 1, 1]),
        ("het-srun-task", [1, 1, 1]),
    ],
)
def test_finds_the_whole_job_from_any_of_its_shells(name, cores):
    nodes = [(node.name, node.cores, node.via) for node in captured(name).nodes]
    assert nodes == [(f"node{k}", count, "srun") for k, count in enumerate(cores, 1)]


def test_a_heterogeneous_job_keeps_each_nodes_group():
    assert [node.het_group for node in captured("het-salloc-shell").nodes] == [0, 1, 1]


def test_reads_gpu_indices_and_the_end_from_the_jobs_details():
    details = (
        "JobId=7\n   JobState=RUNNING\n   StartTime=100 EndTime=3700\n"
        "     Nodes=node[1-2] CPU_IDs=0-3 Mem=0 GRES=gpu:a100:3(IDX:0,2-3),nic:1(IDX:1)\n"
        "     Nodes=node3 CPU_IDs=0-1 Mem=0 GRES=\n"
    )
    cluster = slurm.with_job_details(captured("srun-uneven"), details)
    assert [node.job_gpus for node in cluster.nodes] == [(0, 2, 3), (0, 2, 3), ()]
    assert cluster.allocation.ends_at == 3700


def test_a_job_that_has_ended_is_refused():
    with pytest.raises(InputError, match="is cancelled"):
        slurm.with_job_details(captured("salloc-shell"), "JobState=CANCELLED")


def test_pbs_nodes_come_once_each_with_their_slots_and_gpus(tmp_path):
    (tmp_path / "nodes").write_text("b\nb\na\n")
    (tmp_path / "gpus").write_text("b-gpu1\nb-gpu3\n")
    files = {"PBS_NODEFILE": str(tmp_path / "nodes"), "PBS_GPUFILE": str(tmp_path / "gpus")}
    nodes = [(n.name, n.cores, n.job_gpus) for n in pbs.discover(files).nodes]
    assert nodes == [("b", 2, (1, 3)), ("a", None, ())]


def test_with_nothing_given_the_node_is_this_machine():
    assert choose(None, (), None, None).nodes == (Node(this_host(), "local"),)


@pytest.mark.parametrize(("names", "via"), [("login", None), ("node10", "ssh"), (None, "local")])
def test_no_machine_outside_the_job_is_used(names, via):
    with pytest.raises(InputError, match=r"not in job 1, which has node\[1-2\]"):
        choose(captured("salloc-shell"), (), names, via)


def test_another_interface_of_a_jobs_node_is_in_the_job():
    (node,) = choose(captured("salloc-shell"), (), "node2-ib", "ssh").nodes
    assert (node.name, node.slurm_name, node.via, node.cores) == ("node2-ib", "node2", "ssh", 1)


def test_a_system_file_gives_the_jobs_nodes_their_settings():
    listed = [Node("node2", python="/opt/python"), Node("node9")]
    (node,) = choose(captured("salloc-shell"), listed, None, None).nodes
    assert (node.name, node.via, node.python) == ("node2", "srun", "/opt/python")


def test_srun_needs_an_allocation():
    with pytest.raises(InputError, match="salloc"):
        choose(None, (), "node1", "srun")


def test_gpus_are_picked_for_all_nodes_or_one():
    cluster = narrow(choose(None, (), "a,b", None), None, ["0-1", "b:3"])
    assert [node.picked_gpus for node in cluster.nodes] == [(0, 1), (3,)]
