"""The error that users see as a message, without a traceback."""

from __future__ import annotations

from collections.abc import Iterable


class InputError(Exception):
    """Bad usage or input. Each problem is one line that names the place, cause and fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error, with its leading space; empty if nothing is close."""
    import difflib

    close = difflib.get_close_matches(word, list(choices), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
