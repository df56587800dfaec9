"""Harbor's Agent Trajectory Interchange Format, which wraps any agent's tools."""

from skillvc.trajectories.formats.tools import Json, dig, text_of, tool_step
from skillvc.trajectories.model import Step, Trajectory


def recognises(document: Json) -> bool:
    return str(document.get("schema_version")).startswith("ATIF")


def read(document: Json) -> Trajectory:
    turns = [turn for turn in document["steps"] if not dig(turn, "extra", "is_sidechain")]
    asked = (turn.get("message") for turn in turns if turn.get("source") == "user")
    # `agent.model_name` can be a side agent's, so the main turns speak first.
    models = [*(turn.get("model_name") for turn in turns), dig(document, "agent", "model_name")]
    return Trajectory(
        format="atif",
        agent=text_of(dig(document, "agent", "name")),
        model=text_of(next(filter(None, models), "")),
        session=text_of(document.get("session_id")),
        task=text_of(next(asked, "")),
        steps=[step for turn in turns for step in _steps(turn)],
    )


def _steps(turn: Json) -> list[Step]:
    results = {
        result.get("source_call_id"): text_of(result.get("content"))
        for result in dig(turn, "observation", "results") or []
    }
    return [
        tool_step(
            call["function_name"],
            call.get("arguments"),
            results.get(call.get("tool_call_id"), results.get(None, "")),
            thought=text_of(turn.get("reasoning_content")),
        )
        for call in turn.get("tool_calls") or []
    ]
