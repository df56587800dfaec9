"""Seeing what plain git did with a proposal: merged, cherry-picked, squashed or reverted it."""

import re
from collections.abc import Sequence

from skillvc.bank.records import Decision, Proposal
from skillvc.core.text import decode
from skillvc.git.commits import commits_touching
from skillvc.git.objects import MissingObject
from skillvc.git.trailers import PROPOSAL, REVIEW, trailer_values
from skillvc.git.values import Commit
from skillvc.history.workspace import Workspace
from skillvc.proposals.branches import Branch
from skillvc.proposals.decisions import ACCEPT, REJECT, REVERT, decide
from skillvc.proposals.edit import FileEdit, changed_lines, edit_at, fingerprint

_COMMIT_ID = re.compile("[0-9a-f]{40}")
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,40})")


def find_landings(
    workspace: Workspace, record: Proposal, branch: Branch | None, standing: Decision | None
) -> list[Decision]:
    """List the accepts and reverts that HEAD's history shows and the bank does not hold yet."""
    last = standing if standing and standing.action in (ACCEPT, REVERT) else None
    since = commit_of(last) if last else branch.base if branch else commit_of(record, "base")
    wanted = branch.edits() if branch else []
    paths = {edit.path for edit in wanted} | set(recorded_paths(record))
    is_known = bool(since) and workspace.repo.objects.has(since)
    if last and is_known:  # it may have landed in files that had been renamed
        paths.update(_changed_paths(workspace, workspace.repo.objects.commit(since)))
    # Without its base there is no telling a landing from the same edit made long before.
    may_be_unnamed = is_known and not (standing and standing.action == REJECT)
    found: list[Decision] = []
    landed = since if last else ""
    for commit_id in commits_touching(workspace.repo, workspace.head, since, sorted(paths)) if paths else []:
        commit = workspace.repo.objects.commit(commit_id)
        is_named = record.id in trailer_values(commit.message, PROPOSAL)
        if last and _undoes(workspace, commit, landed):
            action = REVERT if last.action == ACCEPT else ACCEPT
        elif not last and (is_named or (may_be_unnamed and _makes(workspace, commit, record, wanted))):
            action = ACCEPT
        else:
            # A rebase or a squash gives the landing a new id, and a revert will name that one.
            landed = commit.id if is_named and last and last.action == ACCEPT else landed
            continue
        # The commit's own time lets every clone derive the same record.
        reason = commit.subject if action == REVERT else ""
        partial = {"partial": bool(trailer_values(commit.message, REVIEW))} if action == ACCEPT else {}
        last = decide(
            action, record.id, last or standing, reason, {"commit": commit.id, **partial}, commit.time
        )
        found.append(last)
        landed = commit.id
    return found


def commit_of(record: Proposal | Decision, key: str = "commit") -> str:
    """Read a commit id from a record, which may come from another clone. Empty if there is none."""
    value = record.details.get(key)
    return value if isinstance(value, str) and _COMMIT_ID.fullmatch(value) else ""


def recorded_paths(record: Proposal) -> list[str]:
    paths = record.details.get("files")
    listed = paths if isinstance(paths, list) else []
    return [path for path in listed if isinstance(path, str) and not {"", ".."} & set(path.split("/"))]


def _makes(workspace: Workspace, commit: Commit, record: Proposal, wanted: Sequence[FileEdit]) -> bool:
    made = _edits(workspace, commit, [edit.path for edit in wanted] or recorded_paths(record))
    # A squash may drop the message, and may hold other work too.
    return fingerprint(made) == record.fingerprint or _include(made, wanted)


def _include(made: Sequence[FileEdit], wanted: Sequence[FileEdit]) -> bool:
    return len(made) == len(wanted) > 0 and all(map(_includes, made, wanted))


def _includes(made: FileEdit, wanted: FileEdit) -> bool:
    if made.old == made.new or (made.new is None) != (wanted.new is None):
        return False
    removed, added = changed_lines(*map(decode, wanted.sides))
    gone, come = changed_lines(*map(decode, made.sides))
    return made.new == wanted.new or (bool(removed or added) and removed <= gone and added <= come)


def _undoes(workspace: Workspace, commit: Commit, earlier_id: str) -> bool:
    if any(earlier_id.startswith(named) for named in _REVERTS.findall(commit.message)):
        return True
    if not earlier_id or not workspace.repo.objects.has(earlier_id):
        return False
    earlier = workspace.repo.objects.commit(earlier_id)
    paths, own_paths = _changed_paths(workspace, earlier), _changed_paths(workspace, commit)
    # The revert of a merge names the merge, and may undo other commits too.
    if own_paths != paths and not commit.subject.lower().startswith("revert"):
        return False
    undone = [edit.reversed() for edit in _edits(workspace, earlier, paths)]
    return _include(_edits(workspace, commit, paths), undone)


def _changed_paths(workspace: Workspace, commit: Commit) -> list[str]:
    changes = workspace.repo.objects.changes(_parent_tree(workspace, commit), commit.tree)
    return [change.path for change in changes]


def _edits(workspace: Workspace, commit: Commit, paths: Sequence[str]) -> list[FileEdit]:
    before = _parent_tree(workspace, commit)
    try:
        return [edit_at(workspace.repo.objects, before, commit.tree, path) for path in paths]
    except MissingObject:
        return []  # a partial clone cannot tell


def _parent_tree(workspace: Workspace, commit: Commit) -> str | None:
    has_parent = commit.parents and commit.id not in workspace.repo.shallow_boundary
    return workspace.repo.objects.commit(commit.parents[0]).tree if has_parent else None
