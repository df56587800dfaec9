"""BFCL's rules for single-turn Python tasks.

The `bfcl-eval` package is the reference, and `benchmarks/bfcl_agreement.py` holds this module to it. It is
not imported here because its checker loads every provider's client and passes replies to `eval`.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from skillvc.core.text import one_line, plural
from skillvc.evals.scorers.calls import Call, python_calls
from skillvc.evals.task import Attempt, Grade, Task

_OMITTED = ""  # among the allowed values, it means that the parameter may be left out
_TYPES = {"integer": int, "float": float, "boolean": bool, "array": list, "tuple": list, "dict": dict}
_IGNORED_IN_STRINGS = re.compile(r"[ ,./_*^-]")

Allowed = Mapping[str, Sequence[Any]]  # the accepted values of each parameter


def score_calls(task: Task, attempt: Attempt) -> Grade:
    calls = python_calls(attempt.answer)
    if "irrelevance" in task.category:
        fault = "no function fits the request, but one was called" if calls else ""
    elif not calls:
        fault = "the reply is not a list of Python calls, with nothing around it"
    elif "relevance" in task.category:
        fault = ""
    else:
        fault = _calls_fault(calls, task.details["ground_truth"], task.details["functions"])
    return Grade(0.0 if fault else 1.0, one_line(fault, 400))


def _calls_fault(calls: list[Call], truth: Sequence[Mapping[str, Allowed]], functions: Sequence[Any]) -> str:
    if len(calls) != len(truth):
        return f"expected {plural(len(truth), 'call')}, got {len(calls)}"
    unmatched = list(calls)
    for wanted in truth:
        [(name, allowed)] = wanted.items()
        schema: Any = next((each["parameters"] for each in functions if each["name"] == name), {})
        faults = {
            index: _arguments_fault(call.arguments, allowed, schema)
            for index, call in enumerate(unmatched)
            if call.name == name
        }
        if all(faults.values()):
            return f"{name}: {next(iter(faults.values()), 'it was not called')}"
        del unmatched[min(index for index, fault in faults.items() if not fault)]
    return ""


def _arguments_fault(arguments: Mapping[str, Any], allowed: Allowed, schema: Mapping[str, Any]) -> str:
    needed = [*schema.get("required", ()), *(name for name in allowed if _OMITTED not in allowed[name])]
    if missing := [name for name in needed if name not in arguments]:
        return f"the keyword argument `{missing[0]}` is missing"
    for name, value in arguments.items():
        if name not in allowed or name not in schema.get("properties", ()):
            return f"`{name}` is not expected"
        if not _value_fits(value, allowed[name], schema["properties"][name]):
            return f"`{name}` is {value!r}, not one of {list(allowed[name])!r}"
    return ""


def _value_fits(value: Any, allowed: Sequence[Any], schema: Mapping[str, Any]) -> bool:
    declared = _TYPES.get(schema["type"], str)
    if (schema["type"], type(value)) in (("tuple", tuple), ("float", int)):
        value = declared(value)
    element = _TYPES.get(schema.get("items", {}).get("type"), str) if declared is list else None
    if not _type_fits(value, allowed, declared, element):
        return False
    if _written_type(allowed) not in (None, declared):
        return value in allowed  # the answer key holds a variable's name, which is compared as it is
    if declared is dict:
        return any(_dict_fits(value, option) for option in allowed)
    if element is dict:
        return any(_dicts_fit(value, option) for option in allowed)
    if declared is list:
        return any(_folded_all(value) == _folded_all(option) for option in allowed)
    return _folded(value) in _folded_all(allowed)


def _type_fits(value: Any, allowed: Sequence[Any], declared: type, element: type | None = None) -> bool:
    given = type(value)
    if given is not declared:
        return given is _written_type(allowed)
    return element is None or any(
        not isinstance(option, list) or all(_type_fits(item, option, element) for item in value)
        for option in allowed
    )


def _written_type(allowed: Sequence[Any]) -> type | None:
    return next((type(option) for option in allowed if option != _OMITTED), None)


def _dicts_fit(values: Any, allowed: Any) -> bool:
    return len(values) == len(allowed) and all(map(_dict_fits, values, allowed))


def _dict_fits(value: Any, allowed: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(allowed, dict)
        and all(key in allowed and _folded(item) in _folded_all(allowed[key]) for key, item in value.items())
        and all(key in value or _OMITTED in options for key, options in allowed.items())
    )


def _folded(value: Any) -> Any:
    return _IGNORED_IN_STRINGS.sub("", value).lower().replace("'", '"') if isinstance(value, str) else value


def _folded_all(values: Any) -> list[Any]:
    return [_folded(value) for value in values] if isinstance(values, list | str) else [values]
