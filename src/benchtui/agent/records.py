"""The three ways of reporting, turned into one form of record."""

from __future__ import annotations

import json
import math
import re
from typing import Any

Record = dict[str, Any]

_NUMBERS = ("items", "rate", "seconds", "loss", "wait", "compute", "epoch", "epochs", "rank")
_WORDS = ("unit", "series", "error")
_KNOWN = frozenset((*_NUMBERS, *_WORDS, "skip", "warmup", "progress", "info"))
_ONLY_SHOWN = ("epoch", "epochs", "progress")
_OF_THE_RATE = ("items", "rate", "seconds", "rank", "warmup")
UNREAD = "$unread"  # why a field that counts was left out of its record
_GROUPED = re.compile(r"[+-]?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]*)?")
_PRINTED = re.compile(
    r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
)
_DEEPEST = 16


def _finite_or_text(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else str(number)


_decode = json.JSONDecoder(parse_constant=_finite_or_text, parse_float=_finite_or_text).decode


def is_measurement(record: Record) -> bool:
    return "items" in record or "rate" in record


def from_line(line: bytes, *, milabench: bool = False) -> Record:
    """A JSON line, ours or milabench's. Empty if it tells nothing; ValueError if it is bad.

    `milabench` says that it came by one of milabench's ways, and not by our file.
    """
    try:
        record = _decode(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object")
    if line.count(b"[") + line.count(b"{") > _DEEPEST and _too_deep(record, _DEEPEST):
        raise ValueError("it is nested too deeply")
    if "$event" in record:
        return _from_event(record)
    if "task" in record or "gpudata" in record:
        record = _from_milabench(record, milabench or "units" in record)
    return _typed(record)


def from_match(match: re.Match[str]) -> Record:
    fields: Record = {name: text for name, text in match.groupdict().items() if text is not None}
    for name in fields.keys() & _NUMBERS:
        fields[name] = _whole_number(match, name)
    if "warmup" in fields:
        fields["warmup"] = fields["warmup"].lower() not in ("", "0", "false", "no")
    return _typed(fields)


def _whole_number(match: re.Match[str], name: str) -> str:
    """A group at a pattern's edge, such as [0-9.]+, may hold only a part of 1,234.5 or 1e+03."""
    start, end = match.span(name)
    near = max(0, start - 40)
    for number in _PRINTED.finditer(match.string, near, end + 40):
        first, last = number.span()
        grows_left = first < start == match.start() and last == end
        grows_right = last > end == match.end() and first == start
        if grows_left or grows_right:
            return number[0]
    return match[name].rstrip(".")  # the full stop of a sentence


def _too_deep(value: object, levels: int) -> bool:
    if not isinstance(value, (dict, list)):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_too_deep(item, levels - 1) for item in items)


def _from_event(record: Record) -> Record:
    if record["$event"] == "stop":
        return {"$stop": True}
    data = record.get("$data")
    if record["$event"] == "error" and isinstance(data, dict):
        return {"error": f"{data.get('type')}: {data.get('message')}"}
    return {}


def _from_milabench(record: Record, surely: bool) -> Record:
    task = record.get("task")
    if "units" in record:
        record.setdefault("unit", record.pop("units"))
    if surely and task != "train":  # milabench scores no other task's rate
        record.pop("rate", None)
        if "items" not in record:
            record.pop("unit", None)
    if task != "early_stop":  # other tasks count their own loops, not the benchmark
        record.pop("progress", None)
    return {} if _KNOWN.isdisjoint(record) else record


def _typed(record: Record) -> Record:
    """A bad field costs only itself, or the measurement that depends on it."""
    bad = {}
    for name in _KNOWN.intersection(record):
        value = record[name]
        try:
            value = None if value is None else _field(name, value)
        except ValueError as error:
            if name not in _ONLY_SHOWN:
                bad[name] = f"{error}: {str(value)[:40]!r}"
            value = None
        if value is None:
            del record[name]
        else:
            record[name] = value
    if bad:
        record[UNREAD] = bad[min(bad)]
    if not bad.keys().isdisjoint(_OF_THE_RATE):
        return {name: value for name, value in record.items() if name not in ("items", "rate")}
    return record


def _field(name: str, value: Any) -> object:
    """None for a value that tells nothing."""
    if name in _NUMBERS:
        return _number(name, value)
    if name in _WORDS:
        return str(value)
    if name == "skip":
        return value if isinstance(value, str) else "" if value is True else None
    if name == "warmup":
        if value not in (True, False):
            raise ValueError("warmup is not true or false")
        return bool(value)
    if name == "progress":
        is_pair = isinstance(value, list) and len(value) == 2
        return [_number(name, part) for part in value] if is_pair else None
    return value if isinstance(value, dict) else None


def _number(name: str, value: object) -> float | str:
    if type(value) is float or (type(value) is int and abs(value) < 2**63):
        return value
    text = str(value).strip()
    try:
        number = _finite_or_text(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    except ValueError:
        raise ValueError(f"{name} is not a number") from None
    return int(number) if isinstance(number, float) and text.isdecimal() else number
