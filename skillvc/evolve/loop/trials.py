"""Scoring versions so that a resumed run sees exactly what the first one saw."""

import time
from collections.abc import Sequence
from pathlib import Path

from skillvc.core.errors import SkillvcError
from skillvc.core.files import read_cache, write_cache
from skillvc.core.ids import make_id
from skillvc.core.text import one_line
from skillvc.evals.evaluator import Evaluator, NothingRan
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
        self._stops: list[str] = []
        match read_cache(journal):
            case {"started": int(started), "failures": dict(failures), "stops": list(stops)}:
                self.started, self._failures, self._stops = started, failures, stops
            case _:
                self.started = time.time_ns()
                self._save()

    def run(self, files: SkillFiles, tasks: Sequence[Task], essential: bool = False) -> Evaluation:
        """Stop if most tasks cannot be scored. Unless `essential`, the next run that meets this goes on.

        The first time it may be an outage. The second time it is likelier a candidate that hangs the agent.
        """
        key = make_id(version_id(files), [task.id for task in tasks])
        if key in self._done:
            return self._done[key]
        evaluation = self._evaluate(files, tasks, self._failures.get(key, {}), essential)
        if is_broken(evaluation) and (essential or key not in self._stops):
            self._stops.append(key)
            self._save()
            raise _unreliable(evaluation, essential)
        if evaluation.errors:
            self._failures[key] = {rollout.task.id: rollout.error for rollout in evaluation.errors}
            self._save()
        self._done[key] = evaluation
        return evaluation

    @property
    def tokens(self) -> int:
        """What the agent spent, whether in this process or before a resume."""
        return sum(evaluation.tokens for evaluation in self._done.values())

    @property
    def errors(self) -> list[Rollout]:
        return [rollout for evaluation in self._done.values() for rollout in evaluation.errors]

    def _evaluate(
        self, files: SkillFiles, tasks: Sequence[Task], failed: dict[str, str], essential: bool
    ) -> Evaluation:
        try:
            fresh = self._evaluator.run(files, [task for task in tasks if task.id not in failed], self._seed)
        except NothingRan as error:
            if essential:
                raise
            return Evaluation(tuple(Rollout(task=task, error=error.message) for task in tasks))
        by_id = {rollout.task.id: rollout for rollout in fresh.rollouts}
        rollouts = (by_id.get(task.id) or Rollout(task=task, error=failed[task.id]) for task in tasks)
        return Evaluation(tuple(rollouts), fresh.size)

    def _save(self) -> None:
        write_cache(self._path, {"started": self.started, "failures": self._failures, "stops": self._stops})


def is_broken(evaluation: Evaluation) -> bool:
    return 2 * len(evaluation.errors) > len(evaluation.rollouts)


def _unreliable(evaluation: Evaluation, essential: bool) -> SkillvcError:
    first = evaluation.errors[0]
    cause = one_line(first.error, 300).rstrip(".")
    again = "" if essential else " If they fail again, the loop goes on without them."
    return SkillvcError(
        "agent-unreliable",
        f"{len(evaluation.errors)} of {len(evaluation.rollouts)} tasks could not be scored, too many to"
        f" decide on. {first.task.row} ({one_line(first.task.id, 40)}): {cause}.",
        f"Mend the agent or raise --timeout, and run the command again; finished work is kept.{again}",
    )
