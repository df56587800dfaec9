"""What every agent offers."""

from collections.abc import Callable, Sequence
from typing import Protocol

from skillvc.evals.task import Attempt, SkillFiles, Task


class Agent(Protocol):
    name: str  # safe to print and to store
    identity: object  # JSON that changes whenever its answers could; only its hash is stored

    def attempt(self, skill: SkillFiles | None, task: Task, trial: int) -> Attempt:
        """Try one task. Raises `AgentFailed` when the infrastructure fails."""
        ...

    def together(self, jobs: Sequence[Callable[[], Attempt]]) -> list[Attempt]:
        """Run attempts side by side."""
        ...
