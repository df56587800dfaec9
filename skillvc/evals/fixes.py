"""A skill's past fixes, each with the version before it and the version after."""

import re
from typing import NamedTuple

from skillvc.bank.records import OFFLINE, Update
from skillvc.core.paths import ROOT
from skillvc.core.settings import Settings
from skillvc.evals.task import SkillFiles
from skillvc.evals.versions import files_at
from skillvc.history.timeline import Change, Timeline
from skillvc.history.workspace import Workspace
from skillvc.skill.bundles import MANIFEST, Bundle, find_bundles
from skillvc.skill.files import GitTree

# An agent that has loaded the skill acts the same after these.
_UNSEEN = ("quote-frontmatter", "edit-description", "edit-frontmatter")
_SAYS_FIX = re.compile(r"\b(?:fix|bug|correct|wrong|broken|prevent|avoid|stop|fail|mistake|revert)", re.I)


class Fix(NamedTuple):
    update: Update
    diff: str
    before: SkillFiles
    after: SkillFiles


def past_fixes(workspace: Workspace, bundle: Bundle, limit: int) -> list[Fix]:
    """List the edits that could change what an agent does: those called fixes first, then the latest."""
    timeline = Timeline(workspace)
    edits = [change for change in timeline.of_skill(bundle.path)[::-1] if _is_lasting_edit(change)]
    edits.sort(key=lambda change: not _SAYS_FIX.search(change.update.subject))
    fixes: dict[str, Fix] = {}
    for change in edits:
        events = [
            event for event in timeline.events(change, OFFLINE) if event.details.get("pattern") not in _UNSEEN
        ]
        if diff := "\n".join(event.diff.rstrip("\n") for event in events if event.diff):
            update = change.update
            versions = (_files(workspace, tree) for tree in (update.old_tree, update.new_tree))
            fixes.setdefault(update.tree_pair, Fix(update, diff, *versions))
        if len(fixes) == limit:
            break
    return list(fixes.values())


def _is_lasting_edit(change: Change) -> bool:
    return bool(change.update.old_tree and change.update.new_tree) and not (
        change.skipped or change.reverted_by
    )


def _files(workspace: Workspace, tree_id: str) -> SkillFiles:
    tree = GitTree(workspace.repo.objects, tree_id)
    return files_at(tree, Bundle(ROOT, MANIFEST), find_bundles(tree, Settings()))
