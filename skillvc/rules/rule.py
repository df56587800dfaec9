"""A transferable rule, and the honest wording of its evidence."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from skillvc.core.text import one_line, plural

DEFAULT, PAPER = "default", "paper"
Figures = Mapping[str, Any]  # gain, se and z, each of which may be None, and issues


@dataclass(frozen=True, kw_only=True)
class Rule:
    id: str = ""
    title: str
    text: str
    when: str = ""
    category: str = ""
    predicate: str = ""
    procedure: str = DEFAULT
    prevalence: float | None = None
    gain: float | None = None
    se: float | None = None
    z: float | None = None
    by_repository: tuple[Figures, ...] = ()
    adjusted: Figures = field(default_factory=dict)
    confirmed: bool = False  # the adjusted gain passed every test of the default procedure
    leak: bool = False
    support: int = 0

    @property
    def tag(self) -> str:
        paper = "no gain measured" if self.gain is None else _gain_and_z(self.gain, self.z)
        gain = self.adjusted.get("gain")
        adjusted = (
            "no adjusted gain" if gain is None else f"adjusted {_gain_and_z(gain, self.adjusted.get('z'))}"
        )
        return f"({paper}; {adjusted}{'' if self.confirmed else ', unconfirmed'})"

    @property
    def evidence_note(self) -> str:
        places = plural(len(self.by_repository), "repository", "repositories")
        seen = f"This behaviour was seen in passing runs in {places}."
        if self.gain is not None:
            size = f"{abs(self.gain) * 100:.1f} points {'more' if self.gain >= 0 else 'less'}"
            seen = (
                f"On the same issue, runs that did this passed {size} often than runs that did not"
                f" (z = {self.z or 0:.1f}, {places})."
            )
        gain, se = self.adjusted.get("gain"), self.adjusted.get("se")
        if gain is None or se is None:
            return f"{seen} It cannot be told apart from which agent ran, so it is not shown to help."
        verdict = (
            "beyond chance; that is an association, and giving the advice was not trialled"
            if self.confirmed
            else "which does not show that it helps; the rule may only tell the agents apart"
        )
        fixed = f"{points(gain)} (standard error {se * 100:.1f})"
        return f"{seen} With agent and model held fixed, the difference is {fixed}, {verdict}."

    def to_json(self) -> dict[str, Any]:
        names = [figures["repository"] for figures in self.by_repository]
        return vars(self) | {"repositories": names, "evidence_note": self.evidence_note}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Rule":
        """Read a rule from a file or a shared bank. A value of the wrong type counts as absent."""
        rows = values.get("by_repository")
        texts = {
            name: one_line(value) if isinstance(value := values.get(name), str) else ""
            for name in ("id", "title", "text", "when", "category", "predicate", "procedure")
        }
        plain: dict[str, Any] = texts | {
            name: _number(values, name) for name in ("prevalence", "gain", "se", "z")
        }
        return cls(
            **plain,
            by_repository=tuple(
                {"repository": str(row["repository"])} | _figures(row, "gain", "se", "z", "issues")
                for row in (rows if isinstance(rows, list | tuple) else ())
                if isinstance(row, dict) and "repository" in row
            ),
            adjusted=_figures(values.get("adjusted"), "gain", "se", "z", "issues", "p", "q"),
            confirmed=values.get("confirmed") is True,
            leak=values.get("leak") is True,
            support=int(_number(values, "support") or 0),
        )


def by_z(rules: Iterable[Rule]) -> list[Rule]:
    """Order rules by z. Those with none come last, by support."""
    return sorted(rules, key=lambda rule: (rule.z is None, -(rule.z or 0), -rule.support, rule.title))


def points(fraction: float) -> str:
    return f"{fraction * 100:+.1f} points"


def _gain_and_z(gain: float, z: float | None) -> str:
    return f"gain {gain * 100:+.1f}pp" + ("" if z is None else f", z {z:+.2f}")


def _figures(values: object, *names: str) -> dict[str, Any]:
    return {name: _number(values, name) for name in names}


def _number(values: object, name: str) -> float | None:
    value = values.get(name) if isinstance(values, Mapping) else None
    return value if isinstance(value, int | float) and abs(value) < math.inf else None
