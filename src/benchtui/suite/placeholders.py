"""{name} in a command's words, and the arithmetic that may surround it."""

from __future__ import annotations

import re
from collections.abc import Mapping

# What only a node can tell, so these are filled when a benchmark is placed.
NODE_NAMES = ("gpu_count", "cpu_count", "cpu_per_gpu", "n_worker", "arch", "device_name", "ccl")

# ${name} is the shell's, and stays.
PLACEHOLDER = re.compile(r"(?<!\$)\{([\w.\[\]-]+)\}")
EXPR = re.compile(r"([^=]*=)?expr\((.*)\)")


def substitute(word: str, values: Mapping[str, str]) -> str:
    """Fill the names that `values` has. All other braces stay."""
    if "{" not in word:
        return word
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), word)


def fill(word: str, values: Mapping[str, str]) -> str:
    """Substitute, and work out an expr(...) that waited for these values."""
    filled = substitute(word, values)
    if filled == word or not (call := EXPR.fullmatch(filled)):
        return filled
    from benchtui.suite.expression import BadExpression, evaluate

    try:
        return f"{call[1] or ''}{evaluate(call[2], {})}"
    except BadExpression:
        return filled  # such as a division by no GPUs: the program then names the argument
