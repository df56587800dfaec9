"""A cached index of the standing entries, so that counting or searching a large bank need not load it."""

import json
import os
import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

from skillvc import __version__
from skillvc.bank.entries import active_entries
from skillvc.bank.records import LEVELS, Decision, Entry
from skillvc.bank.search import best_first, searched_text, terms
from skillvc.bank.segments import from_line, to_line
from skillvc.bank.store import Bank
from skillvc.core.ids import make_id

INDEX_FOLDER = "index"
_T = TypeVar("_T")
_SCHEMA = """
CREATE TABLE totals (counts TEXT, length INTEGER);
CREATE TABLE entries (position INTEGER PRIMARY KEY, line BLOB);
CREATE TABLE postings (term TEXT PRIMARY KEY, holders BLOB) WITHOUT ROWID;
"""


def entry_counts(bank: Bank) -> dict[str, int]:
    """Count the standing entries at each level."""
    return _ask(bank, lambda index: _totals(index)[0])


def search_bank(
    bank: Bank, query: str, limit: int | None = None, levels: Collection[str] = ()
) -> list[tuple[float, Entry]]:
    """Give what `search_entries` would over all standing entries, less other levels and cut to `limit`."""

    def search(index: sqlite3.Connection) -> list[tuple[float, Entry]]:
        counts, length = _totals(index)
        postings = []
        for term in sorted(set(terms(query))):
            for (packed,) in index.execute("SELECT holders FROM postings WHERE term = ?", (term,)):
                numbers = iter(array("I", packed))
                postings.append(list(zip(numbers, numbers, numbers, strict=True)))
        # Entries lie in the order of their levels.
        level_at = [level for level in LEVELS for _ in range(counts[level])]
        ranked = best_first(postings, len(level_at), length)
        chosen = islice((pair for pair in ranked if not levels or level_at[pair[1]] in levels), limit)
        read = "SELECT line FROM entries WHERE position = ?"
        return [(score, from_line(Entry, index.execute(read, (at,)).fetchone()[0])) for score, at in chosen]

    return _ask(bank, search)


def _ask(bank: Bank, question: Callable[[sqlite3.Connection], _T]) -> _T:
    key = make_id(__version__, bank.folder_id(Entry), bank.folder_id(Decision))
    path = bank.repo.cache_dir / INDEX_FOLDER / f"{key}.sqlite"
    with suppress(sqlite3.Error, ValueError, TypeError):  # a missing or damaged cache is built again
        return _ask_file(path, question)
    entries = active_entries(bank)
    if entries:
        with suppress(OSError, sqlite3.Error):
            _save(entries, path)
            return _ask_file(path, question)
    with closing(sqlite3.connect(":memory:")) as index:
        _fill(index, entries)
        return question(index)


def _ask_file(path: Path, question: Callable[[sqlite3.Connection], _T]) -> _T:
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1&mode=ro", uri=True)) as index:
        return question(index)


def _totals(index: sqlite3.Connection) -> tuple[dict[str, int], int]:
    counts, length = index.execute("SELECT counts, length FROM totals").fetchone()
    return json.loads(counts), length


def _fill(index: sqlite3.Connection, entries: list[Entry]) -> None:
    postings: dict[str, array[int]] = defaultdict(lambda: array("I"))
    length = 0
    for position, entry in enumerate(entries):
        text = searched_text(entry).casefold()
        length += len(text)
        for term, count in Counter(terms(text)).items():
            postings[term].extend((position, count, len(text)))
    counts = dict.fromkeys(LEVELS, 0) | Counter(entry.level for entry in entries)
    index.executescript(_SCHEMA)
    index.execute("INSERT INTO totals VALUES (?, ?)", (json.dumps(counts), length))
    index.executemany("INSERT INTO entries VALUES (?, ?)", enumerate(map(to_line, entries)))
    index.executemany("INSERT INTO postings VALUES (?, ?)", sorted(postings.items()))
    index.commit()


def _save(entries: list[Entry], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    for old in path.parent.iterdir():
        old.unlink(missing_ok=True)
    draft = path.with_suffix(f".{os.urandom(4).hex()}.tmp")
    with closing(sqlite3.connect(draft)) as index:
        index.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        _fill(index, entries)
    draft.replace(path)
