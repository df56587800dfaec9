"""Two looks at each real diff: does it do what its candidate asked, and is it worth a maintainer's time?"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from skillvc.evolve.bundle_text import BundleText
from skillvc.evolve.items import Options
from skillvc.evolve.material import sections, show_candidate, show_rejections
from skillvc.evolve.rewrite import Rewritten
from skillvc.models import schemas
from skillvc.models.model import Model
from skillvc.models.prompts import estimate_tokens, fence, load_prompt, pack
from skillvc.models.questions import BadReply, Question

_Objections = dict[str, str]  # by label; empty where there is none


def scrutinise(
    model: Model, text: BundleText, edits: Sequence[Rewritten], grounds: Mapping[str, str], options: Options
) -> list[str]:
    """Give, for each edit, why it is dropped, or nothing. `grounds` has the evidence behind a tag."""
    shown = {f"C{number}": _show(f"C{number}", edit, grounds) for number, edit in enumerate(edits, 1)}
    quotes = [edit.candidate.quote for edit in edits if edit.candidate.quote]
    asked: list[tuple[list[str], Question[_Objections]]] = []
    for stage, verdict in [("attribute", "realised"), ("doubt", "merge")][: 1 + options.sceptical]:
        instructions = load_prompt(__package__, stage)
        room = model.room(instructions)
        for labels in pack(shown, room // 2, lambda label: estimate_tokens(shown[label])):
            material = sections(*(shown[label] for label in labels))
            if stage == "doubt":
                material = sections(material, show_rejections(options.rejections))
                material = sections(text.show(room - estimate_tokens(material), quotes), material)
            fields = {"id": schemas.choice(labels), "reason": schemas.text(400), verdict: schemas.boolean()}
            schema = schemas.record(verdicts=schemas.array(schemas.record(**fields), len(labels)))
            parse = partial(_parse, labels, verdict)
            asked.append((labels, Question(stage, instructions, material, schema, parse, text.bundle.path)))

    objections = dict.fromkeys(shown, "")
    for (labels, _), answer in zip(asked, model.ask([question for _, question in asked]), strict=True):
        for label in labels:
            found = answer.value[label] if answer.value else "it could not be checked"
            objections[label] = objections[label] or found
    return list(objections.values())


def _show(label: str, edit: Rewritten, grounds: Mapping[str, str]) -> str:
    behind = [grounds[tag] for tag in edit.candidate.provenance if tag in grounds]
    return sections(
        show_candidate(label, edit.candidate),
        fence(f"evidence for {label}", "\n".join(behind)) if behind else "",
        fence(f"the diff for {label}", edit.diff),
    )


def _parse(labels: Collection[str], verdict: str, reply: Any) -> _Objections:
    found = {
        item["id"]: "" if item[verdict] else item["reason"] or "no reason given" for item in reply["verdicts"]
    }
    if len(found) < len(labels):
        raise BadReply(f"give exactly one verdict for each of {', '.join(labels)}")
    return found
