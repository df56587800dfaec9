"""Pushing proposal branches, so that they can become pull requests."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from skillvc.core.errors import SkillvcError
from skillvc.git.commits import is_ancestor
from skillvc.git.remote import Remote
from skillvc.history.workspace import Workspace
from skillvc.proposals.branches import PREFIX, Branch, read_branch
from skillvc.proposals.state import ProposalView

Outcome = Literal["pushed", "up-to-date", "changed-on-remote"]


class Pushed(NamedTuple):
    view: ProposalView
    outcome: Outcome


def push_proposals(
    workspace: Workspace, views: Sequence[ProposalView], remote: str | None = None
) -> list[Pushed]:
    """Push the open proposals. A branch that someone has worked on at the remote is never overwritten."""
    target = Remote.find(workspace.repo, remote)
    branches = [(view, view.held_by) for view in views if view.held_by and view.state == "open"]
    theirs = target.refs(f"refs/heads/{PREFIX}*") if branches else {}
    pushed = []
    for view, branch in branches:
        ref = f"refs/heads/{branch.name}"
        if ref in theirs and not workspace.repo.objects.has(theirs[ref]):
            target.fetch(ref)
        outcome = _outcome(branch, ref, theirs.get(ref))
        if outcome == "pushed" and not (result := target.push(branch.tip, ref, theirs.get(ref))).ok:
            raise SkillvcError(
                "push-failed",
                f"Cannot push {branch.name} to {target.label}: {result.complaint}.",
                "The proposals are safe on their local branches. Check your access, then push again.",
            )
        pushed.append(Pushed(view, outcome))
    return pushed


def _outcome(branch: Branch, ref: str, remote_tip: str | None) -> Outcome:
    if remote_tip == branch.tip:
        return "up-to-date"
    if remote_tip is None or is_ancestor(branch.repo, remote_tip, branch.tip):
        return "pushed"
    theirs = read_branch(branch.repo, ref, remote_tip)
    if theirs is None or theirs.holds_own_work():
        return "changed-on-remote"
    same = theirs.trees == branch.trees and theirs.message == branch.message
    return "up-to-date" if same else "pushed"
