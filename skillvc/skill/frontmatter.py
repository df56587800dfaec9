"""Finding a SKILL.md's frontmatter, and reading it leniently, as old and broken versions need."""

import re
from typing import NamedTuple

from skillvc.core.text import decode_document
from skillvc.skill.fields import BadYaml, parse_fields

_OPENING = re.compile(r"\ufeff?(?P<preamble>(?:\s|<!--(?s:.*?)-->)*+)(?P<opening>---[ \t]*\r?\n)")
_CLOSING = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.M)
_KEY = re.compile(r"([A-Za-z_][\w.-]*)[ \t]*:(?:[ \t]+|$)")
_BLOCK_MARKER = re.compile(r"^[|>][+\-0-9]{0,2}(?:\s+|$)")


class Frontmatter(NamedTuple):
    """Offsets into the text: the opening `---` line, the YAML, and the body after the closing line."""

    preamble: str  # comments and blank lines above the opening line, which clients do not accept
    start: int
    yaml_start: int
    yaml_end: int
    body_start: int


class Manifest(NamedTuple):
    """A SKILL.md's parts, with LF line ends. A field that is absent or not text is empty."""

    name: str
    description: str
    body: str


class LooseField(NamedTuple):
    """A top-level key found by layout alone. `start` and `end` bound its value in the YAML text."""

    key: str
    start: int
    end: int


def find_frontmatter(text: str) -> Frontmatter | None:
    """Locate a block that is opened and closed, whatever lies in it."""
    opening = _OPENING.match(text)
    closing = _CLOSING.search(text, opening.end()) if opening else None
    if not opening or not closing:
        return None
    return Frontmatter(opening["preamble"], *opening.span("opening"), *closing.span())


def read_manifest(data: bytes) -> Manifest:
    """Read any bytes as a SKILL.md. YAML that does not parse is read line by line."""
    text = decode_document(data)
    block = find_frontmatter(text)
    if block is None:
        return Manifest("", "", text)
    yaml = text[block.yaml_start : block.yaml_end]
    try:
        values = {field.key: field.value for field in parse_fields(yaml) if isinstance(field.value, str)}
    except BadYaml:
        values = {field.key: _loose_text(yaml[field.start : field.end]) for field in loose_fields(yaml)}
    name, description = (values.get(key, "").strip() for key in ("name", "description"))
    return Manifest(name, description, text[block.body_start :])


def declared_name(data: bytes) -> str | None:
    return read_manifest(data).name or None


def loose_fields(yaml: str) -> list[LooseField]:
    """Take each unindented `key:` line, with the lines under it, as one field."""
    fields: list[LooseField] = []
    for line in re.finditer(r"[^\n]+", yaml):
        content = line[0].rstrip()
        end = line.start() + len(content)
        if key := _KEY.match(content):
            fields.append(LooseField(key[1], line.start() + key.end(), end))
        elif fields and content and not content.startswith("#"):
            fields[-1] = fields[-1]._replace(end=end)
    return fields


def _loose_text(written: str) -> str:
    text = " ".join(_BLOCK_MARKER.sub("", written).split())
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
