"""Records as lines of immutable JSONL segments."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any, Literal, TypeVar, get_origin

from skillvc.bank.records import RECORD_TYPES, Record
from skillvc.core.ids import ID_LENGTH

R = TypeVar("R", bound=Record)
SEGMENT_RECORDS = 500
_ID_START = len('{"id":"')
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)


def to_json(record: Record) -> dict[str, Any]:
    """Give a record's fields, with the id first so that it can be read without parsing the line."""
    return {"id": record.id} | {name: getattr(record, name) for name in _FIELD_TYPES[type(record)]}


def from_json(kind: type[R], values: object) -> R:
    """Build a record from untrusted JSON. Unknown keys are left for the release that wrote them."""
    if not isinstance(values, dict) or not isinstance(values.get("id"), str):
        raise ValueError("a line is not a record")
    known: dict[str, Any] = {}
    for name, expected in _FIELD_TYPES[kind].items():
        if name in values:
            value = values[name]
            if not isinstance(value, expected) or (type(value) is list and set(map(type, value)) - {str}):
                raise ValueError(f"`{name}` of record {values['id'][:ID_LENGTH]} has the wrong type")
            known[name] = tuple(value) if type(value) is list else value
    try:
        record = kind(**known)
    except TypeError as error:
        raise ValueError(f"record {values['id'][:ID_LENGTH]} lacks a field") from error
    record.__dict__["id"] = values["id"]  # hashing each record again is fsck's job
    return record


def write_segments(records: Iterable[Record]) -> Iterator[bytes]:
    ordered = sorted(records, key=lambda record: record.id)
    for start in range(0, len(ordered), SEGMENT_RECORDS):
        batch = ordered[start : start + SEGMENT_RECORDS]
        yield "".join([_ENCODER.encode(to_json(record)) + "\n" for record in batch]).encode("ascii")


def segment_lines(segment: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield each record's id with its line, still unparsed."""
    for line in segment.split(b"\n"):
        if line.strip():
            yield line[_ID_START : _ID_START + ID_LENGTH].decode("ascii", "replace"), line


def segment_path(kind: str, blob_id: str) -> str:
    return f"{kind}/{blob_id[0]}/{blob_id}.jsonl"


def _json_types(kind: type[Record]) -> dict[str, tuple[type, ...]]:
    by_annotation: dict[object, tuple[type, ...]] = {
        float: (int, float),
        tuple: (list,),
        Mapping: (dict,),
        Literal: (str,),
    }
    ordered = sorted(fields(kind), key=lambda item: item.name == "details")
    annotations: dict[str, Any] = {item.name: get_origin(item.type) or item.type for item in ordered}
    return {name: by_annotation.get(annotation, (annotation,)) for name, annotation in annotations.items()}


_FIELD_TYPES = {kind: _json_types(kind) for kind in RECORD_TYPES}
