import pytest
from scipy import stats

from skillvc.evals.diagnostics import (
    DIMENSIONS,
    OFFICEQA_MODES,
    Assessment,
    Diagnosis,
    canonical_mode,
    diagnose,
)
from skillvc.evals.task import Rollout, Task
from tests.evals.helpers import shouting_suite
from tests.support.models import ScriptedModel, run_with_handoff
from tests.support.repos import skill_md


def rated(*ratings):
    return dict(zip(DIMENSIONS, ratings, strict=True))


def assessment(mode):
    return {
        "rationale": "Seen.",
        "ratings": rated(2, 2, 2, 1, 1, 1),
        "hard_flags": [],
        "primary_mode": mode,
        "secondary_mode": "none",
        "confidence": "high",
    }


@pytest.mark.parametrize(
    ("ratings", "flags", "group"),
    [
        (rated(2, 2, 2, 2, 1, 1), (), "high"),
        (rated(2, 2, 2, 1, 1, 1), (), "medium"),
        (rated(2, 1, 1, 1, 1, 1), (), "medium"),
        (rated(1, 1, 1, 1, 1, 1), (), "low"),
        (rated(2, 2, 2, 2, 2, 2), ("ambiguous-task",), "low"),
        ({}, (), "infra_invalid"),
    ],
)
def test_utility_groups(ratings, flags, group):
    assert Assessment("t", ratings, flags).group == group


@pytest.mark.parametrize(("modes", "band"), [("aab", "low"), ("aaabbcd", "medium"), ("abcdefghi", "high")])
def test_coverage_and_normalised_entropy(modes, band):
    diagnosis = Diagnosis(tuple(Assessment("t", mode=mode) for mode in modes))
    counts = [modes.count(mode) for mode in set(modes)]
    assert diagnosis.entropy == pytest.approx(stats.entropy(counts, base=len(counts)))
    assert (diagnosis.coverage, diagnosis.coverage_band) == (len(counts) / 10, band)


@pytest.mark.parametrize(
    ("label", "mode"),
    [
        ("Table Localization", "table localization"),
        ("read the wrong column of the table", "row and column alignment"),
        ("hallucinated figure", "unsupported evidence"),
        ("bad luck", "other"),
    ],
)
def test_labels_are_mapped_to_the_reference_modes(label, mode):
    assert canonical_mode(label, OFFICEQA_MODES) == mode


def test_infrastructure_failures_are_set_aside_and_successes_have_no_mode():
    rollouts = [
        Rollout(task=Task(id="pass", input="a"), answer="a", score=1),
        Rollout(task=Task(id="fail", input="b"), answer="x", score=0),
        Rollout(task=Task(id="down", input="c"), error="timed out"),
        Rollout(task=Task(id="empty", input="d"), score=0),
    ]
    model = ScriptedModel({"diagnose": assessment("bad formatting")})
    diagnosis = diagnose(model, rollouts)
    assert len(model.requests) == 2 and diagnosis.groups == {"medium": 2, "infra_invalid": 2}
    assert (diagnosis.utility, diagnosis.modes, diagnosis.entropy) == (0.75, {"answer format": 1}, 0)


def test_eval_reports_the_diagnostics(repo, tmp_path):
    repo.commit("Add", {"voice/SKILL.md": skill_md("voice"), "s.jsonl": shouting_suite(["ant", "bee"])})
    arguments = ["eval", "voice", "--suite", "s.jsonl", "--agent-command", "cat", "--diagnose"]
    result, _ = run_with_handoff(
        repo,
        *arguments,
        folder=tmp_path / "h",
        script=lambda text: assessment("other" if "BEE" in text else "task misread"),
    )
    assert "utility 0.75" in result.stdout and "2 failure modes of 10, entropy 1.00" in result.stdout
