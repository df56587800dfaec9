import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvc.rules.pool import Pool
from skillvc.rules.predicates import BadPredicate, parse_predicate
from tests.rules.pools import SUBMIT, make_run

RUNS = {
    "careful": [
        "grep -rn 'x' .",
        "pytest tests/test_a.py",
        "sed -i s/a/b/ pkg/a.py",
        "python -m pytest",
        SUBMIT,
    ],
    "hasty": ["cd pkg", "sed -i s/a/b/ pkg/a.py && pytest", "sed -i s/b/c/ pkg/a.py", "git log -S x"],
    "idle": ["cat README.md", "python - <<'E'\nprint(\"Hi\")\nE"],
    "empty": [],
}


def holds_on(text, with_submissions=True):
    pool = Pool(
        [make_run(name, True, steps) for name, steps in RUNS.items()], with_submissions=with_submissions
    )
    return " ".join(
        name for name, holds in zip(RUNS, pool.truth(parse_predicate(text)), strict=True) if holds
    )


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("run_test", "careful hasty"),
        ("occurs(git)", "careful hasty"),
        ("before(run_test, first_edit)", "careful"),
        ("before(read, first_edit)", "idle"),
        ("after(run_test, first_edit)", "careful hasty"),
        ("after(run_test, last_edit)", "careful"),
        ("after(read, edit)", ""),
        ("before(last_run_test, last_edit)", "hasty"),
        ("count(edit) >= 2", "hasty"),
        ("count(edit) == 0", "idle empty"),
        ('read("[.]MD$")', "idle"),
        ("docs_read", "idle"),
        ('command("grep -n")', "careful"),
        ('command("python3 -m pytest")', "careful hasty"),
        ('command("git log -p")', ""),
        (r'matches("\bPYTEST\b")', "careful hasty"),
        (r'matches("print\(\"hi")', "idle"),
        ("matches('^cd pkg$')", "hasty"),
        ('matches("^print")', ""),
        (r'matches("\Agit log")', "hasty"),
        ('matches("pkg\\ssed")', ""),
        ("not edit and read or search", "careful idle"),
        ("not (edit or read)", "empty"),
    ],
)
def test_each_form_picks_the_right_runs(text, names):
    assert holds_on(text) == names
    assert parse_predicate(str(parse_predicate(text))) == parse_predicate(text)


def test_submit_commands_can_be_left_out():
    assert holds_on('matches("git diff")') == "careful"
    assert holds_on('matches("git diff") or git("diff")', with_submissions=False) == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "found the end"),
        ('__import__("os").getcwd()', "found `__import__`"),
        ("before(edit)", "expected `,`"),
        ("count(edit) >= many", "a whole number"),
        ("edit edit", "expected the end"),
        ('matches("(")', "in the regex"),
        ('matches("a(?=b)")', "look-around"),
        ('matches("open', "a quoted text"),
        ("not " * 100 + "edit", "nested too deeply"),
    ],
)
def test_a_bad_predicate_names_its_fault(text, cause):
    with pytest.raises(BadPredicate, match=cause):
        parse_predicate(text)


def test_a_regex_that_would_backtrack_for_ever_gets_its_answer():
    runs = [make_run("a", True, ["a" * 5000 + "!"]), make_run("b", True, ["aaa"])]
    assert Pool(runs, with_submissions=True).truth(parse_predicate('matches("^(a+)+$")')).tolist() == [
        False,
        True,
    ]


WORDS = [
    "edit",
    "not",
    "and",
    "or",
    "(",
    ")",
    ",",
    "before",
    "count",
    ">=",
    "2",
    "matches",
    '"a\\"b"',
    "'\"'",
    '"',
]


@given(st.lists(st.sampled_from(WORDS), max_size=8))
def test_any_text_is_refused_or_reads_back_the_same(words):
    with contextlib.suppress(BadPredicate):
        predicate = parse_predicate(" ".join(words))
        assert parse_predicate(str(predicate)) == predicate
