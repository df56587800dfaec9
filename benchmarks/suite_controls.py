"""Runs a benchmark's real tasks through `eval` with two control agents: one is given the answers, one is not.

It checks the loader, the environment and the scorer, and says nothing about any model.

    python benchmarks/suite_controls.py BENCHMARK FOLDER [TASKS_PER_CATEGORY]
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from skillvc.evals.suite import load_suite

# It looks its answer up in the skill. With no skill it idles, or hands its input back unchanged.
AGENT = """\
import json, os, pathlib, shutil, sys
task = sys.stdin.read()
key = pathlib.Path(os.environ["SKILLVC_SKILL_DIR"], "key.json")
answer = json.loads(key.read_text())[os.environ["SKILLVC_TASK_ID"]] if key.exists() else None
for workbook in list(pathlib.Path().glob("input*.xlsx")):
    name = workbook.name.replace("input", "output")
    shutil.copy(answer[name] if answer else workbook, name)
if isinstance(answer, list):
    answer = (answer + ["look"] * 50)[task.count("[assistant]")]
print(answer or "look")
"""


def winning_commands(game):
    import textworld
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
    from textworld.envs import PddlEnv

    engine = AlfredDemangler(PddlEnv(textworld.EnvInfos(policy_commands=True)))
    engine.load(game)
    return engine.reset()["policy_commands"]


def answer_to(task):
    if task.environment == "alfworld":
        return winning_commands(task.details["game"])
    return task.details.get("answers") or next(iter(task.expected), "No function fits.")


def run_controls(benchmark, folder, per_category=None):
    by_category = defaultdict(list)
    for task in load_suite(folder, benchmark=benchmark).tasks:
        by_category[task.category].append(task)
    tasks = [task for group in by_category.values() for task in group[::-1][:per_category]]
    with tempfile.TemporaryDirectory() as name:
        repo = Path(name)
        subprocess.run(["git", "init", "-q", name], check=True)
        (repo / "oracle").mkdir()
        (repo / "oracle/SKILL.md").write_text("---\nname: oracle\ndescription: Holds the answers.\n---\n")
        (repo / "oracle/key.json").write_text(json.dumps({task.id: answer_to(task) for task in tasks}))
        (repo / "agent.py").write_text(AGENT)
        command = [sys.executable, "-m", "skillvc", "eval", "oracle", "--against", "none", "--json"]
        command += ["--benchmark", benchmark, "--suite", folder, "--jobs", "1"]
        command += ["--agent-command", f"{sys.executable} -IS agent.py"]
        command += [word for task in tasks for word in ("--task", task.id)]
        return json.loads(subprocess.run(command, cwd=repo, check=True, stdout=subprocess.PIPE).stdout)


def main():
    benchmark, folder, *count = sys.argv[1:]
    result = run_controls(benchmark, Path(folder).resolve(), int(count[0]) if count else None)
    for label, run, usual in (("given the answers", result, 1), ("idle", result["baseline"], 0)):
        passed = sum(task["score"] == 1 for task in run["tasks"])
        print(f"{benchmark}, {label}: {passed} of {len(run['tasks'])} pass, {run['errors']} errors")
        for task in [task for task in run["tasks"] if task["score"] != usual][:15]:
            print(f"  {task['id']}: {task['error'] or task['feedback'] or 'passes'}")


if __name__ == "__main__":
    main()
