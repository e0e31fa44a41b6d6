"""What the rules make of a GPU's signals, from a run directory to its findings."""

import pytest

from benchtui.telemetry.rules import examine
from benchtui.telemetry.rules.rule import Observed
from tests.results.runs import Recording, bench, findings, node, statuses, with_gpu
from tests.telemetry.batches import batch

SECONDS = 20
LINKS = {"pcie_gen": 5, "nvlinks_up": 18, "nvlink_speed": 26562, "fabric": 0, "recovery": 0}


def watched(path, readings, nodes=None, on="n1/gpu1", seconds=SECONDS):
    """Judge a run in which one GPU has these readings, or all do if `on` is "*".

    A reading that is a function is given the second.
    """

    def at(second):
        odd = {name: r(second) if callable(r) else r for name, r in readings.items()}
        return {"meters": {"*": LINKS, on: LINKS | odd}}

    recording = Recording(path, [bench()], nodes or [node("n1", 4)])
    return recording.watch(map(at, range(seconds))).finish()


def growing(start, each_second):
    return lambda second: start + each_second * second


def once(value, otherwise=None):
    return lambda second: value if second == 5 else otherwise


def from_halfway(value, before):
    return lambda second: value if second >= SECONDS / 2 else before


def xid(number):
    return {"xids": once([[number, 1_700_000_005.0]])}


@pytest.mark.parametrize(
    ("readings", "code"),
    [
        ({"ecc": 1}, "ecc_uncorrected"),
        ({"ecc": None, "ecc_sram": from_halfway(1, 0)}, "ecc_uncorrected"),
        ({"remap_failed": 1}, "remap_failed"),
        ({"recovery": 3}, "recovery_needed"),
        ({"recovery": from_halfway(6, 0)}, "recovery_needed"),
        ({"reasons": 0x80}, "power_brake"),
        ({"time_power_brake": growing(100, 0.5)}, "power_brake"),
        ({"reasons": from_halfway(0x8, 0)}, "hardware_slowdown"),
        ({"time_hw_thermal": growing(0, 0.5)}, "thermal_slowdown"),
        ({"nvlinks_up": 16}, "nvlink_down"),
        ({"nvlinks_up": from_halfway(17, 18)}, "nvlink_down"),
        ({"nvlink_speed": 12500}, "nvlink_slow"),
        ({"fabric": 5}, "fabric"),
        ({"fabric": 3}, "fabric"),
        *[(xid(n), f"xid_{n}") for n in (48, 62, 64, 79, 95, 109, 119, 120, 140, 143)],
        (xid(74) | {"recovery": None}, "xid_74"),
    ],
)
def test_a_fault_fails_a_gpu_that_is_not_slow(tmp_path, readings, code):
    summary = watched(tmp_path, readings)
    assert findings(summary) == {("n1/gpu1", code): "fault"}
    assert statuses(summary) == {"n1": "faulty", "n1/gpu1": "faulty"}
    assert (summary.verdict, summary.benchmarks[0].status) == ("fail", "fail")


@pytest.mark.parametrize(
    ("readings", "code"),
    [
        ({"remap_pending": 1}, "remap_pending"),
        ({"retire_pending": 1}, "retire_pending"),
        ({"repair_pending": 1}, "repair_pending"),
        ({"remaps": 513}, "remapped_rows"),
        ({"retired_pages": 63}, "retired_pages"),
        ({"ecc_sram_corrected": 10_001}, "ecc_corrected"),
        ({"recovery": 2}, "recovery_needed"),
        ({"pcie_gen": 4}, "pcie_slow"),
        ({"pcie_width": 8}, "pcie_narrow"),
        ({"pcie_replays": growing(150, 1)}, "pcie_replays"),
        ({"nvlink_crc": growing(0, 101)}, "nvlink_crc"),
        ({"nvlink_errors": from_halfway(8, 7)}, "nvlink_errors"),
        ({"fabric": 1}, "fabric"),
        ({"power_limit": 500}, "power_limit"),
        (xid(94), "xid_94"),
        (xid(145), "xid_145"),  # the driver recovered: the links are up, and no reset is needed
        (xid(199), "xid_199"),
    ],
)
def test_a_warning_makes_a_gpu_suspect_and_the_run_still_passes(tmp_path, readings, code):
    summary = watched(tmp_path, readings)
    assert findings(summary) == {("n1/gpu1", code): "warning"}
    assert statuses(summary) == {"n1": "suspect", "n1/gpu1": "suspect"}
    assert summary.verdict == "pass"


