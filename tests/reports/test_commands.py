import json

import pytest

from tests.driving import benchtui
from tests.results.runs import bench, judged, steady


@pytest.fixture
def runs(tmp_path):
    judged(tmp_path / "runs/old")
    judged(tmp_path / "runs/slow", records=steady(80))
    judged(tmp_path / "runs/broken", ends={"*": {"exit": 1}})
    return tmp_path


def test_report_exits_with_the_verdict_and_takes_its_format_from_the_file_name(runs):
    assert benchtui("report", "old", "-o", "old.html", cwd=runs).returncode == 0
    assert (runs / "old.html").read_text().startswith("<!DOCTYPE html>")
    result = benchtui("report", "runs/broken", "--format", "json", cwd=runs)
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (1, "fail")


def test_report_prints_on_a_terminal_that_knows_only_ascii(runs, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert benchtui("report", "old", cwd=runs).stdout.endswith("PASS: 1 passed\n")


def test_compare_exits_1_on_a_regression_and_reads_saved_reports(runs):
    benchtui("report", "old", "-o", "old.json", cwd=runs)
    result = benchtui("compare", "old.json", "old", "slow", cwd=runs)
    assert result.returncode == 1
    assert "No regression" in result.stdout
    assert "-20.0%" in result.stdout
    result = benchtui("compare", "slow", "old", "--format", "json", cwd=runs)
    assert result.returncode == 0
    assert json.loads(result.stdout)["comparisons"][0]["changes"][0]["outcome"] == "faster"


def test_compare_does_not_pass_runs_with_nothing_in_common(runs):
    judged(runs / "runs/other", bench("other"))
    result = benchtui("compare", "old", "other", cwd=runs)
    assert result.returncode == 1
    assert "Nothing to compare" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "runs"], "not a run directory"),
        (["report", "old", "-o", "no/such.md"], "no/such.md: cannot write"),
        (["compare", "old"], "two runs"),
        (["compare", "old", "runs/old/plan.json"], "not a whole JSON report"),
    ],
)
def test_bad_input_gets_one_clear_message(runs, arguments, message):
    result = benchtui(*arguments, cwd=runs)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
