import gc
import json
import os
import random
import shutil
import tracemalloc
import weakref
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchtui.errors import InputError
from benchtui.reports.formats import FORMATS, render
from benchtui.results.follow import Follower, judge
from benchtui.results.judge.benchmark import BenchmarkJudge
from benchtui.results.read.lines import parse
from benchtui.rundir.control import claim
from benchtui.rundir.layout import RunDir
from perf.synthetic_run import Shape, feed_run
from tests.results.runs import Recording, bench, document, judged, node, steady

NEVER_EMPTY = [name for name in FORMATS if name not in ("reference", "bad-nodes", "good-nodes")]


@pytest.fixture
def live(tmp_path):
    """A run whose supervisor is alive, with its one process and a follower."""
    recording = Recording(tmp_path, [bench(), bench("later")], [node("n1", 1)])
    lock = claim(recording.run)
    (process,) = recording.start()
    yield recording, process, Follower(recording.run)
    os.close(lock)


def look(follower):
    follower.poll(60)
    return follower.summary()


def test_rates_progress_and_checks_turn_while_the_run_goes_on(live):
    recording, process, follower = live
    recording.second()
    recording.record(process, {"items": 5, "seconds": 1, "epoch": 1, "epochs": 10})
    summary = look(follower)
    assert (summary.verdict, summary.exit_code) == ("running", 0)
    assert [result.status for result in summary.benchmarks] == ["running", "pending"]
    assert (summary.current.rate, summary.current.last_rate) == (None, 5)
    for epoch in (2, 3):
        recording.second({"*": {"load": 0.1}})
        recording.record(process, {"items": 9, "seconds": 1, "epoch": epoch})
    summary = look(follower)
    result = summary.current
    assert (result.rate, result.epoch, result.epochs, result.history) == (9, 3, 10, (5, 9, 9))
    assert result.processes[0].expected_end == pytest.approx(recording.now + 7)
    assert summary.headline.startswith("b: gpu_load: n1/gpu0")
    assert summary.nodes[0].gpus[0].now["load"] == 0.1
    assert summary.nodes[0].history.gpu(0, "load") == [0.97, 0.1, 0.1]


def test_an_idle_poll_changes_nothing_and_a_torn_line_waits_for_its_end(live):
    recording, process, follower = live
    recording.record(process, *steady(5))
    before = look(follower)
    with recording.run.metrics(process.id).open("a", buffering=1) as file:
        print('{"loss": ', end="", file=file, flush=True)
        assert not follower.poll()
        assert follower.summary().current.processes is before.current.processes
        assert follower.summary().nodes[0] is before.nodes[0]
        print('"nan"}', file=file)
    assert look(follower).current.failing


def test_samples_wait_on_disk_for_a_record_that_comes_much_later(live):
    recording, process, follower = live
    recording.record(process, {"rate": 1})
    for second in range(100):
        recording.second({"*": {"load": second % 2}})
        follower.poll()
    recording.record(process, {"rate": 1})
    assert only_load(look(follower)) == 0.5


def only_load(summary):
    return next(check.value for check in summary.current.checks if check.name == "gpu_load")


def test_a_poll_is_bounded_and_shows_no_verdict_before_all_is_read(tmp_path):
    recording = Recording(tmp_path, [bench()], [node("n1")])
    (process,) = recording.start()
    recording.record(process, *steady(5, 20_000), {"loss": "nan"})
    recording.end(process)
    recording.event("benchmark_end", benchmark="b")
    recording.finish()
    follower, seen = Follower(recording.run), []
    while follower.poll(0):
        summary = follower.summary()
        seen.append((summary.verdict, summary.benchmarks[0].status))
    assert len(seen) > 8
    assert set(seen) == {("running", "running"), ("fail", "fail")}
    assert summary.benchmarks[0].processes[0].measurements == 19_999


@pytest.mark.parametrize("nodes", [2, 13])
def test_following_live_ends_in_the_same_report_as_judging_afterwards(tmp_path, nodes):
    followers = []

    def each_second():
        followers[:] = followers or [Follower(RunDir(tmp_path))]
        followers[0].poll(0.001)
        followers[0].summary()

    run = feed_run(tmp_path, Shape(nodes, 8, seconds=24, benchmarks=2, epoch=2), each_second)
    while followers[0].poll():
        pass
    assert document(followers[0].summary()) == document(judge(run))
    assert judge(run).verdict == "fail"


def test_memory_stays_flat_as_records_and_samples_keep_coming(live):
    recording, process, follower = live

    def feed(seconds):
        times = [recording.now + second for second in range(1, seconds + 1)]
        recording.now = times[-1]
        samples = ({"t": t, "gpus": {"load": [0.9]}} for t in times)
        recording.append(recording.run.telemetry("n1"), *samples)
        recording.record(process, *({"t": t, "items": 5, "seconds": 1} for t in times))
        summary = look(follower)
        del times
        gc.collect()  # which also empties the interpreter's free lists
        return tracemalloc.get_traced_memory()[0], summary

    tracemalloc.start()
    try:
        early, _ = feed(1000)
        late, summary = feed(8000)
    finally:
        tracemalloc.stop()
    assert late - early < 100_000
    assert summary.current.processes[0].measurements == 8999
    assert 60 < len(summary.current.processes[0].history) <= 130
    assert 120 <= len(summary.nodes[0].history.times()) <= 240