@pytest.mark.parametrize(
    "readings",
    [
        *[xid(number) for number in (13, 31, 43, 45, 63, 92, 137)],
        {"pcie_replays": 174},
        {"pcie_replays": from_halfway(176, 174)},
        {"nvlink_crc": growing(9000, 50), "nvlink_errors": 65535},
        {"remaps_corrected": 1, "remaps": 1, "retired_pages": 2},
        {"ecc_lifetime": 3, "ecc_dram_corrected": growing(0, 1)},
        {"reasons": once(0x8, 0)},
        {"reasons": once(0xE8, 0)},
        {"time_thermal": 5000, "time_power_brake": 12, "time_power_cap": growing(0, 1)},
        {"power_limit": 697},
        {"pcie_gen": once(1, 5)},
        {"fabric": from_halfway(0, 2)},
        {"load": once(42.9, 0.97), "temp": once(4e9, 60), "ecc": once(2**64 - 1, 0)},
        {"ecc": "many", "xids": [["79"], 79], "recovery": 99, "nvlinks_up": -1},
    ],
)
def test_what_healthy_cards_show_counts_against_none(tmp_path, readings):
    summary = watched(tmp_path, readings)
    assert (statuses(summary), summary.problems) == ({}, ())


@pytest.mark.parametrize(
    "readings",
    [
        {"power_limit": 400},
        {"sm_clock": 1200, "reasons": 0x2},
        {"sm_clock": 1200},
        {"pcie_width": 8},
        {"pcie_gen": 3},
        {"nvlinks_up": 12, "nvlink_speed": 12500},
    ],
)
def test_what_a_site_gave_every_card_counts_against_none(tmp_path, readings):
    summary = watched(tmp_path, readings, on="*")
    assert (statuses(summary), summary.problems) == ({}, ())


@pytest.mark.parametrize(
    ("readings", "code"), [({"pcie_gen": 1}, "pcie_slow"), ({"pcie_width": 4}, "pcie_narrow")]
)
def test_the_poorest_links_need_no_peer_to_be_noticed(tmp_path, readings, code):
    summary = watched(tmp_path, readings, [node("n1", 1)], on="*")
    assert findings(summary) == {("n1/gpu0", code): "warning"}


@pytest.mark.parametrize("card", [{"name": "NVIDIA GH200 480GB"}, {"coherent": True}])
def test_pcie_is_not_judged_where_it_is_not_the_data_path(tmp_path, card):
    nodes = [with_gpu(node("n1", 1), 0, **card)]
    assert findings(watched(tmp_path, {"pcie_gen": 1, "pcie_width": 1}, nodes, on="*")) == {}


def test_an_idle_gpu_may_slow_its_link(tmp_path):
    assert findings(watched(tmp_path, {"pcie_gen": 1, "load": 0})) == {}


def test_a_card_without_the_optional_bridge_has_no_links_down(tmp_path):
    nodes = [node("n1", 4, model="NVIDIA A100 80GB PCIe")]
    assert findings(watched(tmp_path, {"nvlinks_up": 0, "nvlink_speed": None}, nodes)) == {}


def test_a_node_of_another_build_is_no_peer(tmp_path):
    nodes = [node("n1", 1), node("n2", 4)]
    readings = {"nvlinks_up": 0, "nvlink_speed": None, "pcie_width": 8, "power_limit": 500}
    assert "n1/gpu0" not in statuses(watched(tmp_path, readings, nodes, on="n1/gpu0"))


def test_a_finding_says_when_it_first_showed(tmp_path):
    (finding,) = watched(tmp_path, {"ecc": from_halfway(2, 0)}).nodes[0].gpus[1].findings
    assert finding.at == 1_700_000_010.5


def test_a_programs_own_xid_is_noted_beside_it(tmp_path):
    (note,) = watched(tmp_path, xid(13)).benchmarks[0].notes
    assert note.startswith("n1/gpu1 reported Xid 13")


def test_one_sample_with_a_stale_load_and_an_idle_clock_and_link_is_no_finding():
    gpu = node("n1", 1).gpus[0]

    def codes(samples):
        stale = {"load": [0.97], "sm_clock": [345], "pcie_gen": [1]}
        raws = [{"t": second, "gpus": stale} for second in range(samples)]
        (window,) = batch(raws).node().gpus
        return {finding.code for finding in examine(Observed("n1/gpu0", gpu, window))}

    assert codes(samples=1) == set()
    assert codes(samples=5) == {"locked_clocks", "pcie_slow"}
