"""A dataclass as the `key=value` words of a script, and back.

A nested field is `plan.method=…` and a mapping's item `env.NAME=…`. A list repeats its key, which
the script abbreviates with braces: `tags={vision,quick}`. Defaults are left out.
"""

from __future__ import annotations

import dataclasses
import json
import math
import types
import typing
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar, cast

from benchtui.errors import did_you_mean
from benchtui.rundir.codec import decode, encode

T = TypeVar("T")
Field = tuple[str, tuple[str, ...]]  # a key and its values

# The suite's word, where the model has another.
_KEYS = {"spread": "plan"}


def to_fields(value: Any, always: Collection[str] = (), prefix: str = "") -> Iterator[Field]:
    """Those that differ from their default, and those that `always` names."""
    for field in dataclasses.fields(value):
        key, item = prefix + _KEYS.get(field.name, field.name), getattr(value, field.name)
        if dataclasses.is_dataclass(item):
            yield from to_fields(item, always, f"{key}.")
        elif isinstance(item, Mapping):
            yield from ((f"{key}.{name}", (text,)) for name, text in item.items())
        elif item != field.default or key in always:
            items = item if isinstance(item, tuple) else (item,)
            yield key, tuple(map(_text, items)) or ("",)


def from_words(kind: type[T], words: Sequence[str], prefix: str = "", **given: Any) -> T:
    """Raises ValueError with the cause. `given` are the fields that have no key."""
    hints = typing.get_type_hints(kind)
    names = {_KEYS.get(name, name): name for name in hints if name not in given}
    found: dict[str, list[str]] = {}
    for word in words:
        key, equals, _ = word.partition("=")
        if not equals:
            raise ValueError(f'"{prefix}{word}" is not key=value. Is a `--` missing before it?')
        head = key.partition(".")[0]
        if head not in names:
            raise ValueError(f'unknown key "{prefix}{head}".{did_you_mean(head, names)}')
        found.setdefault(head, []).append(word[len(head) :])
    for head, rests in found.items():
        given[names[head]] = _field(hints[names[head]], prefix + head, rests)
    return kind(**given)


def _text(value: object) -> str:
    if dataclasses.is_dataclass(value):
        return json.dumps({k: v for k, v in encode(value).items() if v is not None})
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _field(kind: Any, key: str, rests: Sequence[str]) -> Any:
    """`rests` is what followed the key in each word: "=value" or ".name=value"."""
    nested = dataclasses.is_dataclass(kind) or typing.get_origin(kind) is Mapping
    if any(rest.startswith(".") != nested for rest in rests):
        raise ValueError(f"{key}: write it as {key}{'.NAME' if nested else ''}=VALUE.")
    texts = [rest[1:] for rest in rests]
    if dataclasses.is_dataclass(kind):
        return from_words(cast(type, kind), texts, f"{key}.")
    if nested:
        return dict(text.split("=", 1) for text in texts)
    optional = typing.get_origin(kind) in (types.UnionType, typing.Union)
    if optional:
        kind = typing.get_args(kind)[0]
    if typing.get_origin(kind) is tuple:
        texts = [] if optional and texts == [""] else texts
        return tuple(_value(typing.get_args(kind)[0], key, text) for text in texts)
    if optional and kind is not str and texts[-1] in ("none", ""):
        return None
    return _value(kind, key, texts[-1])


def _value(kind: Any, key: str, text: str) -> Any:
    if kind is bool or typing.get_origin(kind) is Literal:
        choices = typing.get_args(kind) or ("true", "false")
        if text not in choices:
            raise ValueError(f'{key}: "{text}" is not one of {", ".join(choices)}.')
        return text == "true" if kind is bool else text
    if kind is str:
        return text
    try:
        if dataclasses.is_dataclass(kind):
            return decode(cast(type, kind), json.loads(text))
        if math.isfinite(number := kind(text)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    wanted = {int: "a whole number", float: "a number"}.get(kind, "a JSON object of the right form")
    raise ValueError(f'{key}: "{text}" is not {wanted}.')
