"""Verifying the bank: its format, its ids, its citations, and that what was purged stays out."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from skillvc.bank.cleanse import find_problems
from skillvc.bank.records import RECORD_TYPES
from skillvc.bank.store import Bank
from skillvc.bank.verify import Problem, list_files, read_segments


class Verdict(NamedTuple):
    commit: str | None
    records: Counter[str]  # by folder
    problems: list[Problem]

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": not self.problems,
            "commit": self.commit,
            "records": {kind.folder(): self.records[kind.folder()] for kind in RECORD_TYPES},
            "problems": [problem._asdict() for problem in self.problems],
        }


def fsck(bank: Bank) -> Verdict:
    files = list_files(bank.repo.objects, bank.tree)
    problems = find_problems(bank, files)
    if problems:
        return Verdict(bank.tip, Counter(), problems)
    records = Counter({kind.folder(): len(bank.ids(kind)) for kind in RECORD_TYPES})
    return Verdict(bank.tip, records, list(_survivors(bank)))


def _survivors(bank: Bank) -> Iterator[Problem]:
    """Find what a purge should have removed, as after a merge that was made by hand."""
    objects = bank.repo.objects
    for segment in read_segments(objects, list_files(objects, bank.tree) if bank.censor else {}):
        for record, _ in segment.lines:
            if bank.censor.clean(record) is not record:
                yield Problem(
                    "purged-record", segment.path, f"record {record.id} holds what was purged", record.id
                )
