"""Telling generated files, where an edit would be overwritten, from those that people write."""

import re
from collections.abc import Container

_TEMPLATE_SUFFIXES = (".tmpl", ".tpl", ".j2", ".jinja", ".hbs", ".in")
_HEAD_BYTES = 8192
_BANNER_LINES = 5
_FRONTMATTER = re.compile(rb"\A(?:\xef\xbb\xbf)?---[ \t]*\r?\n.*?\n---[ \t]*\r?\n", re.S)
_COMMENT = re.compile(rb'\s*(?:<!--|#(?!#)|//|/\*|\*\s|>|"(?:_|//|\$)?comment")')
_BANNER = re.compile(
    rb"@generated\b"
    rb"|\bthis (?:file|skill|document) (?:is|was) (?:auto-?|automatically )?generated\b"
    rb"|\b(?:auto-?|automatically )generated (?:from|by|file)\b"
    rb"|\bgenerated\b.*\b(?:do not|don't) (?:edit|modify)\b"
    rb"|\b(?:do not|don't) (?:edit|modify)\b.*\b(?:re|auto-?)?generated\b",
    re.I,
)


def is_generated(name: str, data: bytes, siblings: Container[str]) -> bool:
    """Look for a template beside the file `name`, or a banner comment at its top."""
    if name.endswith(_TEMPLATE_SUFFIXES):
        return False  # a template often carries the banner that its output will show
    if any(name + suffix in siblings for suffix in _TEMPLATE_SUFFIXES):
        return True
    head = data[:_HEAD_BYTES]
    if b"generated" not in head.lower():
        return False
    frontmatter = _FRONTMATTER.match(head)
    split = frontmatter.end() if frontmatter else 0
    top = [line for line in head[split:].split(b"\n") if line.strip()][:_BANNER_LINES]
    return any(_COMMENT.match(line) and _BANNER.search(line) for line in head[:split].split(b"\n") + top)