def test_a_finished_benchmark_keeps_only_its_result(live):
    recording, process, follower = live
    recording.record(process, {"info": {"torch": "2.9"}}, *steady(5))
    recording.end(process)
    recording.event("benchmark_end", benchmark="b")
    result = look(follower).benchmarks[0]
    sums = weakref.ref(follower._reader.run.processes[process.id].measurements)
    recording.second()
    look(follower)
    assert sums() is None
    recording.finish()
    assert look(follower).benchmarks[0] is result
    assert look(follower).provenance["torch"] == "2.9"


@pytest.mark.parametrize(
    "name", ["plan.json", "events.jsonl", "baseline.json", "nodes/*", "telemetry/*", "procs/*/m*"]
)
def test_a_file_cut_off_at_any_byte_never_passes(tmp_path, name):
    summary = judged(tmp_path, nodes=[node("n1", 1)], records=steady(5, 3))
    run = RunDir(tmp_path)
    run.baseline.write_text(json.dumps(document(summary)))
    assert judge(run).verdict == "pass"
    (file,) = tmp_path.glob(name)
    whole = file.read_bytes()
    lines = file.suffix == ".jsonl"
    # A document that is torn anywhere is unreadable, so some of its bytes stand for all.
    for size in range(len(whole) - 1, -1, -1) if lines else range(len(whole) - 2, -1, -37):
        os.truncate(file, size)
        try:
            cut = judge(run)
        except InputError as error:
            assert "plan.json" in str(error)
            continue
        assert cut.exit_code == 1, size
        if not size or whole[size - 1] == ord("\n"):
            assert all(render(cut, format) for format in NEVER_EMPTY)


@pytest.mark.parametrize("name", ["plan.json", "events.jsonl", "nodes/n1.json", "baseline.json"])
def test_a_newer_format_is_refused_by_name(tmp_path, name):
    (tmp_path / "baseline.json").write_text(json.dumps(document(judged(tmp_path))))
    file = tmp_path / name
    file.write_text(file.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match=f"{name}: this is format 2.*Upgrade"):
        judge(RunDir(tmp_path))


def test_unknown_events_fields_and_broken_metrics_lines_are_passed_over(tmp_path):
    recording = Recording(tmp_path, [bench()], [node("n1")])
    recording.event("from_the_future", what=1)
    recording.play(records=steady(5, colour="red"))
    with recording.run.metrics("b.n1").open("ab") as file:
        file.write(b'\xff\n[1]\n{"a": 1}, {"rate": 9}\n' + b"[" * 100_000 + b'\n{"rate": -')
    summary = recording.finish()
    assert (summary.verdict, summary.benchmarks[0].rate) == ("pass", 5)


def test_clocks_that_differ_by_minutes_change_nothing(tmp_path):
    def report(name, clocks):
        recording = Recording(tmp_path / name, [bench()], [node("n1", 2), node("n2", 2)], clocks)
        return document(recording.play(meters={"n2/gpu0": {"load": 0.2}}).finish())

    assert report("skewed", {"n1": -600, "n2": 240}) == report("true", {})


ODD = [None, True, -1, 0, 1e308, 10**400, 1e-320, "nan", "x", float("nan"), [], [[]], [1, 2], {}]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 10**9))
def test_no_value_in_any_field_makes_a_traceback(tmp_path, seed):
    good, draw = tmp_path / "good", random.Random(seed)
    if not good.exists():
        record = {"loss": 1, "wait": 0.1, "compute": 0.5, "epoch": 1, "epochs": 2, "rank": 0}
        record |= {"progress": [1, 2], "info": {"notes": ["n"], "torch": "2"}, "series": "s"}
        meters = {"*": {"foreign": [[1, 2, "x"]], "error": None, "load": 0.2}}
        play = {"records": steady(5, 3, **record), "meters": meters, "usage": {"cpu": 1, "read": 1}}
        judged(good, nodes=[node("n1", 2)], **play)
    copy = tmp_path / "copy"
    shutil.copytree(good, copy, dirs_exist_ok=True)
    file = draw.choice(sorted(copy.rglob("*.jsonl")))
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    for _ in range(draw.randint(1, 6)):
        holder = draw.choice(lines)
        key = draw.choice(list(holder))
        while holder[key] and isinstance(holder[key], (dict, list)) and draw.random() < 0.9:
            holder = holder[key]
            key = draw.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = json.loads(json.dumps(draw.choice(ODD))) if key != "format" else 1
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    summary = judge(RunDir(copy))
    assert summary.verdict != "running"
    assert all(render(summary, format) for format in NEVER_EMPTY)


