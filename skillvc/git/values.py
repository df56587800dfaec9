"""Git objects as plain values, so that pygit2's own never leave this package."""

from enum import IntEnum
from typing import NamedTuple


class Mode(IntEnum):
    FILE = 0o100644
    EXECUTABLE = 0o100755
    SYMLINK = 0o120000
    FOLDER = 0o040000
    SUBMODULE = 0o160000

    @property
    def is_file(self) -> bool:
        return self in (Mode.FILE, Mode.EXECUTABLE)


class TreeEntry(NamedTuple):
    id: str
    mode: Mode


class File(NamedTuple):
    data: bytes
    mode: Mode = Mode.FILE


class TreeChange(NamedTuple):
    """One file that differs between two trees. A side is `None` where the file is absent."""

    path: str
    old: TreeEntry | None
    new: TreeEntry | None


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    time: int  # committed, in seconds since the epoch
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()
