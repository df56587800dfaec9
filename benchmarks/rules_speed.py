"""`rules learn` offline, against merely parsing the same JSON, on copies of the real pool.

Usage: python benchmarks/rules_speed.py [--quick]

Four copies are 6,196 runs. Without --quick it also takes forty, which need 6 GB of disk.
"""

import json
import re
import shlex
import sys
import tarfile
import tempfile
from pathlib import Path

from measure import SKILLVC, Measurement, data_folder, measure, verdict

POOL_RUNS = 1549
ISSUE_END = re.compile(rb"(__[a-z-]+-\d+)")
PARSE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    json.loads(path.read_bytes())
"""


def add_copies(source: Path, folder: Path, copies: range) -> None:
    """Give each copy its own issue ids, or its runs would be left out as duplicates."""
    for path in source.rglob("*.json"):
        # JSON cannot hold a NUL, so it marks the places.
        name = ISSUE_END.sub(b"\\1\0", path.relative_to(source).as_posix().encode())
        data = ISSUE_END.sub(b"\\1\0", path.read_bytes())
        for copy in copies:
            target = folder / str(copy) / name.replace(b"\0", b"%02d" % copy).decode()
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data.replace(b"\0", b"%02d" % copy))


def time_learning(folder: Path, copies: int, runs: int) -> Measurement:
    command = shlex.join([*SKILLVC, "rules", "learn", "runs", "--offline", "--no-store", "--json"])
    result = measure(["sh", "-c", f"exec {command} > learned.json"], folder, runs)
    learned = json.loads((folder / "learned.json").read_text())
    if (learned["trajectories"], learned["without_outcome"]) != (copies * POOL_RUNS, 0):
        sys.exit(f"read {learned['trajectories']} runs, {learned['without_outcome']} without an outcome")
    return shown("rules learn", copies, result)


def shown(label: str, copies: int, result: Measurement) -> Measurement:
    figures = f"{result.wall:6.1f} s wall {result.cpu:6.1f} s CPU {result.megabytes:6.0f} MB"
    print(f"{copies * POOL_RUNS:6,} runs  {label:12} {figures}", flush=True)
    return result


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with tarfile.open(data_folder() / "trajectories/pool.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        add_copies(folder / "pool", folder / "runs", range(4))
        parsing = shown("json.loads", 4, measure([sys.executable, "-c", PARSE, "runs"], folder, runs=2))
        small = time_learning(folder, 4, runs=2)
        verdict("learning / parsing, CPU", small.cpu / parsing.cpu, "<= 5", small.cpu <= 5 * parsing.cpu)
        verdict("peak memory, MB", small.megabytes, "< 1024", small.megabytes < 1024)
        if "--quick" not in sys.argv:
            add_copies(folder / "pool", folder / "runs", range(4, 40))
            large = time_learning(folder, 40, runs=1)
            verdict("ten times the runs, CPU", large.cpu / small.cpu, "<= 10", large.cpu <= 10 * small.cpu)


if __name__ == "__main__":
    main()
