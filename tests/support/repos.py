"""Real git repositories for tests, driven through the real git program and command line."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

START_TIME = 1_700_000_000


def skill_md(name, body="# Title\n\nDo the thing.\n", description="Does the thing. Use when asked to."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}"


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def run_skillvc(*arguments, cwd, code=0, env=None, stdin=""):
    """Run the command line in a new process. `code=None` accepts any exit code."""
    done = subprocess.run(
        [sys.executable, "-m", "skillvc", *map(str, arguments)],
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
        env={**os.environ, "SKILLVC_DEBUG": "1", **(env or {})},
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return Result(done.returncode, done.stdout, done.stderr)


class GitRepo:
    def __init__(self, path):
        self.path = Path(path)
        self.clock = START_TIME

    @classmethod
    def init(cls, path, *options):
        Path(path).mkdir(parents=True, exist_ok=True)
        repo = cls(path)
        repo.git("init", "-q", "-b", "main", *options)
        return repo

    @classmethod
    def clone(cls, origin, path, *options):
        subprocess.run(
            ["git", "clone", "-q", *options, str(origin), str(path)], check=True, capture_output=True
        )
        return cls(path)

    def git(self, *arguments, check=True, stdin=None):
        self.clock += 60
        dates = {f"GIT_{role}_DATE": f"{self.clock} +0000" for role in ("AUTHOR", "COMMITTER")}
        done = subprocess.run(
            ["git", *map(str, arguments)],
            cwd=self.path,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env={**os.environ, **dates},
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout.rstrip("\n")

    def write(self, files):
        """Write text or bytes at each path, or delete the file where the value is None."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def commit(self, message, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.head

    def move(self, old, new):
        (self.path / new).parent.mkdir(parents=True, exist_ok=True)
        self.git("mv", old, new)

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def skillvc(self, *arguments, **options):
        return run_skillvc(*arguments, cwd=self.path, **options)
