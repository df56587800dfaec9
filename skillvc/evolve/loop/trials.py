"""Scoring versions so that a resumed run sees exactly what the first one saw."""

import time
from collections.abc import Sequence
from pathlib import Path

from skillvc.core.errors import SkillvcError
from skillvc.core.files import read_cache, write_cache
from skillvc.core.ids import make_id
from skillvc.core.text import one_line
from skillvc.evals.evaluator import Evaluator
from skillvc.evals.task import Evaluation, Rollout, SkillFiles, Task
from skillvc.evals.versions import version_id


class Trials:
    """Finished rollouts are cached by the evaluator, but failures of the infrastructure are not.

    Trying those again on resume could change a verdict, and with it every request after it. So the
    failures that a run has gone past are kept in a journal, and replayed.
    """

    def __init__(self, evaluator: Evaluator, seed: int, journal: Path) -> None:
        self._evaluator = evaluator
        self._seed = seed
        self._path = journal
        self._done: dict[str, Evaluation] = {}
        self._failures: dict[str, dict[str, str]] = {}
        match read_cache(journal):
            case {"started": int(started), "failures": dict(failures)}:
                self.started, self._failures = started, failures
            case _:
                self.started = time.time_ns()
                self._save()

    def run(self, files: SkillFiles | None, tasks: Sequence[Task]) -> Evaluation:
        key = make_id(version_id(files), [task.id for task in tasks])
        if key not in self._done:
            self._done[key] = self._run(key, files, tasks)
        return self._done[key]

    @property
    def tokens(self) -> int:
        """What the agent spent, whether in this process or before a resume."""
        return sum(evaluation.tokens for evaluation in self._done.values())

    @property
    def errors(self) -> list[Rollout]:
        return [rollout for evaluation in self._done.values() for rollout in evaluation.errors]

    def _run(self, key: str, files: SkillFiles | None, tasks: Sequence[Task]) -> Evaluation:
        failed = self._failures.get(key, {})
        fresh = self._evaluator.run(files, [task for task in tasks if task.id not in failed], self._seed)
        by_id = {rollout.task.id: rollout for rollout in fresh.rollouts}
        rollouts = (by_id.get(task.id) or Rollout(task=task, error=failed[task.id]) for task in tasks)
        evaluation = Evaluation(tuple(rollouts), fresh.size)
        if 2 * len(evaluation.errors) > len(tasks):
            raise _mostly_broken(evaluation)
        if fresh.errors:
            self._failures[key] = {rollout.task.id: rollout.error for rollout in evaluation.errors}
            self._save()
        return evaluation

    def _save(self) -> None:
        write_cache(self._path, {"started": self.started, "failures": self._failures})


def _mostly_broken(evaluation: Evaluation) -> SkillvcError:
    first = evaluation.errors[0]
    return SkillvcError(
        "agent-unreliable",
        f"{len(evaluation.errors)} of {len(evaluation.rollouts)} tasks could not be scored, too many to"
        f" decide on. {first.task.row} ({one_line(first.task.id, 40)}): {one_line(first.error, 300)}.",
        "Mend the agent or raise --timeout, and run the command again. Finished work is kept.",
    )
