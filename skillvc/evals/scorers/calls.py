"""Reading function calls from a reply, and the scorer for them. Nothing in a reply is ever executed."""

import ast
import json
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from skillvc.evals.scorers.text import final_answer, pass_or_fail
from skillvc.evals.task import Attempt, Grade, Task

_FENCED = re.compile(r"```\w*\n(.*?)```", re.S)
_MAX_CHARACTERS = 100_000
_MAX_EXPONENT = 1000
_MAX_BITS = 4096
_ARITHMETIC: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}


class Call(NamedTuple):
    name: str
    arguments: dict[str, Any]
    positional: tuple[Any, ...] = ()


def function_call(task: Task, attempt: Attempt) -> Grade:
    """Pass the same calls with the same arguments, in any order."""
    given = final_answer(attempt.answer)
    calls = read_calls(given)
    passed = calls is not None and any(_same_calls(calls, read_calls(each) or []) for each in task.expected)
    return pass_or_fail(passed, task, given)


def read_calls(text: str) -> list[Call] | None:
    """Read calls written as JSON or as Python, fenced or not. `None` if the text is neither."""
    fenced = _FENCED.search(text)
    code = fenced.group(1) if fenced else text
    try:
        document = json.loads(code)
        return [_json_call(item) for item in (document if isinstance(document, list) else [document])]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return python_calls(code)


def python_calls(text: str) -> list[Call] | None:
    """Read `[f(a=1), g.h(b="x")]`, with or without its brackets."""
    code = "[" + text.strip("`\n ").removeprefix("[").removesuffix("]") + "]"
    if len(code) > _MAX_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd escapes in the reply's strings
            body = ast.parse(code, mode="eval").body
        if not isinstance(body, ast.List | ast.Tuple):
            return None
        return [_python_call(element) for element in body.elts]
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return None


def _same_calls(given: list[Call], wanted: list[Call]) -> bool:
    return len(given) == len(wanted) and all(given.count(call) == wanted.count(call) for call in wanted)


def _json_call(item: Any) -> Call:
    item = item.get("function", item)
    if "name" not in item:
        [(name, arguments)] = item.items()
        return Call(name, {**arguments})
    arguments = item.get("arguments", item.get("parameters", item.get("input", {})))
    return Call(item["name"], {**(json.loads(arguments) if isinstance(arguments, str) else arguments)})


def _python_call(node: ast.expr) -> Call:
    if not isinstance(node, ast.Call):
        raise ValueError("not a call")
    arguments = {str(keyword.arg): _value(keyword.value) for keyword in node.keywords}
    return Call(ast.unparse(node.func), arguments, tuple(map(ast.unparse, node.args)))


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=value):
            return "..." if value is Ellipsis else value
        case ast.List(elts=items):
            return [_value(item) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_value(item) for item in items)
        case ast.Dict(keys=keys, values=values):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_number(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            second = _number(right)
            if isinstance(op, ast.Pow) and abs(second) > _MAX_EXPONENT:
                raise ValueError("too large")
            return _bounded(_ARITHMETIC[type(op)](_number(left), second))
        case ast.Call(keywords=[_, *_]):
            call = _python_call(node)
            return {call.name: call.arguments}
        case ast.Name() | ast.Call() | ast.Subscript():
            return ast.unparse(node)
    raise ValueError("not a value")


def _number(node: ast.expr) -> float:
    value = _value(node)
    if not isinstance(value, int | float):
        raise ValueError("not a number")
    return _bounded(value)


def _bounded(number: float) -> float:
    if isinstance(number, int) and number.bit_length() > _MAX_BITS:
        raise ValueError("too large")
    return number
