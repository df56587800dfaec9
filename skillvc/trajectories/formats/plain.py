"""skillvc's own format: one run a line, for agents that have no reader here."""

from typing import get_args

from skillvc.trajectories.formats.tools import Json, exit_code_of, text_of
from skillvc.trajectories.model import Kind, Step, Trajectory
from skillvc.trajectories.outcome_table import parse_outcome


def recognises(document: Json) -> bool:
    return "issue" in document and "steps" in document


def read(document: Json) -> Trajectory:
    if not isinstance(document["steps"], list):
        raise ValueError("`steps` must be a list")
    issue, identifier = (str(document.get(key) or "") for key in ("issue", "id"))
    return Trajectory(
        format="skillvc",
        issue=issue,
        session=identifier,
        passed=parse_outcome(document.get("passed")),
        steps=[_step(item) for item in document["steps"]],
        agent=text_of(document.get("agent")),
        model=text_of(document.get("model")),
        setup=text_of(document.get("setup")),
        repository=text_of(document.get("repository")),
        task=text_of(document.get("task")),
        patch=text_of(document.get("patch")),
    )


def _step(item: Json | str) -> Step:
    if isinstance(item, str):
        return Step(item)
    kind = item.get("type")
    if kind not in get_args(Kind) and (kind is not None or not isinstance(item.get("command"), str)):
        raise ValueError(f"a step needs a `command`, or a `type` out of {', '.join(get_args(Kind))}")
    command, output, thought, target = (
        text_of(item.get(key)) for key in ("command", "output", "thought", "target")
    )
    return Step(command, output, exit_code_of(item.get("exit_code")), thought, kind, target)
