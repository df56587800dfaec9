"""Which sources stand today. A source can be withdrawn and added again, so the latest decision wins."""

import time

from skillvc.bank.records import FORGET, RESTORE, Decision, Source
from skillvc.bank.store import Bank


def latest_sources(bank: Bank) -> dict[str, Source]:
    """Map each source's name to its latest record, whether it was withdrawn or not."""
    ordered = sorted(bank.all(Source).values(), key=lambda source: (source.name, source.serial, source.id))
    return {source.name: source for source in ordered}


def active_sources(bank: Bank) -> dict[str, Source]:
    withdrawn = withdrawn_sources(bank)
    return {name: source for name, source in latest_sources(bank).items() if name not in withdrawn}


def withdrawn_sources(bank: Bank) -> set[str]:
    return {name for name, decision in _last_words(bank).items() if decision.action == FORGET}


def decide_on_source(bank: Bank, action: str, source: Source, reason: str = "") -> Decision:
    """Make a decision that outranks every one that this clone has seen, even if its clock is behind."""
    last = _last_words(bank).get(source.name)
    now = max(int(time.time()), last.time + 1 if last else 0)
    return Decision(action=action, target=source.id, reason=reason, time=now, details={"source": source.name})


def _last_words(bank: Bank) -> dict[str, Decision]:
    relevant = [each for each in bank.all(Decision).values() if each.action in (FORGET, RESTORE)]
    relevant.sort(key=lambda each: (each.time, each.action == FORGET, each.id))
    return {name: each for each in relevant if isinstance(name := each.details.get("source"), str) and name}
