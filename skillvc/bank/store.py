"""The bank on its sidecar branch. Writing it never touches the work tree, the index or HEAD."""

import random
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from skillvc.bank.censor import Censor
from skillvc.bank.records import LEVELS, PURGE, RECORD_TYPES, REDACT, Decision, Entry, Record
from skillvc.bank.segments import (
    FORMAT,
    FORMAT_FILE,
    FRONT_FILES,
    R,
    from_line,
    segment_lines,
    segment_path,
    write_segments,
)
from skillvc.core.errors import SkillvcError
from skillvc.git.repository import Repo
from skillvc.git.values import Mode, TreeEntry

BRANCH = "skillvc/bank"
BANK_REF = f"refs/heads/{BRANCH}"
_ORIGIN_REF = f"refs/remotes/origin/{BRANCH}"
_ATTEMPTS = 200


class Bank:
    """The records at one commit of the branch. `add` and `reload` move it on."""

    def __init__(self, repo: Repo, commit: str | None = None) -> None:
        """Open the repository's bank, or read the one at `commit`."""
        self.repo = repo
        self.local_tip: str | None = None  # None until this clone has a branch of its own
        self._loaded: dict[type[Record], dict[str, Any]] = {}
        self._ids: dict[type[Record], tuple[set[str], set[str]]] = {}  # the segments read, and their ids
        self.tip = commit
        if commit is None:
            self.reload()

    def reload(self) -> None:
        refs = self.repo.refs(BANK_REF, _ORIGIN_REF)
        self.local_tip = refs.get(BANK_REF)
        tip = self.local_tip or self._cloned(refs.get(_ORIGIN_REF))
        if tip != self.tip:
            self._loaded = {}
            self._move_to(tip)

    def start_empty(self) -> None:
        """Set aside the bank that a fresh clone came with."""
        self._loaded = {}
        self._move_to(None)

    @cached_property
    def tree(self) -> str | None:
        """The bank's root tree, once its format is known to be one that this release reads."""
        if self.tip is None:
            return None
        objects = self.repo.objects
        tree = objects.commit(self.tip).tree
        marker = objects.entry(tree, FORMAT_FILE)
        version = objects.blob(marker.id).strip() if marker and marker.mode.is_file else b""
        branch = BRANCH if self.local_tip else f"{BRANCH} of the remote"
        if not version.isdigit() or len(version) > 9:
            raise SkillvcError(
                "not-a-bank",
                f"The branch {branch} (at {self.tip[:8]}) is not a bank: it has no valid {FORMAT_FILE}.",
                f"If the branch is your own, rename it: `git branch -m {BRANCH} my-bank`.",
            )
        if int(version) > FORMAT:
            raise SkillvcError(
                "newer-bank",
                f"The bank on {branch} has format {int(version)}, and this skillvc reads up to {FORMAT}.",
                "Upgrade skillvc. The bank was left untouched.",
            )
        return tree

    @cached_property
    def censor(self) -> Censor:
        """What the purges so far keep out of the bank."""
        words = re.compile(f'"(?:{PURGE}|{REDACT})"'.encode())
        return Censor(
            _parse(Decision, line, path)
            for path, data in self.segments(Decision)
            if words.search(data)
            for _, line in segment_lines(data)
            if words.search(line)
        )

    def folder_id(self, kind: type[Record]) -> str | None:
        """Give an id that changes whenever the records of this kind do, to key a cache by."""
        folder = self.repo.objects.entry(self.tree, kind.folder()) if self.tree else None
        return folder.id if folder and folder.mode is Mode.FOLDER else None

    def segments(self, kind: type[Record]) -> Iterator[tuple[str, bytes]]:
        """Yield the path and bytes of each segment of one kind."""
        for path, blob in self._blobs(kind).items():
            yield path, self.repo.objects.blob(blob)

    def ids(self, kind: type[Record]) -> set[str]:
        return set(self._known_ids(kind))

    def all(self, kind: type[R]) -> dict[str, R]:
        """Load every record of one kind, by id. Callers must not change the result."""
        if kind not in self._loaded:
            self._loaded[kind] = {record.id: record for record in self.stream(kind)}
        return self._loaded[kind]

    def stream(self, kind: type[R], only: Collection[str] | None = None) -> Iterator[R]:
        """Yield each record of one kind once, or those with the given ids, without keeping them."""
        seen = set()
        for path, data in self.segments(kind):
            for record_id, line in segment_lines(data):
                if record_id not in seen and (only is None or record_id in only):
                    seen.add(record_id)
                    yield _parse(kind, line, path)

    def add(self, records: Iterable[Record], message: str) -> list[Record]:
        """Store the records that are new, in one commit, and return them."""
        wanted = list(records)
        if not wanted:
            return []
        for _ in self.attempts():
            new = self._missing(wanted)
            if not new or self._append(new, message):
                break
        return new

    def attempts(self) -> Iterator[None]:
        """Loop around a compare-and-swap: each further turn starts from what the winner wrote."""
        for _ in range(_ATTEMPTS):
            yield
            time.sleep(random.uniform(0, 0.05))
            self.reload()
        raise SkillvcError("bank-busy", f"Other processes keep moving {BRANCH}.", "Run the command again.")

    def write_commit(self, files: Mapping[str, TreeEntry], parents: Sequence[str], message: str) -> str:
        """Write a commit that holds exactly these segments. No ref moves."""
        tree = self.repo.objects.write_tree(None, {**FRONT_FILES, **files})
        return self.repo.objects.write_commit(tree, parents, message, int(time.time()))

    def write_records(self, records: Sequence[Record]) -> dict[str, TreeEntry]:
        """Write records as segments, and give those by path. No ref moves."""
        files = {}
        for kind in RECORD_TYPES:
            for segment in write_segments(record for record in records if type(record) is kind):
                blob = self.repo.objects.write_blob(segment)
                files[segment_path(kind.folder(), blob)] = TreeEntry(blob, Mode.FILE)
        return files

    def swap(self, commit: str, reason: str) -> bool:
        """Point the branch at `commit`, unless another writer has moved it."""
        if commit != self.local_tip and not self.repo.move_ref(BANK_REF, commit, self.local_tip, reason):
            return False
        self.local_tip, self._loaded = commit, {}
        self._move_to(commit)
        return True

    def _missing(self, records: list[Record]) -> list[Record]:
        if self.censor:
            in_order = sorted(records, key=_cited_first)
            records = [allowed for record in in_order for allowed in self.censor.apply(record)]
        present = {kind: self._known_ids(kind) for kind in set(map(type, records))}
        distinct = {(type(record), record.id): record for record in records}
        return [record for (kind, record_id), record in distinct.items() if record_id not in present[kind]]

    def _append(self, records: list[Record], message: str) -> bool:
        if self.tip and not self.local_tip:
            self._refuse_if_unsound()
        objects, loaded = self.repo.objects, self._loaded
        tree = objects.write_tree(
            self.tree, {**({} if self.tree else FRONT_FILES), **self.write_records(records)}
        )
        message = self.censor.remove_texts(message)
        commit = objects.write_commit(tree, [self.tip] if self.tip else [], message, int(time.time()))
        if not self.swap(commit, message):
            return False
        # Copies, since a caller may be looping over what `all` gave it.
        for kind, known in loaded.items():
            added = {record.id: record for record in records if type(record) is kind}
            self._loaded[kind] = known | added if added else known
        return True

    def _refuse_if_unsound(self) -> None:
        """Check origin's bank before this clone builds on it."""
        from skillvc.bank.verify import list_files, read_segments

        for segment in read_segments(self.repo.objects, list_files(self.repo.objects, self.tree)):
            for problem in segment.problems:
                raise SkillvcError(
                    "damaged-bank",
                    f"origin's bank is damaged or forged: {problem.path}: {problem.message}.",
                    "`skillvc fsck` lists the faults, and `skillvc sync --repair` leaves them out.",
                )

    def _cloned(self, commit: str | None) -> str | None:
        """A fresh clone starts from origin's bank, unless it is a partial clone without the bank's files."""
        if commit is None or not any((self.repo.objects_dir / "pack").glob("*.promisor")):
            return commit
        missing = self.repo.git("rev-list", "--objects", "--missing=print", "--no-walk", commit).text
        return None if "\n?" in missing else commit

    def _blobs(self, kind: type[Record]) -> dict[str, str]:
        changes = self.repo.objects.changes(None, self.folder_id(kind), kind.folder())
        return {
            path: file.id
            for path, _, file in changes
            if file and file.mode.is_file and path.endswith(".jsonl")
        }

    def _known_ids(self, kind: type[Record]) -> set[str]:
        """Segments never change, so each is read once however often the branch moves."""
        blobs = set(self._blobs(kind).values())
        if kind not in self._ids or not self._ids[kind][0] <= blobs:
            self._ids[kind] = set(), set()
        read, ids = self._ids[kind]
        for blob in blobs - read:
            ids.update(record_id for record_id, _ in segment_lines(self.repo.objects.blob(blob)))
        read |= blobs
        return ids

    def _move_to(self, commit: str | None) -> None:
        self.tip = commit
        self.__dict__.pop("tree", None)
        self.__dict__.pop("censor", None)


def _cited_first(record: Record) -> tuple[int, int]:
    return RECORD_TYPES.index(type(record)), LEVELS.index(record.level) if isinstance(record, Entry) else 0


def _parse(kind: type[R], line: bytes, path: str) -> R:
    try:
        return from_line(kind, line)
    except ValueError as error:
        raise SkillvcError(
            "damaged-bank", f"{BRANCH}:{path} is damaged: {error}.", "Run `skillvc fsck` for details."
        ) from error
