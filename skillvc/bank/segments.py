"""The branch's files: a format number, a README, and records as lines of immutable JSONL segments."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from skillvc.bank.records import RECORD_TYPES, Record
from skillvc.core.ids import ID_LENGTH
from skillvc.git.values import File

R = TypeVar("R", bound=Record)
FORMAT = 1
FORMAT_FILE = "FORMAT"
_README = b"""\
# skillvc's experience bank

This branch holds what skillvc has learned from the skills in this repository. It shares no history with
the other branches, and is never merged into them.

Each folder holds one kind of record, as JSON lines. Files are only ever added, so two copies merge by
union. Read it with `skillvc bank list` and `skillvc log`, share it with `skillvc sync`, and do not edit it.
"""
FRONT_FILES = {"README.md": File(_README), FORMAT_FILE: File(b"%d\n" % FORMAT)}
SEGMENT_RECORDS = 500
_SEGMENT_BYTES = 4 * 1024 * 1024
_ID_START = len('{"id":"')


class _FieldType(NamedTuple):
    outer: tuple[type, ...]
    holds_text: bool  # a list or mapping of strings


def to_json(record: Record) -> dict[str, Any]:
    """Give a record's fields, with the id first so that it can be read without parsing the line."""
    return {"id": record.id} | {name: getattr(record, name) for name in _FIELD_TYPES[type(record)]}


def from_json(kind: type[R], values: object) -> R:
    """Build a record from untrusted JSON. Unknown keys are left for the release that wrote them."""
    if not isinstance(values, dict) or not isinstance(values.get("id"), str):
        raise ValueError("a line is not a record")
    known: dict[str, Any] = {}
    for name, (outer, holds_text) in _FIELD_TYPES[kind].items():
        if name in values:
            value = values[name]
            if type(value) not in outer or (holds_text and value and not _is_all_text(value)):
                raise ValueError(f"`{name}` of record {values['id'][:ID_LENGTH]} has the wrong type")
            known[name] = tuple(value) if type(value) is list else value
    try:
        record = kind(**known)
    except TypeError as error:
        raise ValueError(f"record {values['id'][:ID_LENGTH]} lacks a field") from error
    record.__dict__["id"] = values["id"]  # hashing each record again is fsck's job
    return record


def to_line(record: Record) -> bytes:
    return _ENCODER.encode(to_json(record)).encode("ascii")


def from_line(kind: type[R], line: bytes) -> R:
    """Parse one line, or raise `ValueError`."""
    try:
        return from_json(kind, _DECODER.decode(line.decode("utf-8")))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError("a line is not JSON") from error


def write_segments(records: Iterable[Record]) -> Iterator[bytes]:
    lines: list[bytes] = []
    size = 0
    for record in sorted(records, key=lambda record: record.id):
        lines.append(to_line(record) + b"\n")
        size += len(lines[-1])
        if len(lines) == SEGMENT_RECORDS or size >= _SEGMENT_BYTES:
            yield b"".join(lines)
            lines, size = [], 0
    if lines:
        yield b"".join(lines)


def segment_lines(segment: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield each record's id with its line, still unparsed."""
    for line in segment.split(b"\n"):
        if line and not line.isspace():
            yield line[_ID_START : _ID_START + ID_LENGTH].decode("ascii", "replace"), line


def segment_path(folder: str, blob_id: str) -> str:
    return f"{folder}/{blob_id[0]}/{blob_id}.jsonl"


def _is_all_text(value: list[Any] | dict[str, Any]) -> bool:
    return set(map(type, value.values() if isinstance(value, dict) else value)) == {str}


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(f"a line holds the number {number[:20]}")
    return value


def _json_types(kind: type[Record]) -> dict[str, _FieldType]:
    by_annotation: dict[object, tuple[type, ...]] = {
        float: (int, float),
        tuple: (list,),
        Mapping: (dict,),
        Literal: (str,),
    }
    types = {}
    for item in sorted(fields(kind), key=lambda item: item.name == "details"):
        origin: Any = get_origin(item.type) or item.type
        holds_text = origin in (tuple, Mapping) and Any not in get_args(item.type)
        types[item.name] = _FieldType(by_annotation.get(origin, (origin,)), holds_text)
    return types


_FIELD_TYPES = {kind: _json_types(kind) for kind in RECORD_TYPES}
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)
_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
