"""Withdrawing an entry or a source, for every clone."""

import time

from skillvc.bank.entries import forget_entry
from skillvc.bank.records import FORGET, RECORD_TYPES, Decision, Entry, Record, Source
from skillvc.bank.sources import decide_on_source, latest_sources
from skillvc.bank.store import Bank
from skillvc.core.errors import SkillvcError
from skillvc.core.ids import find_by_prefix
from skillvc.core.secrets import redact


def find_target(bank: Bank, wanted: str) -> Record:
    """Find a source by its name or location, or any record by the start of its id."""
    for source in latest_sources(bank).values():
        if wanted in (source.name, source.location):
            return source
    kinds = {record_id: kind for kind in reversed(RECORD_TYPES) for record_id in bank.ids(kind)}
    where = "`skillvc bank list`, `skillvc log` and `skillvc source list` show what there is."
    record_id = find_by_prefix(wanted, kinds, "entry, source or other record", where)
    return next(bank.stream(kinds[record_id], {record_id}))


def withdrawal(bank: Bank, record: Record, reason: str) -> Decision:
    if isinstance(record, Source):
        return decide_on_source(bank, FORGET, record, redact(reason))
    if isinstance(record, Entry):
        return forget_entry(record, redact(reason), int(time.time()))
    raise SkillvcError(
        "not-forgettable",
        f"{record.id} is one of the bank's {record.folder()}, and only entries and sources can be withdrawn.",
        "If it holds a secret, add --purge.",
    )
