import json
from contextlib import chdir

import pytest

from skillvc.cli.main import run
from skillvc.trajectories.read import read_trajectories
from tests.rules.pools import write_pool
from tests.support.repos import Result


@pytest.fixture
def rules(capsys, tmp_path, monkeypatch):
    """Run `skillvc rules ...` in this process, since SciPy takes a second to import in a new one."""
    monkeypatch.setenv("SKILLVC_DEBUG", "1")

    def invoke(*arguments, cwd=tmp_path, code=0):
        with chdir(cwd):
            actual = run(["rules", *map(str, arguments)])
        result = Result(actual, *capsys.readouterr())
        assert code is None or actual == code, result.stdout + result.stderr
        return result

    return invoke


@pytest.fixture
def pool_file(tmp_path):
    return write_pool(tmp_path / "runs.jsonl")


@pytest.fixture(scope="session")
def real_pool(shared_data):
    return read_trajectories([shared_data / "trajectories/pool.tar.xz"], with_text=False)


@pytest.fixture(scope="session")
def expected(shared_data):
    return json.loads((shared_data / "trajectories/expected.json").read_text())
