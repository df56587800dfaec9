"""Bringing the bank up to date with the commits that are reachable from HEAD."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from skillvc.bank.records import Record, Update
from skillvc.core.text import plural
from skillvc.git.objects import MissingObject
from skillvc.history.progress import Progress
from skillvc.history.scan import Touch, scan
from skillvc.history.timeline import Timeline
from skillvc.history.workspace import Workspace

_RECORDS_PER_COMMIT = 10_000  # bounds memory, and what an interruption loses


class MineResult(NamedTuple):
    new_commits: int
    new_events: int
    events: int
    unreadable_commits: int = 0


def mine(workspace: Workspace, report: Callable[[int, int], None] | None = None) -> MineResult:
    """Mine what is new. `report` is told how many commits are done, and of how many."""
    progress = Progress(workspace, "mine", Update)
    if (events := progress.recall()) is not None:
        return MineResult(0, 0, events)

    touches = scan(workspace)
    pending = _unmined(workspace, touches)
    mined: set[str] = set()
    batch: list[Record] = []
    for done, records in enumerate(_extract_commits(workspace, touches, pending), 1):
        batch += records
        mined |= {record.id for record in records if isinstance(record, Update)}
        if len(batch) >= _RECORDS_PER_COMMIT:
            _store(workspace, batch)
        if report:
            report(done, len(pending))
    _store(workspace, batch)

    timeline = Timeline(workspace, touches)
    counts = {change.update.id: change.event_count for change in timeline.changes}
    unreadable = {touch.commit for touch, _ in timeline.unread if touch.commit in pending}
    if not unreadable:
        progress.remember(sum(counts.values()))
    new_commits = {change.update.commit for change in timeline.changes if change.update.id in mined}
    return MineResult(
        len(new_commits), sum(counts[update] for update in mined), sum(counts.values()), len(unreadable)
    )


def count_unmined(workspace: Workspace) -> int:
    if Progress(workspace, "mine", Update).recall() is not None:
        return 0
    return len(_unmined(workspace, scan(workspace)))


def _unmined(workspace: Workspace, touches: list[Touch]) -> set[str]:
    stored = workspace.bank.ids(Update)
    return {
        touch.commit for touch in touches if touch.update_id not in stored
    } - workspace.repo.shallow_boundary


def _extract_commits(workspace: Workspace, touches: list[Touch], pending: set[str]) -> Iterator[list[Record]]:
    from skillvc.history.extract import extract
    from skillvc.history.file_changes import CommitChanges

    objects, stored = workspace.repo.objects, workspace.bank.ids(Update)
    for commit_id, group in groupby(
        (touch for touch in touches if touch.commit in pending), lambda t: t.commit
    ):
        together = list(group)
        records: list[Record] = []
        try:
            commit = objects.commit(commit_id)
            changes = CommitChanges(objects, commit, together)
            for touch in together:
                if touch.update_id not in stored:
                    update, events = extract(commit, touch, changes)
                    records += [update, *events]
        except MissingObject:
            records = []  # it stays unmined, so a later run can try again
        yield records


def _store(workspace: Workspace, batch: list[Record]) -> None:
    commits = {record.commit for record in batch if isinstance(record, Update)}
    workspace.bank.add(batch, f"Mine {plural(len(commits), 'commit')}")
    batch.clear()
