"""Every reason for which a change gives no event. The values are part of the JSON contract."""

from enum import StrEnum


class Skip(StrEnum):
    FORMATTING = "formatting"
    GENERATED = "generated"
    LOCK_FILE = "lock-file"
    RENAME = "rename-only"
    VERSION = "version-bump"
    MODE = "mode-only"
    BINARY = "binary"
    EMPTY = "empty-file"
    TOO_LARGE = "too-large"
    INSTALLED = "installed-package"
    HOUSEKEEPING = "repository-housekeeping"
    NESTED = "nested-skill"
    DUPLICATE = "duplicate"
    OURS = "skillvc-proposal"
    SHALLOW = "shallow-boundary"
    MISSING = "missing-object"


_WORDING: dict[str, str] = {
    Skip.FORMATTING: "only formatting or line wrapping changed",
    Skip.GENERATED: "a generated file changed",
    Skip.LOCK_FILE: "a lock file changed",
    Skip.RENAME: "files moved without changing",
    Skip.VERSION: "only a version number or date changed",
    Skip.MODE: "only a file's mode changed",
    Skip.BINARY: "a binary file, link or submodule changed",
    Skip.EMPTY: "an empty file came or went",
    Skip.TOO_LARGE: "the change is too large to read",
    Skip.INSTALLED: "installed packages changed",
    Skip.HOUSEKEEPING: "repository files that are no part of the skill changed",
    Skip.NESTED: "the change belongs to a skill inside this one",
    Skip.DUPLICATE: "the same change was made on another branch",
    Skip.OURS: "it came from a skillvc proposal",
    Skip.SHALLOW: "the clone is shallow, so the version before it is missing",
    Skip.MISSING: "git objects are missing",
}


def explain(reasons: str) -> str:
    """Put a comma-separated list of reasons into words."""
    return "; ".join(_WORDING.get(reason, reason) for reason in reasons.split(","))
