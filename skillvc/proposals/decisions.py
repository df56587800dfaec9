"""What can be decided about a proposal, and which decision stands."""

import time
from collections import defaultdict
from collections.abc import Mapping

from skillvc.bank.entries import RETIRE
from skillvc.bank.records import Decision
from skillvc.bank.store import Bank
from skillvc.core.secrets import redact

ACCEPT = "accept"
REJECT = "reject"
REVERT = "revert"
REOPEN = "reopen"  # cancels the decisions before it
# When two clones decide in the same second, the action further down stands.
_PRECEDENCE = (RETIRE, REOPEN, ACCEPT, REJECT, REVERT)


def standing_decisions(bank: Bank) -> dict[str, Decision]:
    """Give the decision that stands for each target. Every clone with the same records agrees."""
    by_target = defaultdict(list)
    for decision in bank.all(Decision).values():
        if decision.action in _PRECEDENCE:
            by_target[decision.target].append(decision)
    return {target: _standing(decisions) for target, decisions in by_target.items()}


def decide(
    action: str,
    target: str,
    after: Decision | None,
    reason: str = "",
    details: Mapping[str, object] | None = None,
    when: int | None = None,
) -> Decision:
    """Make a decision that sorts after the one that it replaces, whatever the clocks say."""
    moment = max(int(time.time()) if when is None else when, after.time + 1 if after else 1)
    return Decision(action=action, target=target, reason=redact(reason), time=moment, details=details or {})


def _standing(decisions: list[Decision]) -> Decision:
    first, *later = sorted(decisions, key=lambda item: (item.time, _PRECEDENCE.index(item.action), item.id))
    standing = first
    for decision in later:
        # Housekeeping in a clone that had not yet heard of a verdict does not undo that verdict.
        automatic = decision.action == RETIRE or (decision.action == REOPEN and not decision.reason)
        if not automatic or standing.action in (RETIRE, REOPEN):
            standing = decision
    return standing
