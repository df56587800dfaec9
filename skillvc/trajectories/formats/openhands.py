"""OpenHands: a completion log, a list of events, or a line of an evaluation's `output.jsonl`."""

import re

from skillvc.trajectories.formats.tools import Json, dig, first_user_text, text_of, tool_step
from skillvc.trajectories.model import Step, Trajectory

_EXIT_CODE = re.compile(r"exit code (-?\d{1,9})\]\s*$")
_ISSUE_TEXT = re.compile(r"<(?:issue|pr)_description>")
_TOOL_OF_ACTION = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_TOOL_ACTIONS = {"run", "run_ipython", "read", "write", "edit", "finish", "browse", "browse_interactive"}


def recognises(document: Json) -> bool:
    return "fncall_messages" in document or {"messages", "response", "kwargs"} <= document.keys()


def read(document: Json) -> Trajectory:
    """Read a completion log: the run's last request, and the reply to it."""
    messages = document.get("fncall_messages") or document["messages"]
    response = document.get("fncall_response") or document.get("response")
    last_reply = [choice["message"] for choice in (dig(response, "choices") or [])[:1]]
    results = {message.get("tool_call_id"): text_of(message.get("content")) for message in messages}
    steps = []
    for message in messages + last_reply:
        thought = text_of(message.get("content"))
        for call in message.get("tool_calls") or []:
            output = results.get(call.get("id"), "") if message not in last_reply else ""
            code = _EXIT_CODE.search(output[-40:])
            output = output.partition("\n[Current working directory: ")[0]
            name, arguments = call["function"]["name"], call["function"].get("arguments")
            step = tool_step(name, arguments, output, code and int(code.group(1)), thought)
            # The log ends before the last reply's call was run, so only a `finish` there is certain.
            if message not in last_reply or step.kind == "submit":
                steps.append(step)
    return Trajectory(
        format="openhands-completion",
        agent="openhands",
        model=text_of(dig(response, "model")),
        task=_issue_text(first_user_text(messages)),
        steps=steps,
    )


def are_events(value: object) -> bool:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return False
    return "source" in value[0] and not {"action", "observation"}.isdisjoint(value[0])


def read_events(events: list[Json]) -> Trajectory:
    results = {event.get("cause"): event for event in events if "observation" in event}
    actions = [event for event in events if "action" in event]
    asked = (event for event in actions if event["action"] == "message" and event.get("source") == "user")
    models = (dig(event, "tool_call_metadata", "model_response", "model") for event in actions)
    return Trajectory(
        format="openhands-events",
        agent="openhands",
        model=text_of(next(filter(None, models), "")),
        task=_issue_text(text_of(dig(next(asked, {}), "args", "content"))),
        steps=[
            _event_step(event, results.get(event.get("id"), {}))
            for event in actions
            if event["action"] in _TOOL_ACTIONS and event.get("source") != "user"
        ],
    )


def recognises_evaluation(document: Json) -> bool:
    return "instance_id" in document and are_events(document.get("history"))


def read_evaluation(document: Json) -> Trajectory:
    trajectory = read_events(document["history"])
    trajectory.issue = str(document["instance_id"])
    trajectory.model = text_of(dig(document, "metadata", "llm_config", "model")) or trajectory.model
    trajectory.patch = text_of(dig(document, "test_result", "git_patch"))
    if isinstance(resolved := dig(document, "report", "resolved"), bool):
        trajectory.passed = resolved
    return trajectory


def _event_step(event: Json, result: Json) -> Step:
    return tool_step(
        _TOOL_OF_ACTION.get(event["action"]) or event["action"],
        event.get("args"),
        text_of(result.get("content")),
        dig(result, "extras", "metadata", "exit_code"),
        text_of(dig(event, "args", "thought")),
    )


def _issue_text(prompt: str) -> str:
    text = _ISSUE_TEXT.split(prompt, maxsplit=1)[-1]
    return re.split(r"</(?:issue|pr)_description>", text, maxsplit=1)[0].strip()
