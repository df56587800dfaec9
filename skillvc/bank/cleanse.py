"""Rewriting segments without what is damaged or purged."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from skillvc.bank.censor import Censor, is_note
from skillvc.bank.citations import CITATION_FAULTS, Citations
from skillvc.bank.records import Record
from skillvc.bank.segments import segment_path, to_line
from skillvc.bank.store import Bank
from skillvc.bank.verify import Problem, list_files, read_segments
from skillvc.git.values import Mode, TreeEntry

Files = dict[str, TreeEntry]


class Cleansed(NamedTuple):
    files: Files
    censored: int  # how many records a purge changed or removed


def find_problems(bank: Bank, files: Mapping[str, TreeEntry], known: Bank | None = None) -> list[Problem]:
    """Check these files, whose records may also cite those of the bank `known`."""
    citations, problems = Citations(bank.repo.objects, known), []
    for segment in read_segments(bank.repo.objects, files):
        problems += segment.problems
        citations.note(segment)
    return problems + citations.problems()


def censor_files(bank: Bank, files: Mapping[str, TreeEntry], censor: Censor) -> Cleansed:
    """Apply purges. The result depends on the input alone, so clones that do the same get the same files."""
    if not censor:
        return Cleansed(dict(files), 0)
    kept: Files = {}
    notes: list[Record] = []
    censored = set()
    for segment in read_segments(bank.repo.objects, files):
        lines = []
        for record, line in segment.lines:
            allowed = censor.apply(record)
            notes += [each for each in allowed if is_note(each) and each is not record]
            if allowed and allowed[0] is record:
                lines.append(line)
            else:
                censored.add(record.id)
                lines += [to_line(each) for each in allowed if not is_note(each)]
        kept |= _write_lines(bank, segment.path, lines)
    if not notes:
        return Cleansed(kept, len(censored))
    # Entries of all levels lie mixed, so one that cites what has just gone may have been passed.
    again = censor_files(bank, kept, censor)
    return Cleansed(again.files | bank.write_records(notes), len(censored) + again.censored)


def without_problems(
    bank: Bank, files: Mapping[str, TreeEntry], known: Bank | None = None, *, cascade: bool = True
) -> Files:
    """Leave out each faulty line or file, and with `cascade`, in turn whatever cited it."""
    kept = dict(files)
    while problems := [
        each for each in find_problems(bank, kept, known) if cascade or each.code != "broken-citation"
    ]:
        faulty = {problem.path: kept[problem.path] for problem in problems}
        kept = {path: file for path, file in kept.items() if path not in faulty}
        kept |= _without(bank, faulty, {each.record for each in problems if each.code in CITATION_FAULTS})
    return kept


def leave_out_faults(bank: Bank, *, cascade: bool) -> None:
    """Commit the bank without its faults. Its history keeps them, unless they are a purge's leftovers."""
    for _ in bank.attempts():
        if bank.tip is None:
            return
        files = list_files(bank.repo.objects, bank.tree)
        sound = without_problems(bank, files, cascade=cascade)
        cleansed = censor_files(bank, sound, Bank(bank.repo, bank.write_commit(sound, [], "Draft")).censor)
        if cleansed.files == files:
            return
        parents = [] if cleansed.censored else [bank.tip]
        if bank.swap(bank.write_commit(cleansed.files, parents, "Leave out faulty records"), "repair"):
            return


def _without(bank: Bank, files: Mapping[str, TreeEntry], ids: Collection[str]) -> Files:
    kept: Files = {}
    for segment in read_segments(bank.repo.objects, files):
        kept |= _write_lines(
            bank, segment.path, [line for record, line in segment.lines if record.id not in ids]
        )
    return kept


def _write_lines(bank: Bank, old_path: str, lines: list[bytes]) -> Files:
    if not lines:
        return {}
    blob = bank.repo.objects.write_blob(b"\n".join([*lines, b""]))
    return {segment_path(old_path.partition("/")[0], blob): TreeEntry(blob, Mode.FILE)}
