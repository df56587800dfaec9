"""Bringing the bank up to date with the commits that are reachable from HEAD."""

import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from skillvc.bank.records import Record, Update
from skillvc.core.text import plural
from skillvc.git.objects import MissingObject
from skillvc.history.progress import Progress
from skillvc.history.scan import Touch, scan
from skillvc.history.timeline import Timeline
from skillvc.history.workspace import Workspace

Report = Callable[[int, int], None]
_COMMITS_PER_JOB = 100
_RUN_OF_COMMITS = 8
_RECORDS_PER_COMMIT = 10_000  # bounds memory, and what an interruption loses


class MineResult(NamedTuple):
    new_commits: int
    new_events: int
    events: int
    unreadable_commits: int = 0


def mine(workspace: Workspace, report: Report | None = None, jobs: int = 1) -> MineResult:
    """Mine what is new. `report` is told how many commits are done, and of how many.

    With several `jobs` a long history is shared among forked processes, so the caller must have no threads.
    """
    progress = Progress(workspace, "mine", Update)
    if (events := progress.recall()) is not None:
        return MineResult(0, 0, events)

    touches = scan(workspace)
    stored_before = workspace.bank.ids(Update)
    pending = _unmined(workspace, touches)
    if pending:
        _mine_in_shares(workspace, pending, min(jobs, len(pending) // _COMMITS_PER_JOB), report)

    timeline = Timeline(workspace, touches)
    new = [change for change in timeline.changes if change.update.id not in stored_before]
    total = sum(change.event_count for change in timeline.changes)
    unreadable = {touch.commit for touch, _ in timeline.unread} - workspace.repo.shallow_boundary
    if not unreadable:
        progress.remember(total)
    new_commits = {change.update.commit for change in new}
    return MineResult(len(new_commits), sum(change.event_count for change in new), total, len(unreadable))


def count_unmined(workspace: Workspace) -> int:
    if Progress(workspace, "mine", Update).recall() is not None:
        return 0
    return len(_unmined(workspace, scan(workspace)))


def _unmined(workspace: Workspace, touches: list[Touch]) -> list[list[Touch]]:
    """Give the touches of each commit that the bank does not hold in full."""
    stored, boundary = workspace.bank.ids(Update), workspace.repo.shallow_boundary
    commits = (
        list(group)
        for commit, group in groupby(touches, lambda touch: touch.commit)
        if commit not in boundary
    )
    return [together for together in commits if any(touch.update_id not in stored for touch in together)]


def _mine_in_shares(
    workspace: Workspace, commits: list[list[Touch]], jobs: int, report: Report | None
) -> None:
    if jobs > 1 and sys.platform == "linux":  # elsewhere fork is absent or unsafe
        from multiprocessing import get_context

        # Each process writes to the bank by itself, as concurrent commands do.
        own, *shares = _deal(commits, jobs)
        fork = get_context("fork").Process
        others = [fork(target=_mine_quietly, args=(workspace, share), daemon=True) for share in shares]
        for process in others:
            process.start()
        _mine_commits(workspace, own, report and _scaled(report, len(commits)))
        for process in others:
            process.join()
        workspace.bank.reload()
        commits, report = _unmined(workspace, [touch for together in commits for touch in together]), None
    _mine_commits(workspace, commits, report)


def _deal(commits: list[list[Touch]], jobs: int) -> list[list[list[Touch]]]:
    """Share out runs of commits, each to the lightest share. Neighbours read the same objects."""
    shares: list[list[list[Touch]]] = [[] for _ in range(jobs)]
    for start in range(0, len(commits), _RUN_OF_COMMITS):
        min(shares, key=lambda share: sum(map(len, share))).extend(commits[start : start + _RUN_OF_COMMITS])
    return shares


def _scaled(report: Report, total: int) -> Report:
    """Let one share's progress stand for that of all."""
    return lambda done, of: report(done * total // of, total)


def _mine_quietly(workspace: Workspace, commits: list[list[Touch]]) -> None:
    with suppress(Exception, KeyboardInterrupt):  # the parent mines what is left, and reports any fault
        _mine_commits(workspace, commits, None)


def _mine_commits(workspace: Workspace, commits: list[list[Touch]], report: Report | None) -> None:
    from skillvc.history.extract import extract
    from skillvc.history.file_changes import CommitChanges

    objects, stored = workspace.repo.objects, workspace.bank.ids(Update)
    batch: list[Record] = []
    for done, touches in enumerate(commits, 1):
        with suppress(MissingObject):  # the commit stays unmined, so a later run can try again
            commit = objects.commit(touches[0].commit)
            changes = CommitChanges(objects, commit, touches)
            mined = [extract(commit, touch, changes) for touch in touches if touch.update_id not in stored]
            batch += [record for update, events in mined for record in (update, *events)]
        if len(batch) >= _RECORDS_PER_COMMIT:
            _store(workspace, batch)
        if report:
            report(done, len(commits))
    _store(workspace, batch)


def _store(workspace: Workspace, batch: list[Record]) -> None:
    commits = {record.commit for record in batch if isinstance(record, Update)}
    workspace.bank.add(batch, f"Mine {plural(len(commits), 'commit')}")
    batch.clear()
