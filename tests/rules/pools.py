"""Made-up pools of runs, in which the truth about each behaviour is known."""

import json
import random

from skillvc.trajectories.model import Step, Trajectory

HELPS = "git blame pkg/core.py"
HABIT = "tree -L 2"  # the strong setup's, and no use in itself
NOISE = "wc -l pkg/core.py"
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff --cached"
PATCH = "+    return sorted(known_items, key=len, reverse=True)[:limit]\n"


def make_run(issue, passed, commands, setup="a", repository="repo", **more):
    steps = [Step(command) for command in commands]
    return Trajectory(
        format="skillvc", issue=issue, passed=passed, steps=steps, setup=setup, repository=repository, **more
    )


def make_rows(gain=0.4, repositories=("ant", "bee", "cat"), issues=25, seed=1):
    """Give four runs of each issue, by a strong and a weak setup, in the plain format."""
    chance, rows = random.Random(seed), []
    for repository in repositories:
        for number in range(issues):
            for attempt, setup in enumerate(("strong", "strong", "weak", "weak")):
                is_strong, helped = setup == "strong", chance.random() < 0.4
                commands = [
                    *[HABIT] * (chance.random() < (0.9 if is_strong else 0.1)),
                    "cat pkg/core.py",
                    *[HELPS] * helped,
                    *[NOISE] * (chance.random() < 0.5),
                    "sed -i s/a/b/ pkg/core.py",
                    *[SUBMIT] * is_strong,
                ]
                passed = chance.random() < 0.1 + 0.45 * is_strong + gain * helped
                row = {"id": attempt, "issue": f"{repository}-{number}", "model": setup, "setup": setup}
                rows.append(row | {"passed": passed, "steps": commands, "patch": PATCH})
    return rows


def write_pool(path, rows=None):
    path.write_text("".join(json.dumps(row) + "\n" for row in (make_rows() if rows is None else rows)))
    return path


def write_rules(path, *rules):
    path.write_text(json.dumps({"rules": list(rules)}))
    return path


def rule_json(title, text, z, gain=0.1, confirmed=False):
    adjusted = {"gain": gain, "se": 0.02, "z": gain / 0.02}
    return {"id": title.lower()[:4], "title": title, "text": text, "gain": gain, "z": z} | {
        "adjusted": adjusted,
        "confirmed": confirmed,
    }
