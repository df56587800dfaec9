"""Repository paths: relative, with forward slashes, and "." for the root."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase

ROOT = "."


def join(folder: str, name: str) -> str:
    return name if folder == ROOT else f"{folder}/{name}"


def parent(path: str) -> str:
    return path.rpartition("/")[0] or ROOT


def basename(path: str) -> str:
    return path.rpartition("/")[2]


def is_inside(path: str, folder: str) -> bool:
    """Tell whether `path` is `folder` or lies below it."""
    return folder in (ROOT, path) or path.startswith(folder + "/")


def relative_to(path: str, folder: str) -> str:
    """Strip `folder` from a path that lies below it."""
    return path if folder == ROOT else path[len(folder) + 1 :]


def matches_any(path: str, patterns: Iterable[str]) -> bool:
    """Tell whether a glob matches `path` or a folder above it. One with no slash matches at any depth."""
    for written in patterns:
        pattern = posixpath.normpath(written.replace("\\", "/")).strip("/").removesuffix("/**")
        forms = {pattern, pattern.replace("**/", "")}
        if "/" not in written.rstrip("/"):
            forms.add(f"*/{pattern}")
        if any(fnmatchcase(path, form) or fnmatchcase(path, f"{form}/*") for form in forms):
            return True
    return False
