"""Holds our BFCL scorer to the official one, on right answers and on many kinds of wrong one.

pip install --no-deps bfcl-eval
pip install mpmath tenacity filelock
pip install tree_sitter==0.21.3 tree-sitter-java==0.21.0 tree-sitter-javascript==0.21.4
python benchmarks/bfcl_agreement.py [FOLDER]    # default: all of the package's own data
"""

import json
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

from skillvc.evals.benchmarks import bfcl
from skillvc.evals.benchmarks.bfcl_match import score_calls
from skillvc.evals.benchmarks.bfcl_turns import Simulation
from skillvc.evals.environments import play
from skillvc.evals.scorers.calls import python_calls
from skillvc.evals.task import Attempt

# The checker imports every provider's client to look up one flag, which is off in prompting mode.
PROMPTING = defaultdict(lambda: SimpleNamespace(underscore_to_dot=False))
sys.modules["bfcl_eval.constants.model_config"] = SimpleNamespace(MODEL_CONFIG_MAPPING=PROMPTING)


def written(calls):
    texts = (f"{name}({', '.join(f'{k}={v!r}' for k, v in arguments.items())})" for name, arguments in calls)
    return f"[{', '.join(texts)}]"


def altered(value):
    yield from (None, str(value), [value], "", "other", 7, 7.5, True, [], {})
    if isinstance(value, str):
        yield from (value.upper(), value.replace(" ", "_"), f"{value}.", f"{value}s")
    elif isinstance(value, int | float):
        yield from (value + 1, float(value), int(value), -value)
    elif isinstance(value, list) and value:
        yield from (tuple(value), value[::-1], value[1:], *([item, *value[1:]] for item in altered(value[0])))
    elif isinstance(value, dict) and value:
        first = next(iter(value))
        yield from ({**value, "extra": 1}, dict(list(value.items())[1:]))
        yield from ({**value, first: item} for item in altered(value[first]))


def replies(task, generator):
    functions = task.details["functions"] or [{"name": "f"}]
    right = task.expected[0] if task.expected else f"[{functions[0]['name']}(a=1)]"
    yield from (right, right[1:-1], f"```\n{right}\n```", f"```python\n{right}\n```", f"Here: {right}")
    yield from ("", "[]", "No function fits.", right[:-3], f"[{right}]", f"{right}.", f"{right}\n{right}")
    calls = [(call.name, call.arguments) for call in python_calls(right) or []]
    if not calls:
        return
    yield from map(written, (calls[::-1], calls[1:], calls + calls[:1], calls[:1] * len(calls)))
    yield json.dumps([{name: arguments} for name, arguments in calls])
    name, arguments = calls.pop(generator.randrange(len(calls)))
    yield f"[{name}({', '.join(map(repr, arguments.values()))})]"
    changed = [
        (functions[-1]["name"], arguments),
        (name.upper(), arguments),
        (name, {**arguments, "extra": 1}),
    ]
    allowed = next((wanted[name] for wanted in task.details["ground_truth"] or [] if name in wanted), {})
    for key, value in arguments.items():
        changed.append((name, {other: kept for other, kept in arguments.items() if other != key}))
        changed += [(name, {**arguments, key: new}) for new in [*altered(value), *allowed.get(key, [])]]
    yield from (written([call, *calls]) for call in changed)


def official_single_turn(task, reply):
    from bfcl_eval.constants.enums import Language
    from bfcl_eval.eval_checker.ast_eval.ast_checker import ast_checker
    from bfcl_eval.model_handler.utils import default_decode_ast_prompting
    from bfcl_eval.utils import is_empty_output

    try:
        calls = default_decode_ast_prompting(reply)
    except Exception:
        calls = []
    if "relevance" in task.category:
        return is_empty_output(calls) == ("irrelevance" in task.category)
    functions, truth = task.details["functions"], task.details["ground_truth"]
    try:
        return ast_checker(functions, calls, truth, Language.PYTHON, task.category, "model")["valid"]
    except (AttributeError, TypeError):  # it crashes on some wrong types
        return False


def single_turn(task, generator):
    for reply in dict.fromkeys(replies(task, generator)):
        yield reply, score_calls(task, Attempt(answer=reply)).score == 1, official_single_turn(task, reply)


def multi_turn(task, generator):
    from bfcl_eval.eval_checker.multi_turn_eval.multi_turn_checker import multi_turn_checker

    truth = task.details["ground_truth"]
    entry = {
        "id": task.id,
        "initial_config": task.details["scenario"],
        "involved_classes": task.details["classes"],
    }
    spoiled = generator.randrange(len(truth))
    changes = (list, lambda calls: calls[1:], lambda calls: calls[::-1], lambda calls: calls + calls[-1:])
    for number, change in enumerate(changes):
        turns = [change(calls) if turn == spoiled else calls for turn, calls in enumerate(truth)]
        script = [reply for calls in turns for reply in [f"[{', '.join(calls)}]"] * bool(calls) + ["Done."]]
        ours = play(task, Simulation(task), lambda messages, script=script: script[len(messages) // 2])
        steps = [[calls] if calls else [] for calls in turns]
        theirs = multi_turn_checker(steps, truth, entry, task.category, f"model{number}")
        yield turns, ours.reward == 1, theirs["valid"]


def agreement(folder):
    """Count the verdicts by category and outcome, and list the disagreements."""
    generator, counts, differences = random.Random(0), defaultdict(Counter), []
    for task in bfcl.load(folder, bfcl.SINGLE_TURN + bfcl.MULTI_TURN):
        counts[task.category]["tasks"] += 1
        for reply, ours, theirs in (multi_turn if task.environment else single_turn)(task, generator):
            counts[task.category]["right" if theirs else "wrong"] += 1
            if ours != theirs:
                differences.append((task.id, reply, theirs))
    return counts, differences


def main():
    import bfcl_eval

    counts, differences = agreement(
        Path(sys.argv[1]) if sys.argv[1:] else Path(bfcl_eval.__file__).parent / "data"
    )
    for category, count in [*counts.items(), ("all", sum(counts.values(), Counter()))]:
        print(f"{category:26} {count['tasks']:5} tasks {count['right']:7} right {count['wrong']:7} wrong")
    print(f"{len(differences)} disagreements")
    for name, reply, theirs in differences[:20]:
        print(f"  {name}: officially {'right' if theirs else 'wrong'}: {str(reply)[:300]}")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
