"""The bank on its sidecar branch. Writing it never touches the work tree, the index or HEAD."""

import json
import random
import time
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

from skillvc.bank.records import RECORD_TYPES, Record
from skillvc.bank.segments import R, from_json, segment_lines, segment_path, write_segments
from skillvc.core.errors import SkillvcError
from skillvc.git.repository import Repo
from skillvc.git.values import File, Mode, TreeEntry

BRANCH = "skillvc/bank"
BANK_REF = f"refs/heads/{BRANCH}"
FORMAT = 1
FORMAT_FILE = "FORMAT"
_ATTEMPTS = 200
_README = b"""\
# skillvc's experience bank

This branch holds what skillvc has learned from the skills in this repository. It shares no history with
the other branches, and is never merged into them.

Each folder holds one kind of record, as JSON lines. Files are only ever added, so two copies merge by
union. Read it with `skillvc bank list` and `skillvc log`, share it with `skillvc sync`, and do not edit it.
"""


class Bank:
    """The records at one commit of the branch. `add` and `reload` move it on."""

    def __init__(self, repo: Repo, commit: str | None = None) -> None:
        """Open the repository's bank, or read the one at `commit`."""
        self.repo = repo
        self._local_tip: str | None = None
        self._loaded: dict[type[Record], dict[str, Any]] = {}
        self.tip = commit
        if commit is None:
            self.reload()

    def reload(self) -> None:
        refs = self.repo.refs(BANK_REF, f"refs/remotes/*/{BRANCH}")
        self._local_tip = refs.pop(BANK_REF, None)
        # A fresh clone starts from the bank that it was cloned with.
        self._move_to(self._local_tip or refs.get(f"refs/remotes/origin/{BRANCH}"))

    @cached_property
    def tree(self) -> str | None:
        """The bank's root tree, once its format is known to be one that this release reads."""
        if self.tip is None:
            return None
        objects = self.repo.objects
        tree = objects.commit(self.tip).tree
        marker = objects.entry(tree, FORMAT_FILE)
        version = objects.blob(marker.id).strip() if marker and marker.mode.is_file else b""
        if not version.isdigit() or len(version) > 9:
            raise SkillvcError(
                "not-a-bank",
                f"The branch {BRANCH} (at {self.tip[:8]}) is not a bank: it has no valid {FORMAT_FILE}.",
                f"If the branch is your own, rename it: `git branch -m {BRANCH} my-bank`.",
            )
        if int(version) > FORMAT:
            raise SkillvcError(
                "newer-bank",
                f"The bank on {BRANCH} has format {int(version)}, and this skillvc reads up to {FORMAT}.",
                "Upgrade skillvc. The bank was left untouched.",
            )
        return tree

    def segments(self, kind: type[Record]) -> Iterator[tuple[str, bytes]]:
        """Yield the path and bytes of each segment of one kind."""
        folder = self.repo.objects.entry(self.tree, kind.KIND) if self.tree else None
        if folder and folder.mode is Mode.FOLDER:
            for path, _, file in self.repo.objects.changes(None, folder.id, kind.KIND):
                if file and file.mode.is_file and path.endswith(".jsonl"):
                    yield path, self.repo.objects.blob(file.id)

    def ids(self, kind: type[Record]) -> set[str]:
        if kind in self._loaded:
            return set(self._loaded[kind])
        return {record_id for _, data in self.segments(kind) for record_id, _ in segment_lines(data)}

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
        wanted = list({record.id: record for record in records}.values())
        for _ in range(_ATTEMPTS):
            present = {kind: self.ids(kind) for kind in set(map(type, wanted))}
            new = [record for record in wanted if record.id not in present[type(record)]]
            if not new or self._commit(new, message):
                return new
            time.sleep(random.uniform(0, 0.05))
            self.reload()
        raise SkillvcError("bank-busy", f"Other processes keep moving {BRANCH}.", "Run the command again.")

    def _commit(self, records: list[Record], message: str) -> bool:
        objects = self.repo.objects
        changes: dict[str, File | TreeEntry] = {}
        if self.tree is None:
            changes = {"README.md": File(_README), FORMAT_FILE: File(b"%d\n" % FORMAT)}
        for kind in RECORD_TYPES:
            for segment in write_segments(record for record in records if type(record) is kind):
                blob = objects.write_blob(segment)
                changes[segment_path(kind.KIND, blob)] = TreeEntry(blob, Mode.FILE)
        tree = objects.write_tree(self.tree, changes)
        commit = objects.write_commit(tree, [self.tip] if self.tip else [], message, int(time.time()))
        if not self.repo.move_ref(BANK_REF, commit, self._local_tip, message):
            return False
        loaded = {kind: dict(known) for kind, known in self._loaded.items()}
        self._local_tip = commit
        self._move_to(commit)
        for record in records:
            if type(record) in loaded:
                loaded[type(record)][record.id] = record
        self._loaded = loaded
        return True

    def _move_to(self, commit: str | None) -> None:
        if commit != self.tip:
            self.tip = commit
            self._loaded = {}
            self.__dict__.pop("tree", None)


def _parse(kind: type[R], line: bytes, path: str) -> R:
    try:
        return from_json(kind, json.loads(line))
    except (ValueError, RecursionError) as error:
        raise SkillvcError(
            "damaged-bank", f"{BRANCH}:{path} is damaged: {error}.", "Run `skillvc fsck` for details."
        ) from error
