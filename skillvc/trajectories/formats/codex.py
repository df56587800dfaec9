"""Codex CLI: one rollout a file, as lines of `{timestamp, type, payload}`."""

import re
from collections import defaultdict
from pathlib import PureWindowsPath

from skillvc.trajectories.formats.tools import Json, as_object, dig, text_of, tool_step
from skillvc.trajectories.model import Step, Trajectory

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)


def recognises(record: Json) -> bool:
    return "payload" in record and record.get("type") in ("session_meta", "response_item", "event_msg")


def read(records: list[Json]) -> Trajectory:
    payloads = [(record, record["payload"]) for record in records if isinstance(record.get("payload"), dict)]
    by_type: dict[str, list[Json]] = defaultdict(list)
    for record, payload in payloads:
        by_type[str(payload.get("type") or record.get("type"))].append(payload)
    meta, context, prompt = (
        next(iter(by_type[name]), {}) for name in ("session_meta", "turn_context", "user_message")
    )
    outputs = by_type["function_call_output"] + by_type["custom_tool_call_output"]
    results = {item.get("call_id"): _result(item.get("output")) for item in outputs}
    # A long command is polled, and only its closing event has the whole result.
    results |= {
        item.get("call_id"): (text_of(item.get("aggregated_output")), item.get("exit_code"))
        for item in by_type["exec_command_end"]
    }
    origin = text_of(dig(meta, "git", "repository_url") or meta.get("cwd"))
    return Trajectory(
        format="codex",
        agent="codex",
        model=text_of(context.get("model")),
        session=text_of(meta.get("id")),
        repository=PureWindowsPath(origin).name.removesuffix(".git"),
        task=text_of(prompt.get("message")),
        steps=[
            _step(call, *results.get(call.get("call_id"), ("", None)))
            for _, call in payloads
            if call.get("type") in _CALLS and call.get("name") != "write_stdin"
        ],
    )


def _step(call: Json, output: str, exit_code: object) -> Step:
    arguments = call.get("arguments") or call.get("action") or {"input": call.get("input")}
    return tool_step(call.get("name", "shell"), arguments, output, exit_code)


def _result(output: object) -> tuple[str, object]:
    text = text_of(output)
    if "output" in (wrapped := as_object(text)):
        return text_of(wrapped["output"]), dig(wrapped, "metadata", "exit_code")
    code = _EXIT_CODE.search(text[:300])
    return text, int(code.group(1)) if code else None
