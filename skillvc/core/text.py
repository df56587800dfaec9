"""Lossless decoding, line splitting, and making untrusted text safe to show."""

import re
import textwrap
import time
from collections.abc import Sequence

BOM = "\ufeff"
_BINARY_PROBE_BYTES = 8000  # as far as git looks for a NUL
_MESSAGE_WIDTH = 72
_LATEST_MOMENT = 2**37  # a commit may claim any date, and the C library refuses far ones
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# Control, bidirectional and tag characters, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


def decode(data: bytes) -> str:
    """Decode as UTF-8 so that `encode` gives back the same bytes, whatever they were."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode_document(data: bytes) -> str:
    """Decode an input file however an editor saved it: BOM, UTF-16, Windows-1252, CRLF or CR."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = data.decode("utf-16", "replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:_BINARY_PROBE_BYTES] or data.startswith(_LFS_POINTER)


def split_lines(text: str) -> list[str]:
    """Split on newlines alone, as git does, and keep them. `str.splitlines` also splits on form feeds."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def printable(text: str) -> str:
    """Spell out every character that could steer a terminal or hide text. Newlines and tabs stay."""
    return _UNPRINTABLE.sub(_spell_out, text.replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    """Fold text into one printable line of at most `limit` characters."""
    line = printable(" ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: limit - 3].rstrip() + "..."


def wrap(text: str, indent: str = "") -> str:
    """Fill one paragraph of a commit message. Paths and names are never broken."""
    return textwrap.fill(
        one_line(text),
        _MESSAGE_WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def plural(count: int, noun: str, plural_form: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural_form or noun + 's'}"


def abridged(items: Sequence[str], most: int) -> list[str]:
    """Give the first `most` items, and then one that counts the rest."""
    return [*items[:most], *([f"and {len(items) - most} more"] if items[most:] else [])]


def listed(items: Sequence[str], most: int = 5) -> str:
    """Name the first `most` items in a sentence, and count the rest."""
    return " ".join([", ".join(items[:most]), *abridged(items, most)[most:]])


def day(moment: float) -> str:
    """Write seconds since the epoch as a date, in UTC."""
    return time.strftime("%Y-%m-%d", time.gmtime(min(max(moment, 0), _LATEST_MOMENT)))


def _spell_out(match: re.Match[str]) -> str:
    point = ord(match.group())
    if 0xDC80 <= point <= 0xDCFF:
        return f"\\x{point - 0xDC00:02x}"
    return match.group().encode("unicode_escape").decode("ascii")
