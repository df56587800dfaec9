"""The benchmarks by name. Each is a module with `load`, and with `environment` if it is played."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from skillvc.core.errors import SkillvcError

if TYPE_CHECKING:
    from skillvc.evals.environments import Environment
    from skillvc.evals.task import Task

BENCHMARKS = ("searchqa", "officeqa", "alfworld", "spreadsheetbench", "bfcl")
_SIGNS = {
    "bfcl": ("BFCL_v*.json",),
    "alfworld": ("json_2.*", "valid_unseen", "games.tar.xz"),
    "spreadsheetbench": ("spreadsheet",),
    "officeqa": ("officeqa*.csv",),
}


def detect_benchmark(path: Path) -> str:
    """Recognise a benchmark by its file names. SearchQA's say nothing, so it must be named."""
    for name, signs in _SIGNS.items():
        if any(any(path.glob(sign)) if path.is_dir() else path.match(sign) and "." in sign for sign in signs):
            return name
    return ""


def load_benchmark(name: str, path: Path, categories: Sequence[str]) -> list["Task"]:
    if name not in BENCHMARKS:
        raise SkillvcError(
            "unknown-benchmark", f"{name!r} is not a benchmark.", f"Use {', '.join(BENCHMARKS)}."
        )
    tasks: list[Task] = _module(name).load(path, [category.casefold() for category in categories])
    return tasks


def open_environment(task: "Task") -> "Environment":
    environment: Environment = _module(task.environment).environment(task)
    return environment


def optional_package(name: str, purpose: str, next_step: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        missing = (error.name or name).partition(".")[0]
        raise SkillvcError(
            "package-missing", f"{purpose} needs {missing}, which is not installed.", next_step
        ) from error


def _module(name: str) -> ModuleType:
    return import_module(f"{__package__}.{name}")
