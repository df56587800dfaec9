"""Reading and writing files so that a failure is clear and nothing is left half-written."""

import json
import os
import re
import stat
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from skillvc.core.errors import SkillvcError
from skillvc.core.text import decode_document


def read_input(path: Path) -> bytes:
    """Read a file that the user named."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise SkillvcError(
            "unreadable-file", f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions."
        ) from error


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` in one step, keeping its permissions."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    except OSError as error:
        raise SkillvcError(
            "unwritable-file",
            f"Cannot write {path}: {error.strerror}.",
            "Check the path, its permissions and the free space.",
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def require_replaceable(path: Path, opening: re.Pattern[str], noun: str) -> None:
    """Refuse an output path that holds anything but an earlier `noun`, which starts with `opening`."""
    if not os.path.lexists(path):
        return
    above = takewhile(lambda folder: not (folder / ".git").exists(), path.resolve().parents)
    if path.is_symlink() or not path.is_file():
        fault = "is not a plain file"
    elif any((folder / "SKILL.md").exists() for folder in above):
        fault = "is part of a skill"
    elif (text := decode_document(read_input(path))).strip() and not opening.match(text):
        fault = f"is not an earlier {noun}"
    else:
        return
    raise SkillvcError(
        "output-exists", f"{path} {fault}, so it was not replaced.", "Name another file, or delete it first."
    )


def read_cache(path: Path) -> Any:
    """Load a JSON cache file. A missing or damaged one is `None`, since a cache is only a shortcut."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def write_cache(path: Path, value: object) -> None:
    """Store a JSON cache file, if the disk allows it."""
    with suppress(SkillvcError):
        write_atomically(path, json.dumps(value, separators=(",", ":")).encode("ascii"))
