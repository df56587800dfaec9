"""Short ways to write the JSON schema of a reply."""

from collections.abc import Iterable

from skillvc.models.requests import Schema


def record(**fields: Schema) -> Schema:
    """An object with exactly these keys."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def array(item: Schema, most: int | None = None, least: int = 0) -> Schema:
    bounds = ({"minItems": least} if least else {}) | ({} if most is None else {"maxItems": most})
    return {"type": "array", "items": item, **bounds}


def text(longest: int | None = None) -> Schema:
    """A string. A limit lets a small model close its JSON in time; twice the limit is still accepted."""
    return {"type": "string"} if longest is None else {"type": "string", "maxLength": longest}


def choice(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(values)}


def boolean() -> Schema:
    return {"type": "boolean"}
