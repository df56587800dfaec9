"""Claude Code: one session a file, one record a line."""

from collections.abc import Iterator
from pathlib import PureWindowsPath

from skillvc.trajectories.formats.tools import Json, dig, text_of, tool_step
from skillvc.trajectories.model import Trajectory

_RECORD_TYPES = {"summary", "file-history-snapshot", "queue-operation"}


def recognises(record: Json) -> bool:
    return "type" in record and ("sessionId" in record or str(record["type"]) in _RECORD_TYPES)


def read(records: list[Json]) -> Trajectory | None:
    """Read a session. A side agent's log is no run of its own, and gives `None`."""
    turns = [record for record in records if record.get("type") in ("user", "assistant")]
    main = [record for record in turns if not record.get("isSidechain")]
    if not main:
        return None
    results = {block.get("tool_use_id"): block for block in _blocks(main) if block["type"] == "tool_result"}
    steps, thought = [], ""
    for block in _blocks([record for record in main if record["type"] == "assistant"]):
        if block["type"] == "text":
            thought = text_of(block)
        elif block["type"] == "tool_use":
            result = results.get(block.get("id"), {})
            output, code = text_of(result.get("content")), 1 if result.get("is_error") else None
            steps.append(tool_step(block["name"], block.get("input"), output, code, thought))
            thought = ""
    prompts = (
        text_of(dig(record, "message", "content"))
        for record in main
        if record["type"] == "user" and not record.get("isMeta")
    )
    models = (text_of(dig(record, "message", "model")) for record in main)
    return Trajectory(
        format="claude-code",
        agent="claude-code",
        model=next((model for model in models if model and not model.startswith("<")), ""),
        session=text_of(main[0].get("sessionId")),
        repository=PureWindowsPath(text_of(main[0].get("cwd"))).name,
        task=next((text for text in prompts if text and not text.startswith(("<command-", "<local-"))), ""),
        steps=steps,
    )


def _blocks(records: list[Json]) -> Iterator[Json]:
    for record in records:
        if isinstance(content := dig(record, "message", "content"), list):
            yield from (block for block in content if dig(block, "type"))
