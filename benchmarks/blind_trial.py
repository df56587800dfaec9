"""Sheets for a blind judge of model proposals, events and entries, and the score of the judge's labels.

FOLDER holds, for each repository, the clones `NAME/control` and `NAME/bank`. Run `skillvc propose` on the
same skills in both, with one hand-off folder, first in `control` with --no-experience. Then:

    python benchmarks/blind_trial.py sheets FOLDER    # writes FOLDER/judge/*.md
    python benchmarks/blind_trial.py score FOLDER     # reads FOLDER/judge/*.json

A judge writes {label: {"merge", "substantive", "idea"}} for proposals and {label: {"faithful"}} for the rest.
"""

import json
import random
import sys
from collections import defaultdict
from pathlib import Path

from skillvc.bank.entries import active_entries
from skillvc.bank.records import OFFLINE, Entry, Event, Update
from skillvc.core.ids import make_id
from skillvc.history.workspace import Workspace
from skillvc.proposals.state import open_proposals

ARMS = ("control", "bank")
EVENTS_EACH, ENTRIES_EACH = 15, 10


def repositories(folder):
    return sorted(path.parent for path in folder.glob("*/bank"))


def proposals(repository, arm):
    """Label by the edit alone, so that one made by both arms is judged once and tells neither."""
    views = open_proposals(Workspace.open(repository / arm))
    return {f"P{make_id('blind', view.id)[:6]}": view for view in views if view.record.engine != OFFLINE}


def proposal_sheet(repository):
    pooled = proposals(repository, "control") | proposals(repository, "bank")
    ordered = sorted(pooled, key=lambda label: (pooled[label].skill, label))
    return [f"## {label}: {pooled[label].title}\n\n{pooled[label].diff}" for label in ordered]


def describe(bank, record):
    if isinstance(record, Entry):
        return f"{record.level}: {record.content}\nApplies when: {record.applicability}"
    message = bank.all(Update)[record.update].message[:1200]
    labels = f"Operation: {record.operation}\nIntent: {record.intent}"
    return f"{labels}\nCommit message:\n{message}\nDiff:\n{record.diff}"


def faithfulness_sheet(repository):
    bank = Workspace.open(repository / "bank").bank
    records = bank.all(Event) | bank.all(Entry)
    draw = random.Random(repository.name).sample
    events = sorted(event.id for event in bank.all(Event).values() if event.engine != OFFLINE)
    entries = sorted(entry.id for entry in active_entries(bank) if entry.engine != OFFLINE)
    blocks = [f"## event-{each}\n\n{describe(bank, records[each])}" for each in draw(events, EVENTS_EACH)]
    for each in draw(entries, ENTRIES_EACH):
        cited = [f"### It cites\n{describe(bank, records[below])}" for below in records[each].evidence]
        blocks.append("\n\n".join([f"## entry-{each}", describe(bank, records[each]), *cited]))
    return blocks


def write_sheets(folder):
    (folder / "judge").mkdir(exist_ok=True)
    for repository in repositories(folder):
        for kind, sheet in (("proposals", proposal_sheet), ("faithfulness", faithfulness_sheet)):
            (folder / f"judge/{repository.name}-{kind}.md").write_text("\n\n".join(sheet(repository)))


def score(folder):
    labels = {}
    for path in (folder / "judge").glob("*.json"):
        labels |= json.loads(path.read_text())
    for kind in ("event", "entry"):
        verdicts = [label["faithful"] for name, label in labels.items() if name.startswith(kind)]
        print(f"faithful {kind}: {sum(verdicts)} of {len(verdicts)}")

    good = {arm: defaultdict(set) for arm in ARMS}
    for arm in ARMS:
        judged = [
            (repository.name, view, labels[label])
            for repository in repositories(folder)
            for label, view in proposals(repository, arm).items()
        ]
        for name, view, label in judged:
            if label["merge"] and label["substantive"]:
                good[arm][name].add((view.skill, label["idea"]))
        cites = [label["merge"] for _, view, label in judged if view.record.experience]
        print(
            f"{arm}: {len(judged)} proposed, {sum(label['merge'] for *_, label in judged)} mergeable, "
            f"ideas beyond cosmetic { ({name: len(ideas) for name, ideas in good[arm].items()}) }; "
            f"{sum(cites)} of the {len(cites)} that cite experience are mergeable"
        )
    control, bank = ({(name, idea) for name, ideas in good[arm].items() for idea in ideas} for arm in ARMS)
    print(f"ideas: {len(bank)} / {len(control)} = {len(bank) / len(control):.2f}")
    print(f"only with the bank: {len(bank - control)}; only without: {len(control - bank)}")


if __name__ == "__main__":
    {"sheets": write_sheets, "score": score}[sys.argv[1]](Path(sys.argv[2]))
