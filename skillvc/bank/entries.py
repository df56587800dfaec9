"""Which entries stand today. Nothing is rewritten, so it is computed from the records."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from skillvc.bank.records import LEVELS, Decision, Entry, Record
from skillvc.bank.store import Bank

FORGET = "forget"  # a person withdrew the idea, in every version
RETIRE = "retire"  # this version lost its evidence; the idea may come back

_Idea = tuple[str, str, str, str]


def active_entries(bank: Bank) -> list[Entry]:
    """List the standing version of each idea, by level and then by support."""
    entries, decisions = bank.all(Entry), bank.all(Decision).values()
    retired = {decision.target for decision in decisions if decision.action == RETIRE}
    forgotten = {
        _idea(entries[decision.target])
        for decision in decisions
        if decision.action == FORGET and decision.target in entries
    }
    standing = []
    for idea, versions in _latest_versions(entries.values()).items():
        alive = [entry for entry in versions if entry.id not in retired and entry.level in LEVELS]
        if alive and idea not in forgotten:
            # Two clones can each write a version. The better supported one stands.
            standing.append(max(alive, key=lambda entry: (entry.support, entry.id)))
    return sorted(standing, key=lambda entry: (LEVELS.index(entry.level), -entry.support, entry.id))


class Revision:
    """Collects the records that bring an engine's entries up to date."""

    def __init__(self, bank: Bank) -> None:
        decisions = bank.all(Decision).values()
        self._latest = _latest_versions(bank.all(Entry).values())
        self._retired = {decision.target for decision in decisions if decision.action == RETIRE}
        self._standing = active_entries(bank)
        self._forgotten = {
            _idea(entry)
            for decision in decisions
            if decision.action == FORGET and (entry := bank.all(Entry).get(decision.target))
        }
        self._kept: set[_Idea] = set()
        self.records: list[Record] = []

    def put(self, entry: Entry) -> Entry | None:
        """Return the stored form of `entry`, to cite by id; `None` if its idea was forgotten."""
        idea = _idea(entry)
        if idea in self._forgotten:
            return None
        self._kept.add(idea)
        versions = self._latest.get(idea, [])
        if len(versions) == 1 and versions[0].id not in self._retired and _says_the_same(versions[0], entry):
            return versions[0]
        stored = replace(entry, supersedes=tuple(sorted({*entry.supersedes, *(old.id for old in versions)})))
        self._latest[idea] = [stored]
        self.records.append(stored)
        return stored

    def retire_the_rest(self, engine: str, levels: Iterable[str], source: str = "") -> None:
        """Retire that engine's standing entries at those levels that were not `put` again."""
        wanted = set(levels)
        self.records += [
            Decision(action=RETIRE, target=entry.id, reason="its evidence no longer holds")
            for entry in self._standing
            if (entry.engine, entry.source) == (engine, source)
            and entry.level in wanted
            and _idea(entry) not in self._kept
        ]


def _idea(entry: Entry) -> _Idea:
    return entry.level, entry.engine, entry.source, entry.key


def _latest_versions(entries: Iterable[Entry]) -> dict[_Idea, list[Entry]]:
    every = list(entries)
    superseded = {old for entry in every for old in entry.supersedes}
    latest = defaultdict(list)
    for entry in every:
        if entry.id not in superseded:
            latest[_idea(entry)].append(entry)
    return latest


def _says_the_same(old: Entry, new: Entry) -> bool:
    return (old.content, old.applicability, old.evidence) == (new.content, new.applicability, new.evidence)
