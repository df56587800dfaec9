"""Mining on behalf of a command, with progress and warnings on stderr."""

import sys

from skillvc.cli.output import warn
from skillvc.core.text import plural
from skillvc.history.mine import MineResult, mine
from skillvc.history.workspace import Workspace

_COMMITS_PER_REPORT = 50


def mine_with_progress(workspace: Workspace) -> MineResult:
    result = mine(workspace, _show_progress if sys.stderr.isatty() else None)
    if workspace.repo.shallow_boundary:
        warn("note: This clone is shallow, so older history is unread. `git fetch --unshallow` gets it.")
    if result.unreadable_commits:
        warn(
            f"warning: {plural(result.unreadable_commits, 'commit')} could not be read, because git objects "
            "are missing. In a partial clone run `git fetch --refetch --no-filter`; otherwise run `git fsck`."
        )
    return result


def _show_progress(done: int, total: int) -> None:
    if total > _COMMITS_PER_REPORT and (done == total or done % _COMMITS_PER_REPORT == 0):
        line = f"Mining commit {done:,} of {total:,}"
        sys.stderr.write(f"\r{' ' * len(line)}\r" if done == total else f"\r{line}")
        sys.stderr.flush()
