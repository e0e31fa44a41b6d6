from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtui.cluster.hostlist import compress, expand
from benchtui.errors import InputError

TABLE = Path(__file__).parents[1] / "testbed" / "hostlists.tsv"
SLURM = dict(line.split("\t") for line in TABLE.read_text().splitlines())
# Where we differ from Slurm 22.05 on purpose.
OURS = {
    "node[1-2]-ib": "node1-ib,node2-ib",
    "node[1-2].example.org": "node1.example.org,node2.example.org",
    "r[1-2]n[1-2]x": "r1n1x,r1n2x,r2n1x,r2n2x",
    "a[1-2]b[1-2]c[1-2]": "a1b1c1,a1b1c2,a1b2c1,a1b2c2,a2b1c1,a2b1c2,a2b2c1,a2b2c2",
    "node[1-3": "ERROR",
    "node1-3]": "ERROR",
    "node[1-]": "ERROR",
    "node[1-100000]": ",".join(f"node{n}" for n in range(1, 100_001)),
}


@pytest.mark.parametrize("text", SLURM)
def test_expands_as_slurm_does(text):
    expected = OURS.get(text, SLURM[text])
    if expected == "ERROR":
        with pytest.raises(InputError, match="bad host list"):
            expand(text)
    else:
        assert ",".join(expand(text)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n[1-100001]", "more than 100,000"),
        ("a[1-99999]b[1-99999]c[1-99999]", "more than 100,000"),
        ("n[1-999999999999999999]", "more than 100,000"),
        ("-oProxyCommand=x", "not a host name"),
        ("a;b", "not a host name"),
        ("n[١-٣]", "not a number"),
        (" , ", "names no host"),
    ],
)
def test_refuses_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        expand(text)


def test_compresses_runs_and_keeps_padding():
    assert compress(["n08", "n09", "n10", "n12", "login", "g1"]) == "n[08-10,12],login,g1"


@given(st.lists(st.from_regex(r"[ab]{0,2}[0-9]{1,3}(-ib)?", fullmatch=True), min_size=1))
def test_a_compressed_list_expands_to_the_same_names(names):
    assert expand(compress(names)) == names


@given(st.text("n01[]-, ", max_size=12))
def test_any_text_gives_names_or_a_message(text):
    try:
        names = expand(text)
    except InputError as error:
        assert "bad host list" in str(error)
    else:
        assert names
        assert not any(set(name) & set("[], ") for name in names)
