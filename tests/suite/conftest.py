import textwrap
from pathlib import Path

import pytest

from benchtui.errors import InputError
from benchtui.suite.load import load_suite


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file into an empty folder, which is also the current one."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )

    return write


@pytest.fixture
def load(write):
    """The entries of a suite, by name."""

    def load(text, *sets, **options):
        write("suite.yaml", text)
        return {e.name: e for e in load_suite("suite.yaml", sets=sets, **options).entries}

    return load


@pytest.fixture
def one(load):
    """The benchmark of an entry `a` that runs `x`, and has these further lines."""
    return lambda *lines: load("\n  ".join(("a:", "command: [x]", *lines)))["a"].benchmark


@pytest.fixture
def refusal():
    """The message with which a call refuses its input."""

    def refusal(call, *arguments, **options):
        with pytest.raises(InputError) as caught:
            call(*arguments, **options)
        return str(caught.value)

    return refusal
