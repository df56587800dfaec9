"""Pairing deleted files with added ones, scoring similarity the way git does."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from skillvc.core.paths import basename, parent
from skillvc.git.values import TreeEntry

if TYPE_CHECKING:
    from skillvc.git.objects import ObjectStore

# A little under git's 50%, so that whatever git shows as a rename is one here too.
RENAME_THRESHOLD = 0.4
_MAX_PAIRS = 1_000_000  # git's own limit
_MAX_BYTES = 1_000_000
_CHUNK = re.compile(rb"[^\n]{0,63}\n|[^\n]{1,64}")


class Likeness(NamedTuple):
    score: float
    old: str
    new: str


def pair_files(
    objects: "ObjectStore", deleted: Mapping[str, TreeEntry], added: Mapping[str, TreeEntry]
) -> dict[str, str]:
    """Map the old path of each renamed file to its new one."""
    pairs = best_pairs(identical(deleted, added))
    taken = set(pairs.values())
    old = {path: entry for path, entry in deleted.items() if path not in pairs}
    new = {path: entry for path, entry in added.items() if path not in taken}
    return pairs | best_pairs(
        match for match in similar(objects, old, new) if match.score >= RENAME_THRESHOLD
    )


def identical(old: Mapping[str, TreeEntry], new: Mapping[str, TreeEntry]) -> list[Likeness]:
    by_id = defaultdict(list)
    for path, entry in old.items():
        by_id[entry.id].append(path)
    return [Likeness(1.0, source, path) for path, entry in new.items() for source in by_id[entry.id]]


def similar(
    objects: "ObjectStore", old: Mapping[str, TreeEntry], new: Mapping[str, TreeEntry]
) -> list[Likeness]:
    """Score each pair that shares any text: the bytes in common, over the larger file's size."""
    if not 0 < len(old) * len(new) <= _MAX_PAIRS:
        return []
    holders: dict[bytes, list[tuple[str, int]]] = defaultdict(list)
    sizes = {}
    for path, entry in old.items():
        sizes[path], chunks = _chunks(objects, entry)
        for chunk, count in chunks.items():
            holders[chunk].append((path, count))
    scores = []
    for path, entry in new.items():
        size, chunks = _chunks(objects, entry)
        shared: dict[str, int] = defaultdict(int)
        for chunk in chunks.keys() & holders.keys():
            for source, count in holders[chunk]:
                shared[source] += len(chunk) * min(count, chunks[chunk])
        scores += [
            Likeness(common / max(size, sizes[source]), source, path) for source, common in shared.items()
        ]
    return scores


def best_pairs(candidates: Iterable[Likeness]) -> dict[str, str]:
    """Pair greedily, the most alike first. A kept name or folder name breaks ties."""

    def preference(match: Likeness) -> tuple[float, bool, bool, str, str]:
        renamed = basename(match.old) != basename(match.new)
        rehomed = basename(parent(match.old)) != basename(parent(match.new))
        return -match.score, renamed, rehomed, match.old, match.new

    pairs: dict[str, str] = {}
    taken = set()
    for _, old, new in sorted(candidates, key=preference):
        if old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)
    return pairs


def _chunks(objects: "ObjectStore", entry: TreeEntry) -> tuple[int, Counter[bytes]]:
    if not entry.mode.is_file or objects.size(entry.id) > _MAX_BYTES:
        return 0, Counter()
    data = objects.blob(entry.id).replace(b"\r\n", b"\n")
    return len(data), Counter(_CHUNK.findall(data))