def test_a_run_directory_of_format_1_is_still_judged_as_it_was():
    """A real run on three simulated GPUs, with its paths made neutral and without its script."""
    run = RunDir(Path(__file__).parent / "format-1")

    def essence(report):
        return report["verdict"], [
            (
                *(result[key] for key in ("name", "status", "rate", "rate_per_device", "unit")),
                {(check["name"], check["where"], check["status"]) for check in result["checks"]},
            )
            for result in report["benchmarks"]
        ]

    stored = json.loads(run.summary.read_text())
    for check in stored["benchmarks"][0]["checks"]:
        if (check["name"], check["where"]) == ("health", "vm/gpu1"):
            # Its hardware slowdown was a warning then, which was a wrong result.
            assert check["status"] == "warn"
            check["status"] = "fail"
    assert essence(document(judge(run))) == essence(stored)
    assert judge(run).headline.startswith("train: peers: vm/gpu1: 30% slower")


def test_judging_holds_the_sums_of_few_benchmarks_at_once_and_each_gets_its_samples(tmp_path):
    names = [f"b{number}" for number in range(1, 9)]
    recording = Recording(tmp_path, list(map(bench, names)), [node("n1", 1)], {"n1": -300})
    for number, name in enumerate(names, 1):
        recording.play(name, steady(5), meters={"*": {"load": number / 10}})
    recording.finish()
    follower, held = Follower(recording.run), []
    while follower.poll(0):
        held.append(len(follower._reader.run.processes))
    assert max(held) <= 3
    loads = [
        c.value for r in follower.summary().benchmarks for c in r.checks if c.name == "gpu_load"
    ]
    assert loads == [number / 10 for number in range(1, 9)]


@pytest.mark.parametrize(
    "odd", [b'{"loss": NaN}', b'{"a": "\\udc80"}', b'{"a": "\xff"}', b"[1]", b"{", b"1,2", b""]
)
def test_an_odd_line_does_not_cost_its_neighbours(odd):
    first, _, last = parse([b'{"items": 0.1, "rank": 3}', odd, b'{"rate": 2}'])
    assert (first, last) == ({"items": 0.1, "rank": 3}, {"rate": 2})


def test_between_benchmarks_only_the_one_that_has_ended_is_judged(tmp_path, monkeypatch):
    specs = [bench(f"b{number}") for number in range(40)]
    recording = Recording(tmp_path, specs, [node("n1")])
    for spec in specs:
        recording.play(spec.name)
    asked = []
    result = BenchmarkJudge.result
    monkeypatch.setattr(BenchmarkJudge, "result", lambda *given: asked.append(1) or result(*given))
    assert recording.finish().headline == "40 passed"
    assert len(asked) <= 3 * len(specs)


def test_delayed_samples_wait_but_records_and_endings_do_not(live):
    recording, process, _ = live
    follower = Follower(recording.run, sample_delay=3600)
    recording.second({"*": {"load": 0.5}})
    assert look(follower).nodes[0].gpus[0].now["load"] == 0.5
    recording.second({"*": {"load": 0.1}})
    assert not follower.poll()
    recording.record(process, {"items": 5, "seconds": 1})
    assert look(follower).current.last_rate == 5
    recording.end(process)
    assert look(follower).nodes[0].gpus[0].now["load"] == 0.1


@pytest.fixture
def large_live(tmp_path):
    """A live run of 104 GPUs, whose nodes are summed up only at every fifth sample."""
    recording = Recording(tmp_path, [bench()], [node(f"n{at}", 8) for at in range(13)])
    lock = claim(recording.run)
    recording.start()
    yield recording, Follower(recording.run)
    os.close(lock)


def test_a_large_run_shows_each_new_reading_at_once_and_sums_it_up_later(large_live):
    recording, follower = large_live
    seen = []
    for temperature in (61, 99, 63, 64, 65):
        recording.second({"n0/gpu0": {"temp": temperature}})
        gpu = look(follower).nodes[0].gpus[0]
        seen.append((gpu.now["temp"], gpu.whole_run.extreme("temp")))
    assert seen == [(61, None), (99, None), (63, None), (64, None), (65, 99)]


@pytest.mark.parametrize("news", [{"error": "lost"}, {"xids": [[79, 1_700_000_001.2]]}])
def test_a_lost_gpu_or_an_xid_does_not_wait_for_its_turn_in_a_large_run(large_live, news):
    recording, follower = large_live
    recording.second()
    assert look(follower).nodes[0].health != "faulty"
    recording.second({"n0/gpu0": news})
    assert look(follower).nodes[0].health == "faulty"


def test_a_large_run_that_ends_between_turns_loses_no_sample(large_live):
    recording, follower = large_live
    for temperature in (99, 60):
        recording.second({"n0/gpu0": {"temp": temperature}})
        look(follower)
    recording.finish("user")
    whole_run = look(follower).nodes[0].gpus[0].whole_run
    assert (whole_run.samples, whole_run.extreme("temp")) == (2, 99)
