import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvc.trajectories.actions import actions_of, command_actions
from skillvc.trajectories.model import Step

REWRITE = "p = 'pkg/a.py'\ntext = open(p).read()\nopen(p, 'w').write(text)"


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("cd /x; pwd; export A=1", []),
        (
            "cd x && A=1 timeout 60 python3 -m pytest -q tests/test_a.py 2>&1 | tail",
            ["run_test tests/test_a.py"],
        ),
        ("nl -ba /testbed/pkg/a.py | sed -n '1,9p'", ["read pkg/a.py"]),
        ("sed -n '1,9p' ./pkg/a.py; head -n 20 pkg/a.py", ["read pkg/a.py"] * 2),
        ("grep -rn 'a && b; c' pkg || true", ["search a && b; c"]),
        ("find . -name '*.py' | xargs grep -l thing", ["search *.py", "search thing"]),
        (
            "cat <<'E' > repro.py && python repro.py\npytest; rm x\nE",
            ["edit repro.py", "run_script repro.py"],
        ),
        ("cat > pkg/a.py <<E\nx\nE\nls pkg", ["edit pkg/a.py", "search pkg"]),
        ("echo x | tee pkg/a.py > /dev/null", ["other ", "edit pkg/a.py"]),
        ("pytest | tee run.log", ["run_test "]),
        ("sed -i.bak 's/a/b/' pkg/a.py", ["edit pkg/a.py"]),
        ("git apply <<E\n--- a/pkg/a.py\n+++ b/pkg/a.py\nE", ["edit pkg/a.py"]),
        (f"python - <<'E'\n{REWRITE}\nE", ["edit pkg/a.py"]),
        ("python -c 'import pkg.a'", ["run_script "]),
        ("python tests/runtests.py admin; ./bin/test; go test ./...; npm run test", ["run_test "] * 4),
        ("python -m pip install -q numpy", ["install numpy"]),
        ("git -C app log -S x", ["git log"]),
        ("bash -lc 'cd x && cat a.py'", ["read a.py"]),
        ("for f in a b; do (cat a.py); done # pytest", ["read a.py"]),
        ("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff", ["submit ", "git diff"]),
    ],
)
def test_commands_become_actions(line, wanted):
    assert [f"{action.kind} {action.target}" for action in command_actions(line)] == wanted


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("pkg/a.py", "source"),
        ("calc.py", "source"),
        ("pkg/tests/test_a.py", "test"),
        ("src/a.test.ts", "test"),
        ("/workspace/org__app__1.0/reproduce_bug.py", "scratch"),
        ("/tmp/a.py", "scratch"),
        ("docs/usage.txt", "docs"),
    ],
)
def test_files_have_roles(path, role):
    assert command_actions(f"cat {path}")[0].role == role


def test_running_a_script_that_rewrites_a_file_is_the_edit():
    steps = [Step(f"cat <<'E' > modify_a.py\n{REWRITE}\nE"), Step("python modify_a.py")]
    assert [(step[0].kind, step[0].role) for step in actions_of(steps)] == [
        ("edit", "scratch"),
        ("edit", "source"),
    ]


def test_very_deep_nesting_is_survived():
    assert len(command_actions("(" * 5000 + "ls" + ")" * 5000 + "; cat a.py")) >= 1


def test_a_long_chain_keeps_every_command():
    assert len(command_actions(" && ".join(["ls"] * 150))) == 150


PIECES = [
    "cat",
    "<<E",
    "\n",
    "E",
    "|",
    "&&",
    ">",
    "'",
    '"',
    "$(",
    ")",
    "git",
    "-C",
    "python",
    "-m",
    "timeout",
    "\ud800",
]


@given(st.lists(st.sampled_from(PIECES), max_size=10))
def test_broken_shell_gives_no_more_actions_than_words(pieces):
    assert len(command_actions(" ".join(pieces))) <= len(pieces)
