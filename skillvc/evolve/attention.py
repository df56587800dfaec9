"""Adaptive experience attention: equations 12 to 16 of VCE-Skill, and their replay from reviews."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from skillvc.bank.records import OFFLINE, Decision, Proposal
from skillvc.history.workspace import Workspace

INITIAL = 0.5
_DIGITS = 12  # keeps 0.5 + 0.1 + 0.1 at 0.7, in records and in prompts alike
_VERDICTS = ("accept", "reject", "revert")


@dataclass(frozen=True)
class Schedule:
    """How far one feedback moves the weight, and the bounds that keep both sources in play."""

    step: float = 0.1
    low: float = 0.3
    high: float = 0.7


PAPER = Schedule()


def attribution(provenance: Collection[str], realised: bool) -> int:
    """Equation 12: +1 for a realised edit that only EXP-k ids support, -1 for only SELF-k, else 0."""
    external = any(tag.startswith("EXP-") for tag in provenance)
    own = any(tag.startswith("SELF-") for tag in provenance)
    return external - own if realised else 0


def source_feedback(edits: Iterable[tuple[Collection[str], bool]]) -> float:
    """Equation 13: the mean attribution over every candidate edit, given as (provenance, realised)."""
    scores = [attribution(provenance, realised) for provenance, realised in edits]
    return sum(scores) / len(scores) if scores else 0.0


def validation_feedback(change: float) -> int:
    """Equation 14: a tie counts against the update."""
    return 1 if change > 0 else -1


def unified_feedback(f_source: float, f_validation: int) -> float:
    """Equation 15: positive favours experience, negative the self proposal."""
    return f_validation * f_source + 0.0  # never -0.0


def update(lambda_exp: float, feedback: float, schedule: Schedule = PAPER) -> float:
    """Equation 16: the next weight of experience. The self proposal has the rest."""
    return min(schedule.high, max(schedule.low, round(lambda_exp + schedule.step * feedback, _DIGITS)))


def from_reviews(workspace: Workspace) -> float:
    """Replay the weight of experience from what people decided, which stands in for validation."""
    lambda_exp = INITIAL
    for feedback in review_feedback(workspace):
        lambda_exp = update(lambda_exp, feedback)
    return lambda_exp


def review_feedback(workspace: Workspace) -> list[float]:
    """Give one unified feedback for each decided proposal of a model's, oldest first.

    The order depends on the records alone, so clones that hold the same records agree.
    """
    proposals = workspace.bank.all(Proposal)
    verdicts = defaultdict(list)
    for decision in workspace.bank.all(Decision).values():
        proposal = proposals.get(decision.target)
        # No weight steers an exact repair, so its fate says nothing about either source.
        if decision.action in _VERDICTS and proposal and proposal.engine != OFFLINE:
            verdicts[proposal.id].append(decision)
    order = sorted(verdicts, key=lambda target: (max(item.time for item in verdicts[target]), target))
    return [
        unified_feedback(_f_source(proposals[target]), _f_validation(verdicts[target])) for target in order
    ]


def _f_validation(decisions: list[Decision]) -> int:
    if any(decision.action == "revert" for decision in decisions):
        return -1
    latest = max(decisions, key=lambda decision: (decision.time, decision.action))
    return 1 if latest.action == "accept" else -1


def _f_source(proposal: Proposal) -> float:
    stored = proposal.details.get("f_source")
    if isinstance(stored, int | float) and -1 <= stored <= 1:
        return float(stored)
    return source_feedback(([tag], True) for tag in (*proposal.experience, *proposal.self_items))
