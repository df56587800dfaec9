"""A proposal's edit, seen apart from where it applies: its fingerprint, and its diff."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from skillvc.core.ids import make_id
from skillvc.core.text import decode, is_binary
from skillvc.git.diff import Hunk, diff_hunks, format_diff, format_mode_change
from skillvc.git.objects import ObjectStore
from skillvc.git.values import File, Mode, TreeEntry


class FileEdit(NamedTuple):
    path: str
    old: File | None
    new: File | None

    @property
    def sides(self) -> tuple[bytes, bytes]:
        return self.old.data if self.old else b"", self.new.data if self.new else b""

    @property
    def is_text(self) -> bool:
        return not any(map(is_binary, self.sides))

    def hunks(self, context: int = 3) -> list[Hunk]:
        return diff_hunks(*self.sides, context) if self.is_text else []

    def reversed(self) -> "FileEdit":
        return FileEdit(self.path, self.new, self.old)


def edits_between(objects: ObjectStore, old_tree: str | None, new_tree: str) -> list[FileEdit]:
    return [
        FileEdit(path, _file(objects, old), _file(objects, new))
        for path, old, new in objects.changes(old_tree, new_tree)
    ]


def edit_at(objects: ObjectStore, old_tree: str | None, new_tree: str, path: str) -> FileEdit:
    old = objects.entry(old_tree, path) if old_tree else None
    return FileEdit(path, _file(objects, old), _file(objects, objects.entry(new_tree, path)))


def changed_lines(old: str, new: str) -> tuple[Counter[str], Counter[str]]:
    """Count the lines that go and those that come. No diff algorithm has a say, so ids can rest on it."""
    before, after = (Counter(text.replace("\r\n", "\n").split("\n")) for text in (old, new))
    return before - after, after - before


def fingerprint(edits: Iterable[FileEdit]) -> str:
    """Hash what an edit takes out and puts in, but not its line numbers or surroundings."""
    return make_id(*(_identity(edit) for edit in sorted(edits, key=lambda edit: edit.path)))


def unified_diff(edits: Iterable[FileEdit]) -> str:
    parts = []
    for edit in edits:
        path, old, new = edit
        if old and new and old.mode != new.mode:
            parts.append(format_mode_change(path, old.mode, new.mode))
        parts.append(format_diff(path if old else None, path if new else None, edit.hunks()))
    return "".join(parts)


def _identity(edit: FileEdit) -> list[object]:
    removed, added = changed_lines(*map(decode, edit.sides))
    modes = [int(side.mode) if side else 0 for side in (edit.old, edit.new)]
    # Lines that only change places leave no trace in the counts.
    order = "" if removed or added else hashlib.sha256(edit.sides[1]).hexdigest()
    return [edit.path, sorted(removed.items()), sorted(added.items()), len(set(modes)) > 1 and modes, order]


def _file(objects: ObjectStore, entry: TreeEntry | None) -> File | None:
    if entry is None or entry.mode is Mode.FOLDER:
        return None
    if entry.mode is Mode.SUBMODULE:
        return File(entry.id.encode("ascii"), entry.mode)
    return File(objects.blob(entry.id), entry.mode)
