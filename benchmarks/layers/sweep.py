"""Reading a sweep file into its cases."""

from __future__ import annotations

import difflib
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from torch import nn

from harness.errors import Failure

PASSES = ("forward", "backward")
_MOST_CASES = 100_000
_MOST_LISTED = 10
_NUMBER = re.compile(r"[-+]?[0-9]{1,18}(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_CASE_KEYS = ("layer", "args", "call", "batch_sizes", "input_shapes", "passes")


@dataclass(frozen=True)
class Case:
    name: str
    layer: str
    args: dict[str, Any]
    call: dict[str, Any]
    batch_size: int
    shapes: list[list[int]]  # one for each input, without the batch
    backward: bool


@dataclass(frozen=True)
class Sweep:
    cases: list[Case]
    repeat: int | None
    number: int | None


def read_sweep(path: Path) -> Sweep:
    try:
        root = yaml.SafeLoader(path.read_bytes()).get_single_node()
        if root is None:
            raise Failure(f"{path}: the sweep is empty. It needs a list of `cases`.")
        top = _fields(root, ("cases", "repeat", "number"), required=("cases",))
        cases: dict[str, Case] = {}
        for entry in _items(top["cases"]):
            for case in _expand(entry, room=_MOST_CASES - len(cases)):
                if cases.setdefault(case.name, case) is not case:
                    raise _error(entry, f'the case "{case.name}" comes twice')
        repeat, number = (_count(top[key]) if key in top else None for key in ("repeat", "number"))
        return Sweep(list(cases.values()), repeat, number)
    except OSError as error:
        raise Failure(f"cannot read the sweep {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        tab = ". Indent with spaces." if "character '\\t'" in str(error.problem) else ""
        raise Failure(f"{path}:{line}: {error.problem}{tab}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise Failure(f"{path}: this is not a YAML sweep in UTF-8 or UTF-16") from error


def _expand(entry: yaml.Node, room: int) -> Iterator[Case]:
    fields = _fields(entry, _CASE_KEYS, required=("layer", "batch_sizes", "input_shapes"))
    layers = [n for n, t in vars(nn).items() if isinstance(t, type) and issubclass(t, nn.Module)]
    layer = _choice(fields["layer"], "layer", layers)
    axes = {
        name: [_value(item) for item in _items(node)]
        for name, node in _fields(fields.get("args")).items()
    }
    call = {name: _value(node) for name, node in _fields(fields.get("call")).items()}
    batch_sizes = [_count(item) for item in _items(fields["batch_sizes"])]
    inputs = _input_shapes(fields["input_shapes"])
    passes = list(PASSES)
    if "passes" in fields:
        passes = [_choice(item, "pass", PASSES) for item in _items(fields["passes"])]
    if math.prod(map(len, (*axes.values(), batch_sizes, inputs, passes))) > room:
        raise _error(entry, f"the sweep has over {_MOST_CASES:,} cases. Shorten its lists.")
    for values in itertools.product(*axes.values()):
        args = dict(zip(axes, values))
        shown = ", ".join(f"{name}={value}" for name, value in (*args.items(), *call.items()))
        for size, shapes, direction in itertools.product(batch_sizes, inputs, passes):
            sizes = ",".join("x".join(map(str, (size, *shape))) for shape in shapes)
            backward = direction == "backward"
            name = f"{layer} {sizes} {'fwd+bwd' if backward else 'fwd'} {shown}".rstrip()
            yield Case(name, layer, args, call, size, shapes, backward)


def _input_shapes(node: yaml.Node) -> list[list[list[int]]]:
    """Read alternatives, each of them a shape or a list of shapes for several inputs."""

    def is_shape(item: yaml.Node) -> bool:
        return all(isinstance(part, yaml.ScalarNode) for part in _items(item))

    def listed(item: yaml.Node) -> list[yaml.Node]:
        return [item] if is_shape(item) else _items(item)

    return [
        [[_count(size) for size in _items(shape)] for shape in listed(alternative)]
        for alternative in listed(node)
    ]


def _fields(
    node: yaml.Node | None, known: Iterable[str] = (), required: Iterable[str] = ()
) -> dict[str, yaml.Node]:
    if node is None or (node.tag.endswith(":null") and not required):
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise _error(node, "expected a mapping of `key: value`")
    fields: dict[str, yaml.Node] = {}
    merged: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if key.tag.endswith(":merge"):
            for parent in reversed(_items(value)):
                merged.update(_fields(parent, known))
            continue
        name = _choice(key, "key", known) if known else str(_value(key))
        if fields.setdefault(name, value) is not value:
            raise _error(key, f'the key "{name}" comes twice')
    fields = {**merged, **fields}
    for name in required:
        if name not in fields:
            raise _error(node, f'the key "{name}" is missing')
    return fields


def _items(node: yaml.Node) -> list[yaml.Node]:
    """Give a list's items; a single value counts as a list of one."""
    if node.value == []:
        raise _error(node, "this is empty, so it would leave no case")
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def _value(node: yaml.Node) -> Any:
    return _with_numbers(yaml.SafeLoader("").construct_document(node))


def _with_numbers(value: Any) -> Any:
    """PyYAML leaves 1e-5 and a quoted 512 as text, and no layer takes a number in that form."""
    if isinstance(value, list):
        return [_with_numbers(item) for item in value]
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return int(value) if value.lstrip("+-").isdecimal() else float(value)
    return value


def _count(node: yaml.Node) -> int:
    text = node.value if isinstance(node, yaml.ScalarNode) else "a list or mapping"
    if not text.isdecimal() or int(text) < 1:
        raise _error(node, f"expected a whole number of 1 or more, not {text or 'nothing'}")
    return int(text)


def _choice(node: yaml.Node, what: str, known: Iterable[str]) -> str:
    name = str(_value(node))
    if name in known:
        return name
    lowered = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(name.lower(), lowered, 1):
        hint = f'Did you mean "{lowered[close[0]]}"?'
    elif len(lowered) > _MOST_LISTED:
        hint = "Name a class of torch.nn."
    else:
        hint = f"Choose from {', '.join(known)}."
    raise _error(node, f'unknown {what} "{name}". {hint}')


def _error(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
