"""Where each line of a Markdown file stands: in the frontmatter, under a heading, or in a code fence.

A full parse of every version would cost more than the rest of mining, and only these three are needed.
"""

import re
from bisect import bisect_right
from typing import NamedTuple

FRONTMATTER = "frontmatter"
_FRONTMATTER = re.compile(rb"\A(?:\xef\xbb\xbf)?---[ \t]*\r?\n.*?\n---[ \t]*(?=\r?\n|\Z)", re.S)
_LANDMARK = re.compile(rb"\n(?:#{1,3}[ \t]+([^\n]*)|[ \t]*(```+|~~~+)([^\n`]*))")


class Place(NamedTuple):
    section: str = ""  # the heading above, or FRONTMATTER
    fence: str | None = None  # the language of the code fence around it; empty if it names none
    in_frontmatter: bool = False


class Outline:
    def __init__(self, data: bytes) -> None:
        self._starts, self._places = [1], [Place()]
        text, position, line = b"\n" + data, 0, 0
        if frontmatter := _FRONTMATTER.match(data):
            position = frontmatter.end()
            line = text.count(b"\n", 0, position)
            self._starts, self._places = [1, line + 1], [Place(FRONTMATTER, None, True), Place()]
        section, opener = "", b""
        for match in _LANDMARK.finditer(text, position):
            line += text.count(b"\n", position, match.start() + 1)
            position = match.start() + 1
            heading, marker, language = match.groups()
            if marker and not opener:
                opener = marker
                self._add(line + 1, Place(section, language.strip().lower().decode("ascii", "replace")))
            elif marker and marker.startswith(opener) and not language.strip():
                opener = b""
                self._add(line, Place(section))
            elif not marker and not opener:
                section = heading.strip(b" \t\r#").decode("utf-8", "replace")
                self._add(line, Place(section))

    def at(self, line: int) -> Place:
        return self._places[max(bisect_right(self._starts, line) - 1, 0)]

    def _add(self, line: int, place: Place) -> None:
        self._starts.append(line)
        self._places.append(place)
