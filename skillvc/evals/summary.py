"""An evaluation as JSON, and as lines for a terminal."""

from collections import defaultdict
from statistics import fmean
from typing import Any

from skillvc.core.secrets import redact
from skillvc.core.text import one_line, plural
from skillvc.evals.stats import score_interval
from skillvc.evals.task import Evaluation, Rollout
from skillvc.evals.transcript import shorten

_ROWS_SHOWN = 10
_LONGEST_ANSWER = 4000


def evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    scores = list(evaluation.scores.values())
    return {
        "score": evaluation.score,
        "n": len(scores),
        "interval": list(score_interval(scores)),
        "errors": len(evaluation.errors),
        "cached": sum(rollout.cached for rollout in evaluation.rollouts),
        "tokens": evaluation.tokens,
        "size": evaluation.size,
        "categories": {
            name: {"score": fmean(scores), "n": len(scores)}
            for name, scores in _by_category(evaluation).items()
        },
        "tasks": [_rollout_json(rollout) for rollout in evaluation.rollouts],
    }


def headline(label: str, evaluation: Evaluation) -> str:
    low, high = score_interval(list(evaluation.scores.values()))
    tasks = plural(len(evaluation.scores), "task")
    return f"{label}: {evaluation.score:.1%} on {tasks} (95% interval {low:.0%} to {high:.0%})"


def category_lines(evaluation: Evaluation) -> list[str]:
    categories = _by_category(evaluation)
    lines = [
        f"  {one_line(name, 40)}: {fmean(scores):.1%} of {len(scores)}" for name, scores in categories.items()
    ]
    return lines if len(lines) > 1 else []


def failure_lines(evaluation: Evaluation) -> list[str]:
    failed = [rollout for rollout in evaluation.rollouts if rollout.failed]
    return _first(
        [f"  {one_line(each.task.id, 40)}: {one_line(redact(each.feedback), 200)}" for each in failed]
    )


def error_lines(evaluation: Evaluation) -> list[str]:
    return _first(
        [f"  {one_line(each.task.id, 40)} ({each.task.row}): {each.error}" for each in evaluation.errors]
    )


def reaches(evaluation: Evaluation, least: float) -> bool | None:
    """Tell whether the score is at least `least`; `None` if that depends on tasks that did not run."""
    needed = least * len(evaluation.rollouts) - 1e-9
    earned = sum(evaluation.scores.values())
    if earned >= needed:
        return True
    return None if earned + len(evaluation.errors) >= needed else False


def _rollout_json(rollout: Rollout) -> dict[str, Any]:
    return {
        "id": rollout.task.id,
        "score": rollout.score,
        "category": rollout.task.category,
        "answer": shorten(redact(rollout.answer.strip()), _LONGEST_ANSWER),
        "feedback": redact(rollout.feedback),
        "error": rollout.error or None,
        "steps": len(rollout.steps),
        "cached": rollout.cached,
    }


def _by_category(evaluation: Evaluation) -> dict[str, list[float]]:
    grouped = defaultdict(list)
    for rollout in evaluation.rollouts:
        if rollout.task.category and rollout.score is not None:
            grouped[rollout.task.category].append(rollout.score)
    return dict(sorted(grouped.items()))


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _ROWS_SHOWN
    return lines[:_ROWS_SHOWN] + ([f"  and {more:,} more; --json lists all"] if more > 0 else [])
