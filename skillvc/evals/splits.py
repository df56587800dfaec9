"""Seeded, disjoint train, validation and test splits."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skillvc.core.errors import SkillvcError
from skillvc.core.ids import make_id
from skillvc.core.text import plural
from skillvc.evals.task import Task

DEFAULT_SHARES = (0.4, 0.2, 0.4)
SUITE_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml", ".csv", ".tsv")
SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "dev": "validation",
    "test": "test",
}


class Splits(NamedTuple):
    train: tuple[Task, ...]
    validation: tuple[Task, ...]
    test: tuple[Task, ...]


def split_tasks(tasks: Sequence[Task], seed: int = 0, shares: Sequence[float] = DEFAULT_SHARES) -> Splits:
    """Keep the splits that the suite names, and deal the other tasks to the splits that it leaves empty.

    Each category is spread evenly, tasks that ask the same thing stay together, and the order of the
    suite's rows does not matter.
    """
    if len(shares) != len(Splits._fields) or min(shares) <= 0:
        raise SkillvcError("bad-split", "A split takes three positive shares.", "For example: 40,20,40.")
    groups = _shuffled_groups(tasks, seed)
    parts: dict[str, list[Task]] = {name: [] for name in Splits._fields}
    unassigned = []
    for group in groups:
        if name := max(task.split for task in group):
            parts[name] += group
        else:
            unassigned.append(group)

    empty = [name for name, part in parts.items() if not part]
    if empty and not unassigned:
        # The test split is never borrowed from while another is there to share.
        donor = next(name for name in Splits._fields if parts[name] or name == "test")
        unassigned, parts[donor] = _shuffled_groups(parts[donor], seed), []
        empty.append(donor)
    share_of = dict(zip(Splits._fields, shares, strict=True))
    for group in unassigned:
        neediest = min(empty or ["train"], key=lambda name: (len(parts[name]) / share_of[name], name))
        parts[neediest] += group

    if not all(parts.values()):
        raise SkillvcError(
            "suite-too-small",
            f"{plural(len(groups), 'distinct task')} cannot fill a train, a validation and a test split.",
            "Add tasks; `skillvc eval SKILL --draft` writes some from the skill's history.",
        )
    return Splits(*(_mixed(part, seed) for part in parts.values()))


def choose_tasks(
    tasks: Sequence[Task], subset: str | None, ids: Sequence[str], limit: int | None, seed: int
) -> list[Task]:
    """Narrow a suite to one split, to named tasks or to a seeded sample, keeping its order."""
    if unknown := set(ids) - {task.id for task in tasks}:
        raise SkillvcError("unknown-task", f"The suite has no task {min(unknown)!r}.", "Check --task.")
    chosen = list(tasks)
    if subset:
        named = [task for task in tasks if task.split == subset]
        chosen = named or getattr(split_tasks(tasks, seed), subset)
    chosen = [task for task in chosen if not ids or task.id in ids]
    if not chosen:
        raise SkillvcError("unknown-task", f"No such task is in the {subset} split.", "Leave out --subset.")
    kept = {task.id for task in _mixed(chosen, seed)[:limit]}
    return [task for task in tasks if task.id in kept]


def split_files(folder: Path) -> dict[str, Path]:
    """Find files such as `train.jsonl` or `val/items.json`, by the split that each holds."""
    found = {}
    for path in sorted(folder.iterdir()):
        file = path / "items.json" if path.is_dir() else path
        if path.stem.lower() in SPLIT_NAMES and file.suffix.lower() in SUITE_SUFFIXES and file.is_file():
            found[SPLIT_NAMES[path.stem.lower()]] = file
    return found


def _shuffled_groups(tasks: Sequence[Task], seed: int) -> list[list[Task]]:
    groups = defaultdict(list)
    for task in sorted(tasks, key=lambda task: (task.category, make_id(seed, task.id))):
        groups[task.content_id].append(task)
    return list(groups.values())


def _mixed(tasks: Sequence[Task], seed: int) -> tuple[Task, ...]:
    return tuple(sorted(tasks, key=lambda task: make_id("order", seed, task.id)))
