import json
from dataclasses import dataclass

import pytest

from skillvc.cli.main import run


@dataclass
class Checked:
    code: int
    document: dict

    @property
    def findings(self):
        return [finding for finding in self.document["findings"] if finding["severity"] != "note"]

    @property
    def codes(self):
        return [finding["code"] for finding in self.findings]

    @property
    def only(self):
        assert len(self.findings) == 1, self.findings
        return self.findings[0]


@pytest.fixture
def check(repo, monkeypatch, capsys):
    """Run `skillvc check --json` in this process, which is ten times cheaper than a new one."""

    def run_check(*arguments, cwd=None):
        monkeypatch.chdir(cwd or repo.path)
        monkeypatch.setenv("SKILLVC_DEBUG", "1")
        code = run(["check", "--json", *map(str, arguments)])
        output = capsys.readouterr()
        assert code in (0, 1, 2), output.err
        return Checked(code, json.loads(output.out))

    return run_check


@pytest.fixture
def staged(repo, check):
    def stage_and_check(files=None, *arguments):
        repo.write(files or {})
        repo.git("add", "-A")
        return check("--staged", *arguments)

    return stage_and_check
