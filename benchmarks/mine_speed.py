"""A first and a second `mine` on the longest real history, beside git and PyDriller.

Needs `pip install pydriller`, and SKILLVC_TEST_DATA.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import SKILLVC, clone, measure, verdict

PYDRILLER = """
from pydriller import Repository
for commit in Repository('.', only_no_merge=True).traverse_commits():
    for file in commit.modified_files:
        file.diff
"""


def main():
    with tempfile.TemporaryDirectory() as scratch:
        repo = clone("compound-engineering", Path(scratch) / "repo")

        def forget():
            subprocess.run(["git", "update-ref", "-d", "refs/heads/skillvc/bank"], cwd=repo, check=True)
            subprocess.run(["git", "prune", "--expire=now"], cwd=repo, check=True)
            shutil.rmtree(repo / ".git/skillvc", ignore_errors=True)

        results = {
            "git log -p -M": measure(["git", "log", "-p", "-M"], repo),
            "PyDriller": measure([sys.executable, "-c", PYDRILLER], repo, runs=2),
            "first mine": measure([*SKILLVC, "mine"], repo, prepare=forget),
            "second mine": measure([*SKILLVC, "mine"], repo, runs=10),
            "import pygit2, click": measure([sys.executable, "-c", "import pygit2, click"], repo, runs=10),
        }
    for name, result in results.items():
        print(f"{name:22} {result.wall:6.2f} s  {result.cpu:6.2f} s of CPU  {result.megabytes:4.0f} MB")
    git, driller, first, second, floor = results.values()
    verdict("first mine / git log", first.wall / git.wall, "at most 3", first.wall <= 3 * git.wall)
    verdict("PyDriller / first mine", driller.wall / first.wall, "at least 6", driller.wall >= 6 * first.wall)
    verdict("second mine / imports", second.wall / floor.wall, "under 2", second.wall < 2 * floor.wall)
    verdict("MB in the largest process", first.megabytes, "under 300", first.megabytes < 300)


if __name__ == "__main__":
    main()
