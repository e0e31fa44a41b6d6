"""flops and allreduce: their formulas, and their checks of the result."""

import pytest
import torch

from flops.workload import Product
from harness.errors import Failure
from tests.benchmarks import probes


@pytest.mark.parametrize("dtype", ["fp64", "fp32", "auto"])
def test_flops_counts_as_milabench_does(workloads, dtype):
    run = workloads.run(f"flops --number 3 --repeat 4 --m 64 --n 128 --dtype {dtype}")

    assert [r["items"] for r in run.measurements] == pytest.approx([4 * 3 * 64 * 128**2 / 1e12] * 4)
    assert run.result["unit"] == "TFLOP/s"


@pytest.mark.parametrize("name", ["fp16", "bf16", "fp8"])
def test_rounding_alone_passes_the_check_and_an_unwritten_product_does_not(name):
    product = Product(name, 64, 256, torch.device("cpu"))
    product.multiply()
    product.check()
    with pytest.raises(Failure, match="off by nan"):
        product.check()


def test_one_wrong_element_fails_flops(workloads):
    message = workloads.refuse("flops --m 64 --n 64 --number 1", probes.corrupt_one_product_element)

    assert "wrong result: an element of the fp32 product is off by 0.01" in message


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--dtype fp8", "fp8 needs a GPU"),
        ("--dtype fp32 --tf32", "tf32 needs a GPU"),
        ("--m 8192 --n 8192 --number 1000", "one timing would take about"),
    ],
)
def test_flops_skips_what_the_cpu_cannot_do(workloads, flags, reason):
    assert reason in workloads.run(f"flops {flags}").values("skip")[0]


def test_allreduce_reports_bus_bandwidth_for_each_size(workloads):
    ranks = workloads.run_ranks("allreduce --strategy ddp --sizes 8,1M --repeat 2 --number 5", 3)

    assert [(r["series"], r["items"]) for r in ranks[0].measurements] == [
        (name, pytest.approx(5 * size * 4 / 3 / 1e9))
        for name, size in (("8B", 8), ("8B", 8), ("1MiB", 2**20), ("1MiB", 2**20))
    ]
    assert ranks[0].values("seconds") == ranks[2].values("seconds")  # the slowest rank's


def test_ranks_agree_on_the_number_of_calls(workloads):
    first, second = workloads.run_ranks("allreduce --sizes 4KiB --repeat 2 --seconds 0.1", 2)

    assert first.values("items") == second.values("items") != []


def test_one_wrong_sum_fails_allreduce(workloads):
    ranks = workloads.start_ranks("allreduce --sizes 4KiB --number 1", 2, probes.corrupt_one_sum)

    assert "wrong result: 1 of the 1,024 sums" in ranks[1].wait(expect=1).log


def test_allreduce_on_one_rank_is_skipped(workloads):
    assert "two or more ranks" in workloads.run("allreduce").values("skip")[0]
