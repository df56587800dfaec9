"""mini-swe-agent: version 1 writes commands in fenced blocks, version 2 as tool calls."""

import re

from skillvc.trajectories.formats.tools import Json, dig, exit_code_of, first_user_text, text_of
from skillvc.trajectories.model import Step, Trajectory

# A log's own `action_regex` is untrusted, so it is never compiled. These are the fences that releases use.
_OPENING = re.compile(r"```(?:mswea_bash_command|bash)\s*\n")
_RETURN_CODE = re.compile(r"<returncode>(-?\d{1,9})</returncode>\s*")
_DESCRIPTION = re.compile(r"<pr_description>\s*(?:Consider the following PR description:)?")


def recognises(document: Json) -> bool:
    if "messages" not in document:
        return False
    named = str(document.get("trajectory_format")).startswith("mini-swe-agent")
    return named or dig(document, "info", "model_stats") is not None


def read(document: Json) -> Trajectory:
    messages = document["messages"]
    is_v2 = document.get("trajectory_format") not in (None, "mini-swe-agent-1")
    task = first_user_text(messages).partition("</pr_description>")[0]
    return Trajectory(
        format="mini-swe-agent-v2" if is_v2 else "mini-swe-agent-v1",
        agent="mini-swe-agent",
        model=text_of(dig(document, "info", "config", "model", "model_name")),
        issue=text_of(document.get("instance_id")),
        task=_DESCRIPTION.split(task, maxsplit=1)[-1].strip(),
        patch=text_of(dig(document, "info", "submission")),
        steps=_called_steps(messages) if is_v2 else _fenced_steps(messages),
    )


def _fenced_steps(messages: list[Json]) -> list[Step]:
    steps = []
    for message, answer in zip(messages, [*messages[1:], {}], strict=False):
        if message.get("role") != "assistant":
            continue
        reply = text_of(message.get("content"))
        blocks = _fenced_blocks(reply)
        if len(blocks) == 1:  # with none or several, the agent ran nothing
            start, command = blocks[0]
            steps.append(Step(command.strip(), *_result(answer), reply[:start].removeprefix("THOUGHT:")))
    return steps


def _fenced_blocks(reply: str) -> list[tuple[int, str]]:
    blocks, position = [], 0
    while (opening := _OPENING.search(reply, position)) and (end := reply.find("\n```", opening.end())) >= 0:
        blocks.append((opening.start(), reply[opening.end() : end]))
        position = end + len("\n```")
    return blocks


def _called_steps(messages: list[Json]) -> list[Step]:
    steps = []
    for index, message in enumerate(messages):
        # Results follow their calls in order, whichever API the model speaks.
        for offset, action in enumerate(dig(message, "extra", "actions") or [], index + 1):
            answer = messages[offset] if offset < len(messages) else {}
            thought = text_of(message.get("content")) if offset == index + 1 else ""
            steps.append(Step(text_of(action.get("command")), *_result(answer), thought))
    return steps


def _result(answer: Json) -> tuple[str, int | None]:
    if isinstance(raw := dig(answer, "extra", "raw_output"), str):
        return raw, exit_code_of(answer["extra"].get("returncode"))
    output = text_of(answer.get("content"))
    if code := _RETURN_CODE.match(output):
        return output[code.end() :].removeprefix("<output>").removesuffix("</output>"), int(code.group(1))
    return output, None
