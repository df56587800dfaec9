"""Where one commit, or the change not yet committed, moved the files that it deleted."""

from functools import cache, cached_property

from skillvc.core.errors import SkillvcError
from skillvc.core.paths import basename, join, parent, relative_to
from skillvc.git.renames import pair_files
from skillvc.git.repository import Repo
from skillvc.git.values import TreeEntry
from skillvc.skill.bundles import is_installed, owning_bundle
from skillvc.skill.files import FileTree, GitTree

PENDING = ""  # stands for the commit that is not yet made


class Steps:
    def __init__(self, repo: Repo, head: str, tree: FileTree) -> None:
        self._repo = repo
        self._head = head
        self._tree = tree
        self.step = cache(self._read_step)

    def successor(self, commit: str, path: str) -> str | None:
        """Give the path that `commit` moved `path` to; `None` if it was deleted, or objects are missing."""
        try:
            return self.step(commit).successor(path)
        except SkillvcError:
            return None

    def existed_before(self, commit: str, path: str) -> bool:
        try:
            return self.step(commit).before.mode(path) is not None
        except SkillvcError:
            return True  # the answer that leads to no edit

    def _read_step(self, commit: str) -> "Step":
        objects = self._repo.objects
        if commit != PENDING:
            made = objects.commit(commit)
            return Step(GitTree.at(objects, made.parents[0]), GitTree(objects, made.tree))
        if isinstance(self._tree, GitTree):
            return Step(GitTree.at(objects, self._head), self._tree)
        return Step(GitTree.at(objects, self._head), GitTree(objects, self._repo.git("write-tree").text))


class Step:
    def __init__(self, before: GitTree, after: GitTree) -> None:
        self.before = before
        self.after = after
        self._gone: dict[str, TreeEntry] = {}
        self._came: dict[str, TreeEntry] = {}
        for path, old, new in before.objects.changes(before.tree_id, after.tree_id):
            if old and not new and not is_installed(path):
                self._gone[path] = old
            elif new and not old and not is_installed(path):
                self._came[path] = new

    def successor(self, path: str) -> str | None:
        old_bundle = owning_bundle(path, self.moved_bundles)
        if old_bundle:
            new_bundle = self.moved_bundles[old_bundle]
            kept = join(new_bundle, relative_to(path, old_bundle))
            if self.after.mode(kept):
                return kept
            if is_manifest(path):
                return next(new for new in self._came if is_manifest(new) and parent(new) == new_bundle)
        # A SKILL.md that became a reference file was merged into another skill, not moved.
        return None if is_manifest(path) else self._moved_files.get(path)

    @cached_property
    def moved_bundles(self) -> dict[str, str]:
        from skillvc.history.lineage import pair_bundles

        gone, came = (
            {parent(path): tree.object_id(parent(path)) for path in paths if is_manifest(path)}
            for tree, paths in ((self.before, self._gone), (self.after, self._came))
        )
        return pair_bundles(self.before.objects, gone, came)[0]

    @cached_property
    def _moved_files(self) -> dict[str, str]:
        return pair_files(self.before.objects, self._gone, self._came)


def is_manifest(path: str) -> bool:
    return basename(path).lower() == "skill.md"
