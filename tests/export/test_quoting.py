import os
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchtui.export.blocks import word
from benchtui.export.quoting import comment, continued, quote
from tests.export.scripts import AWKWARD, shellcheck

SIGNS = st.sampled_from([*"'\"\\$`!~*?[]{},;&|<>()#= \n\t\r\x01\x7f‘”a1-é\u2028", "\udcff"])
WORDS = st.text(SIGNS, max_size=6) | st.text(st.characters(codec="utf-8", min_codepoint=1))


def read_back(command, locale):
    script = os.fsencode(command)
    result = subprocess.run(["bash"], input=script, capture_output=True, env={"LC_ALL": locale})
    assert result.stderr == b""
    return [os.fsdecode(text) for text in result.stdout.split(b"\0")[:-1]]


@settings(max_examples=60)
@given(st.lists(WORDS, min_size=1, max_size=30), st.sampled_from(["C", "C.UTF-8"]))
@example(AWKWARD, "C")
def test_bash_reads_back_every_quoted_word(words, locale):
    assert read_back(continued([["printf", "'%s\\0'"], map(quote, words)]), locale) == words


@settings(max_examples=60)
@given(st.lists(WORDS, min_size=1, max_size=8))
@example(["a,b", "1..3", ""])
def test_a_list_in_braces_repeats_its_key(values):
    command = f"printf '%s\\0' {word(('wrap', tuple(values)))}"
    assert read_back(command, "C") == [f"wrap={value}" for value in values]


def test_shellcheck_accepts_every_pair_of_awkward_signs(tmp_path):
    signs = [*"'\"\\$`!~*[]{},;&#= \n\r‘”a-é", "fi"]
    words = [*AWKWARD, *signs, *(a + b for a in signs for b in signs)]
    calls = [
        f"echo {quote(text)} {word(('key', (text,)))} {word(('key', (text, 'b')))}"
        for text in words
    ]
    script = tmp_path / "words.sh"
    script.write_text(
        "#!/bin/bash\n# shellcheck disable=SC2016,SC2088\n"
        + "\n".join(calls).replace("echo ", "show ")
    )
    shellcheck(script)


@pytest.mark.parametrize("text", ["--batch-size=64", "/a/b.py", "tf32-fp16", "0.5"])
def test_an_ordinary_word_stays_bare(text):
    assert quote(text) == text


def test_text_cannot_leave_a_comment():
    assert comment("a\ntouch x\r\x1b[31mb\u2028c") == "# a touch xb c"
