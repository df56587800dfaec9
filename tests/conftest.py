"""Every test runs in a sealed home, with no keys and no git settings of the machine's."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.repos import GitRepo

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

GIT_CONFIG = """\
[user]
name = Test Maintainer
email = maintainer@example.com
[init]
defaultBranch = main
[gc]
auto = 0
[advice]
detachedHead = false
"""


def pytest_configure():
    # A job started in the background ignores Ctrl-C, and so would every command that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def sealed_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(GIT_CONFIG)
    # Tests that install packages still need the machine's package index.
    pip_config = [Path.home() / ".config/pip/pip.conf", Path.home() / ".pip/pip.conf"]
    with pytest.MonkeyPatch.context() as patch:
        for path in pip_config:
            if path.is_file() and "PIP_CONFIG_FILE" not in os.environ:
                patch.setenv("PIP_CONFIG_FILE", str(path))
        for name in list(os.environ):
            is_ours = name.startswith("SKILLVC_") and name != "SKILLVC_TEST_DATA"
            is_provider = name.startswith(("ANTHROPIC_", "OPENAI_")) or name.endswith("_API_KEY")
            if is_ours or is_provider or name.startswith(("GIT_", "XDG_", "GITHUB_", "NO_COLOR")):
                patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GIT_ALLOW_PROTOCOL", "file")
        patch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
        yield home


@pytest.fixture
def repo(tmp_path):
    return GitRepo.init(tmp_path / "repo")


@pytest.fixture(scope="session")
def shared_data():
    place = os.environ.get("SKILLVC_TEST_DATA")
    if not place or not Path(place).is_dir():
        pytest.skip("SKILLVC_TEST_DATA does not name the folder of real test data")
    return Path(place)


@pytest.fixture
def real_repo(shared_data, tmp_path):
    """Clone one of the real skill histories, at its head or at a commit."""

    def clone(name, commit=None, folder=None):
        repo = GitRepo.clone(shared_data / "repos" / f"{name}.bundle", tmp_path / (folder or name))
        if commit:
            repo.git("checkout", "-q", "-B", "main", commit)
        return repo

    return clone
