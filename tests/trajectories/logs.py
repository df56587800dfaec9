"""One small run, written in each agent's format: it reads a file, edits it, and runs the tests."""

import json

TASK, PATH, TESTS, FAILURE = "Fix the parser.", "pkg/parser.py", "pytest -q", "1 failed"
COMMANDS = [f"cat {PATH}", f"sed -i s/a/b/ {PATH}", TESTS]


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    is_lines = path.suffix == ".jsonl"
    path.write_text("".join(json.dumps(item) + "\n" for item in value) if is_lines else json.dumps(value))
    return path


def mini_v1(issue="org__app-1", model="small", note=""):
    messages = [
        {"role": "system", "content": ""},
        {"role": "user", "content": f"<pr_description>{TASK}</pr_description>"},
    ]
    messages += [
        {"role": "assistant", "content": "```bash\nls\n```\n```bash\nls\n```"},
        {"role": "user", "content": "Please"},
    ]
    for command in COMMANDS:
        messages += [
            {"role": "assistant", "content": f"Next.{note}\n```bash\n{command}\n```"},
            {"role": "user", "content": f"<returncode>1</returncode>\n<output>\n{FAILURE}\n</output>"},
        ]
    info = {"config": {"model": {"model_name": model}}}
    return {"trajectory_format": "mini-swe-agent-1", "instance_id": issue, "info": info, "messages": messages}


def mini_v2():
    messages = [{"role": "user", "content": TASK}]
    messages.append(
        {"role": "assistant", "content": None, "extra": {"actions": [{"command": c} for c in COMMANDS]}}
    )
    messages += [{"role": "tool", "extra": {"raw_output": out, "returncode": 0}} for out in ("", "", FAILURE)]
    return mini_v1() | {"trajectory_format": "mini-swe-agent-1.1", "messages": messages}


def swe_agent():
    state = json.dumps({"open_file": f"/testbed/{PATH}"})
    steps = [
        {"action": a, "observation": FAILURE, "state": state}
        for a in (f'open "{PATH}" 9', "edit 1:1\nb\n", TESTS)
    ]
    history = [
        {"role": "user", "content": "A demonstration", "is_demo": True},
        {"role": "user", "content": TASK},
    ]
    return {
        "trajectory": steps,
        "history": history,
        "replay_config": json.dumps({"agent": {"model": {"name": "small"}}}),
    }


def openhands_completion(calls=3):
    tools = [("str_replace_editor", {"command": verb, "path": PATH}) for verb in ("view", "str_replace")]
    messages = [{"role": "user", "content": f"Hello <issue_description>{TASK}</issue_description>"}]
    for number, (name, arguments) in enumerate([*tools, ("execute_bash", {"command": TESTS})][:calls]):
        call = {"id": str(number), "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": str(number), "content": [{"type": "text", "text": FAILURE}]},
        ]
    return {"fncall_messages": messages}


def openhands_events():
    actions = [("read", {"path": PATH}), ("edit", {"path": PATH}), ("run", {"command": TESTS})]
    made_by = {"model_response": {"model": "small"}}
    return [
        {"id": 0, "source": "user", "action": "message", "args": {"content": TASK}},
        *(
            {"id": number, "source": "agent", "action": action, "args": args, "tool_call_metadata": made_by}
            for number, (action, args) in enumerate(actions, 1)
        ),
        {"id": 4, "source": "agent", "observation": "run", "cause": 3, "content": FAILURE},
    ]


CLAUDE_TOOLS = [("Read", {"file_path": PATH}), ("Edit", {"file_path": PATH}), ("Bash", {"command": TESTS})]


def atif():
    side = {"source": "agent", "model_name": "side", "extra": {"is_sidechain": True}}
    steps = [
        {
            "source": "agent",
            "model_name": "small",
            "tool_calls": [{"tool_call_id": name, "function_name": name, "arguments": arguments}],
            "observation": {"results": [{"source_call_id": name, "content": FAILURE}]},
        }
        for name, arguments in CLAUDE_TOOLS
    ]
    turns = [side, {"source": "user", "message": TASK}, *steps]
    return {"schema_version": "ATIF-v1.2", "agent": {"name": "x", "model_name": "side"}, "steps": turns}


def claude_code(**more):
    calls = [{"type": "tool_use", "id": name, "name": name, "input": values} for name, values in CLAUDE_TOOLS]
    result = {"type": "tool_result", "tool_use_id": "Bash", "content": FAILURE, "is_error": True}
    turns = [("user", TASK), *(("assistant", [call]) for call in calls), ("user", [result])]
    return [{"type": "summary"}] + [
        {
            "type": role,
            "sessionId": "abc",
            "cwd": "/code/app",
            "message": {"model": "small", "content": content},
        }
        | more
        for role, content in turns
    ]


def codex():
    def item(kind, **payload):
        return {"type": "response_item", "payload": {"type": kind, **payload}}

    return [
        {
            "type": "session_meta",
            "payload": {"id": "def", "git": {"repository_url": "git@example.com:org/app.git"}},
        },
        {"type": "turn_context", "payload": {"model": "small"}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": TASK}},
        item("function_call", name="shell", arguments=json.dumps({"command": ["bash", "-lc", COMMANDS[0]]})),
        item("custom_tool_call", name="apply_patch", input=f"*** Begin Patch\n*** Update File: {PATH}\n"),
        item("function_call", name="exec_command", call_id="c", arguments=json.dumps({"cmd": TESTS})),
        item("function_call", name="write_stdin", arguments="{}"),
        item(
            "function_call_output",
            call_id="c",
            output=json.dumps({"output": FAILURE, "metadata": {"exit_code": 1}}),
        ),
    ]


def plain():
    steps = [COMMANDS[0], {"type": "edit", "target": PATH}, {"command": TESTS, "output": FAILURE}]
    return {"issue": "org__app-1", "model": "small", "task": TASK, "steps": steps}


FORMATS = {
    "mini-swe-agent-v1": ("a.traj.json", mini_v1()),
    "mini-swe-agent-v2": ("a.traj.json", mini_v2()),
    "swe-agent": ("org__app-1.traj", swe_agent()),
    "openhands-completion": ("org__app-1/small-1743334585.83.json", openhands_completion()),
    "openhands-events": ("org__app-1.json", openhands_events()),
    "atif": ("org__app-1/trajectory.json", atif()),
    "claude-code": ("abc.jsonl", claude_code()),
    "codex": ("rollout.jsonl", codex()),
    "skillvc": ("runs.jsonl", [plain()]),
}
