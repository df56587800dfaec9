"""The entries that ship with skillvc, so that a repository with little history has experience to draw on."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from skillvc.bank.records import Entry, Level
from skillvc.bank.store import Bank

SOURCE = "starter"
ENGINE = "model-labelled"


def starter_entries() -> list[Entry]:
    """List the patterns, then the insights. They are never stored in a repository's bank."""
    return list(_load())


def citable_entries(bank: Bank) -> dict[str, Entry]:
    """Give all that a proposal can cite, by id: the starter entries and the bank's own."""
    return {entry.id: entry for entry in _load()} | bank.all(Entry)


@cache
def _load() -> tuple[Entry, ...]:
    data = tomllib.loads(files("skillvc.distill").joinpath("starter.toml").read_text("utf-8"))
    # The upstream diffs are not shipped, so a pattern's evidence is its commits.
    patterns = {key: _entry("pattern", key, row, row["commits"]) for key, row in data["patterns"].items()}
    insights = [
        _entry("skill-insight", key, row, [patterns[name].id for name in row["patterns"]])
        for key, row in data["insights"].items()
    ]
    return (*patterns.values(), *insights)


def _entry(level: Level, key: str, row: dict[str, Any], evidence: list[str]) -> Entry:
    return Entry(
        level=level,
        engine=ENGINE,
        source=SOURCE,
        key=key,
        content=row["content"],
        applicability=row["applicability"],
        evidence=tuple(evidence),
        commits=tuple(row["commits"]),
        support=len(row["commits"]),
        details={name: row[name] for name in ("question", "precedent", "time")}
        | {"avoid": row.get("avoid", False)},
    )
