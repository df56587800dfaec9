"""The throw-away folders of one attempt: the skill's copy, and a work folder with the task's files."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from skillvc.evals.task import SkillFiles, Task
from skillvc.evals.versions import write_folder
from skillvc.git.values import File

_MAX_KEPT_BYTES = 16 * 1024 * 1024
_MAX_KEPT_FILES = 200
_NOT_OUTPUT = ("node_modules", "__pycache__", "venv")


class Scratch(NamedTuple):
    task: Task
    root: Path

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def skill(self) -> Path:
        return self.root / "skill"

    @property
    def variables(self) -> dict[str, str]:
        documents = {"SKILLVC_DOCUMENTS_DIR": str(self.task.documents)} if self.task.documents else {}
        return {
            "SKILLVC_SKILL_DIR": str(self.skill),
            "SKILLVC_WORK_DIR": str(self.work),
            "SKILLVC_TASK_ID": self.task.id,
            "PWD": str(self.work),
            **documents,
        }

    def outputs(self) -> dict[str, bytes]:
        """Read the files that the agent wrote or changed, as far as the limits allow."""
        written: dict[str, bytes] = {}
        room = _MAX_KEPT_BYTES
        for path in plain_files(self.work):
            name = path.relative_to(self.work).as_posix()
            with suppress(OSError):
                if path.stat().st_size <= room and (data := path.read_bytes()) != self.task.files.get(name):
                    written[name] = data
                    room -= len(data)
            if len(written) == _MAX_KEPT_FILES:
                break
        return written


@contextmanager
def scratch(task: Task, skill: SkillFiles | None, outputs: Mapping[str, bytes] = {}) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="skillvc-eval-", ignore_cleanup_errors=True) as root:
        place = Scratch(task, Path(root).resolve())
        write_folder(place.skill, skill or {})
        write_folder(place.work, {name: File(data) for name, data in {**task.files, **outputs}.items()})
        yield place


def plain_files(folder: Path) -> Iterator[Path]:
    """Yield regular files, passing over links, which could lead out, and tools' own folders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_OUTPUT)
        paths = (Path(parent, name) for name in sorted(names))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())
