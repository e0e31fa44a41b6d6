"""Arithmetic and comparisons in Python's syntax, which are parsed and never run."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

_MAX_LENGTH = 500
_MAX_NUMBER = 2**128

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base**power if abs(power) <= 128 else float("inf"),
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"len": len, "min": min, "max": max, "int": int}

UNKNOWN: Any = object()  # a value that only a node can tell; it spreads to what depends on it


class BadExpression(ValueError):
    pass


def parse(text: str) -> ast.expr:
    if len(text) > _MAX_LENGTH:
        raise BadExpression(f"it is longer than {_MAX_LENGTH} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise BadExpression("it is not an expression") from None


def evaluate(text: str, names: Mapping[str, Any]) -> Any:
    try:
        return _value(parse(text), names)
    except LookupError as error:
        raise BadExpression(f"there is no {error}") from None
    except BadExpression:
        raise
    except (ArithmeticError, TypeError, ValueError, RecursionError) as error:
        raise BadExpression(str(error)) from None


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    def using(function: Callable[..., Any], *nodes: ast.expr) -> Any:
        values = [_value(each, names) for each in nodes]
        return UNKNOWN if any(value is UNKNOWN for value in values) else function(*values)

    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return names[name]
        case ast.List(items) | ast.Tuple(items):
            return using(lambda *values: list(values), *items)
        case ast.Subscript(holder, key):
            return using(operator.getitem, holder, key)
        case ast.UnaryOp(ast.Not(), operand):
            return using(operator.not_, operand)
        case ast.UnaryOp(op, operand) if type(op) in _ARITHMETIC:
            return using(lambda value: _calculate(type(op), value), operand)
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return using(lambda *values: _calculate(type(op), *values), left, right)
        case ast.Compare(left, ops, rest) if all(type(op) in _COMPARISONS for op in ops):
            return using(lambda *values: _compare(ops, values), left, *rest)
        case ast.BoolOp(op, operands):
            values = [_value(each, names) for each in operands]
            decisive = isinstance(op, ast.Or)
            if any(value is not UNKNOWN and bool(value) == decisive for value in values):
                return decisive
            return UNKNOWN if any(value is UNKNOWN for value in values) else not decisive
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            return using(_FUNCTIONS[name], *arguments)
    raise BadExpression("only arithmetic, comparisons, len, min, max and int are allowed")


def _compare(ops: list[ast.cmpop], values: tuple[Any, ...]) -> bool:
    return all(_COMPARISONS[type(op)](*values[i : i + 2]) for i, op in enumerate(ops))


def _calculate(op: type, *values: Any) -> Any:
    if not all(isinstance(value, int | float) for value in values):
        raise BadExpression("arithmetic needs numbers")
    result = _ARITHMETIC[op](*values)
    if isinstance(result, complex) or not abs(result) <= _MAX_NUMBER:
        raise BadExpression("the result is out of range")
    return result
