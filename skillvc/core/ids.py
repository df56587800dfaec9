"""Content-derived ids, and finding one by its prefix."""

import hashlib
import json
from collections.abc import Iterable

from skillvc.core.errors import SkillvcError

ID_LENGTH = 16
SHORT_LENGTH = 8
_MATCHES_SHOWN = 5
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def make_id(*parts: object) -> str:
    """Hash JSON-able parts. Stored ids depend on this recipe, so it can never change."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode("ascii")).hexdigest()[:ID_LENGTH]


def short(identifier: str) -> str:
    """Abbreviate a record id, a commit id or a `repository@commit` citation."""
    repository, at, rest = identifier.rpartition("@")
    return repository + at + rest[:SHORT_LENGTH]


def find_by_prefix(prefix: str, ids: Iterable[str], noun: str, next_step: str) -> str:
    """Return the one id that starts with `prefix`. `next_step` says where the user can list them."""
    wanted = prefix.strip().lower()
    matches = sorted({candidate for candidate in ids if wanted and candidate.startswith(wanted)})
    if not matches:
        raise SkillvcError("unknown-id", f"No {noun} has an id that starts with {prefix!r}.", next_step)
    if len(matches) > 1:
        shown = ", ".join(matches[:_MATCHES_SHOWN])
        raise SkillvcError(
            "ambiguous-id", f"{prefix!r} matches {len(matches)} ids ({shown}).", "Give more of the id."
        )
    return matches[0]
