"""Questions about commits and branches that the git program answers best."""

from collections.abc import Iterable

from skillvc.core.text import encode
from skillvc.git.repository import Repo

LITERAL_PATHS = {"GIT_LITERAL_PATHSPECS": "1"}


def current_branch(repo: Repo) -> str | None:
    """Give the full name of the branch that HEAD is on; `None` when it is detached."""
    result = repo.git("symbolic-ref", "-q", "HEAD", check=False)
    return result.text if result.ok else None


def is_ancestor(repo: Repo, commit: str, descendant: str) -> bool:
    return repo.git("merge-base", "--is-ancestor", "--end-of-options", commit, descendant, check=False).ok


def is_abandoned(repo: Repo, commit: str) -> bool:
    """Tell whether this clone has `commit`, but only skillvc's own branches still lead to it."""
    if repo.resolve(commit) is None or is_ancestor(repo, commit, "HEAD"):
        return False
    holders = repo.refs(f"--contains={commit}", "refs/heads", "refs/remotes", "refs/tags")
    return all("/skillvc/proposals/" in ref for ref in holders)


def commits_touching(repo: Repo, tip: str, since: str, paths: Iterable[str]) -> list[str]:
    """List the non-merge commits after `since` that change any of `paths`, parents first.

    A `since` that this clone lacks sets no limit.
    """
    lines = [tip, *([f"^{since}"] if since else []), "--", *(path for path in paths if "\n" not in path)]
    options = ["--no-merges", "--full-history", "--topo-order", "--reverse", "--ignore-missing", "--stdin"]
    request = encode("".join(f"{line}\n" for line in lines))
    return repo.git("rev-list", *options, stdin=request, env=LITERAL_PATHS).text.split()
