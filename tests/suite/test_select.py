import pytest

from benchtui.suite.model import Suite
from benchtui.suite.select import exact_terms, select


@pytest.fixture
def suite(load):
    entries = load("""
        net: {command: x, tags: [quick], group: nets, install_group: torch}
        net-big: {command: x, tags: [net], group: nets}
        off: {command: x, tags: [quick], enabled: false}
        "a[1]": {definition: ../gone/llama}
        sweep: {command: x, matrix: {n: [1, 2]}}
    """)
    return Suite("s", None, tuple(entries.values()))


@pytest.mark.parametrize(
    ("terms", "exclude", "names"),
    [
        ([], [], ["net", "net-big", "a[1]", "sweep-1", "sweep-2"]),
        (["quick"], [], ["net"]),
        (["net"], [], ["net", "net-big"]),
        (["name:net"], [], ["net"]),
        (["sweep", "torch"], [], ["net", "sweep-1", "sweep-2"]),
        (["*-?"], ["sweep-1"], ["sweep-2"]),
        (["*"], ["nets", "sweep"], ["a[1]"]),
        (["a[1]"], [], ["a[1]"]),
        (["llama", "off"], [], ["a[1]"]),
    ],
)
def test_terms_are_names_globs_tags_and_groups(suite, terms, exclude, names):
    assert [entry.name for entry in select(suite, terms, exclude)] == names


def test_every_term_that_matches_nothing_is_an_error(suite, refusal):
    first, second = refusal(select, suite, ["quik"], ["swep"]).splitlines()
    assert first == '--select: no name, tag or group in s matches "quik". Did you mean "quick"?'
    assert second.startswith("--exclude: ")


def test_selecting_never_revives_a_disabled_entry(suite, refusal):
    assert "--set off.enabled=true" in refusal(select, suite, ["off"], [])


def test_exact_terms_bring_no_other_entry(suite):
    assert exact_terms(suite, ["net", "net-big"]) == ("name:net", "net-big")
