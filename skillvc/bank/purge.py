"""Removing something from the bank and from its history, in a way that other clones repeat."""

import shutil
import time
from collections.abc import Sequence
from typing import Any

from skillvc.bank.censor import MARKER, SHORTEST_TEXT, Censor, Fingerprint
from skillvc.bank.cleanse import Files, censor_files, find_problems
from skillvc.bank.entries import versions_of
from skillvc.bank.index import INDEX_FOLDER
from skillvc.bank.records import (
    PURGE,
    Decision,
    Entry,
    Event,
    Record,
    SharedEvent,
    SharedUpdate,
    Source,
    Update,
)
from skillvc.bank.store import BANK_REF, Bank
from skillvc.bank.verify import list_files
from skillvc.core.errors import SkillvcError
from skillvc.git.repository import Repo


def purge_of_text(secret: str) -> Decision:
    """Decide to purge a text wherever it stands, now and later. A diff parts lines, so each counts alone."""
    lines = {line.strip() for line in secret.splitlines()}
    texts = sorted(line for line in lines if len(line) >= SHORTEST_TEXT and line not in MARKER)
    if not texts:
        raise SkillvcError(
            "text-too-short",
            f"A text of fewer than {SHORTEST_TEXT} characters would match far more than the secret.",
            "Give more of it, or purge the record by its id.",
        )
    return _purge("", {"texts": [Fingerprint.of(text)._asdict() for text in texts]})


def purge_of_record(bank: Bank, record: Record) -> Decision:
    """Decide to purge a record, with what it was made from. The censor follows it up to what cites them."""
    if isinstance(record, Source):
        return _purge(record.id, {"sources": [record.name]})
    ids = {entry.id for entry in versions_of(bank, record)} if isinstance(record, Entry) else {record.id}
    entries = bank.all(Entry)
    for _ in range(3):  # the levels below a domain insight
        ids |= {cited for known in ids if known in entries for cited in entries[known].evidence}
    events = [event for kind in (Event, SharedEvent) for event in bank.stream(kind, ids)]
    ids |= {event.update for event in events}
    pairs = {update.tree_pair for kind in (Update, SharedUpdate) for update in bank.stream(kind, ids)}
    ids |= {
        each.id for kind in (Update, SharedUpdate) for each in bank.stream(kind) if each.tree_pair in pairs
    }
    ids |= {each.id for kind in (Event, SharedEvent) for each in bank.stream(kind) if each.update in ids}
    return _purge(record.id, {"records": sorted(ids), "tree_pairs": sorted(pairs)})


def purge(bank: Bank, decisions: Sequence[Decision], *, dry_run: bool = False) -> int:
    """Replace the branch by one commit without what the decisions purge. Give how many records changed."""
    for _ in bank.attempts():
        files = list_files(bank.repo.objects, bank.tree)
        _refuse_if_damaged(bank, files)
        censor = Censor([*bank.censor.decisions, *decisions])
        cleansed = censor_files(bank, files, censor)
        if dry_run:
            break
        added = bank.write_records(
            [allowed for decision in decisions for allowed in censor.apply(decision)[:1]]
        )
        if bank.swap(bank.write_commit(cleansed.files | added, [], "Start again after a purge"), "purge"):
            drop_traces(bank.repo, BANK_REF)
            break
    return cleansed.censored


def drop_traces(repo: Repo, ref: str) -> None:
    """Let go of the history before a purge, so that `git gc` can delete it."""
    repo.git("reflog", "expire", "--expire=all", ref, check=False)
    shutil.rmtree(repo.cache_dir / INDEX_FOLDER, ignore_errors=True)


def _purge(target: str, details: dict[str, Any]) -> Decision:
    return Decision(action=PURGE, target=target, time=int(time.time()), details=details)


def _refuse_if_damaged(bank: Bank, files: Files) -> None:
    # The history is about to go, and with it the only way to recover what is damaged.
    if find_problems(bank, files):
        raise SkillvcError(
            "damaged-bank", "The bank is damaged, so it was not purged.", "Run `skillvc fsck --repair` first."
        )
