"""How often each gate calls a revision better, when we know whether it is.

Each task has its own chance of passing, drawn from Beta(3, 2), and every run of it is a fresh toss. A true
gain removes the same share of each task's failures. Run: python benchmarks/gate_simulation.py
"""

import random

from skillvc.evals.gate import compare
from skillvc.evals.task import Evaluation, Rollout, Task

REVISIONS = 500
SIZES = (20, 50, 200, 500, 1400)


def toss(generator, tasks, chances):
    pairs = zip(tasks, chances, strict=True)
    return Evaluation(tuple(Rollout(task=task, score=float(generator.random() < p)) for task, p in pairs))


def simulate(size, gain, revisions=REVISIONS, seed=0):
    """Give the shares that the verdict calls better, that strict accepts, and whose interval holds `gain`."""
    generator = random.Random(f"{seed} {size} {gain}")
    tasks = [Task(id=str(number), input="") for number in range(size)]
    verdicts = []
    for _ in range(revisions):
        before = [generator.betavariate(3, 2) for _ in tasks]
        mended = gain / (1 - sum(before) / size)
        after = [chance + mended * (1 - chance) for chance in before]
        verdicts.append(compare(toss(generator, tasks, before), toss(generator, tasks, after)))
    return (
        sum(verdict.outcome == "better" for verdict in verdicts) / revisions,
        sum(verdict.passes("strict") for verdict in verdicts) / revisions,
        sum(verdict.interval[0] <= gain <= verdict.interval[1] for verdict in verdicts) / revisions,
    )


def main():
    print("| Tasks | No effect: verdict | No effect: strict | +5: verdict | +5: strict | Coverage |")
    print("|---|---|---|---|---|---|")
    for size in SIZES:
        null, real = simulate(size, 0.0), simulate(size, 0.05)
        shares = [*null[:2], *real[:2], (null[2] + real[2]) / 2]
        print(f"| {size:,} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")


if __name__ == "__main__":
    main()
