"""Timing commands side by side. Each runs in a new process, and the best of several runs counts."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SKILLVC = [str(Path(sys.executable).with_name("skillvc"))]


@dataclass(frozen=True)
class Measurement:
    wall: float
    cpu: float
    megabytes: float


def measure(
    command: Sequence[str], cwd: Path, runs: int = 5, prepare: Callable[[], object] | None = None
) -> Measurement:
    """Run `command`, calling `prepare` before each run. Exit code 1, a failed check, is a result too."""
    results = []
    # An installed package has its bytecode, so compiling it is no part of a run.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    for _ in range(runs):
        if prepare:
            prepare()
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=cwd, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            sys.exit(f"{' '.join(command)} exited with {process.returncode}")
        results.append(Measurement(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return Measurement(
        min(result.wall for result in results),
        min(result.cpu for result in results),
        max(result.megabytes for result in results),
    )


def data_folder() -> Path:
    place = os.environ.get("SKILLVC_TEST_DATA")
    if not place:
        sys.exit("Set SKILLVC_TEST_DATA to the folder of real test data.")
    return Path(place).resolve()


def clone(name: str, destination: Path) -> Path:
    bundle = data_folder() / "repos" / f"{name}.bundle"
    subprocess.run(["git", "clone", "-q", str(bundle), str(destination)], check=True)
    return destination


def verdict(label: str, value: float, target: str, met: bool) -> None:
    print(f"{label}: {value:.2f} (target {target}) {'met' if met else 'MISSED'}")
