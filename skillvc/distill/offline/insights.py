"""Skill and domain insights: where the recurring changes concentrate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from skillvc.bank.records import Entry
from skillvc.core.text import plural
from skillvc.distill.offline.patterns import FIXED_SECTION, MAX_EVIDENCE, MAX_EXEMPLARS, skill_label
from skillvc.history.labels import PATTERNS

_NAMED = 3


def skill_insights(skill: str, patterns: Sequence[Entry], changes: int) -> Iterator[Entry]:
    """Sum up one skill's recurring patterns. `changes` is how many meaningful updates it has had."""
    recurring = sorted(
        (each for each in patterns if each.support > 1), key=lambda each: (-each.support, each.key)
    )
    name = skill_label(skill)
    if fixes := [each for each in recurring if each.details["pattern"] == FIXED_SECTION]:
        places = [f"{each.details['did'].removeprefix('fixed ')} ({each.support} commits)" for each in fixes]
        content = f"Fixes to {name} keep returning to {_some_of(places)}."
        yield _skill_insight(
            skill, "fixes", content, f"Deciding what to review or test first in {name}.", fixes
        )
    if habits := [each for each in recurring if each.details["pattern"] in PATTERNS]:
        kinds = _some_of([f"{each.support} {each.details['did']}" for each in habits[:_NAMED]])
        content = f"Of {plural(changes, 'update')} to {name}, {kinds}."
        yield _skill_insight(
            skill, "habits", content, f"Judging what kind of upkeep {name} tends to need.", habits
        )


def domain_insights(domain: str, insights: Sequence[Entry]) -> Iterator[Entry]:
    """Name each kind of change that recurs in at least two of a domain's skills."""
    by_kind = defaultdict(list)
    for insight in insights:
        for kind, support in insight.details["patterns"].items():
            by_kind[kind].append((support, insight))
    for kind, found in by_kind.items():
        if len(found) < 2 or kind not in PATTERNS:
            continue
        found.sort(key=lambda pair: (-pair[0], pair[1].key))
        total = sum(support for support, _ in found)
        skills = ", ".join(f"{skill_label(insight.scope)} ({support})" for support, insight in found[:_NAMED])
        yield Entry(
            level="domain-insight",
            key=f"{domain}:{kind}",
            scope=domain,
            content=f"In {len(found)} {domain} skills, {total} updates {PATTERNS[kind]}, most in {skills}.",
            applicability=f"Judging what kind of upkeep a skill in the {domain} domain tends to need.",
            evidence=tuple(insight.id for _, insight in found[:MAX_EVIDENCE]),
            commits=tuple(dict.fromkeys(insight.details["latest"][kind] for _, insight in found))[
                :MAX_EXEMPLARS
            ],
            support=total,
            details={"pattern": kind},
        )


def _some_of(phrases: Sequence[str]) -> str:
    *first, last = [*phrases[:_NAMED], *([f"{len(phrases) - _NAMED} more"] if phrases[_NAMED:] else [])]
    return f"{', '.join(first)} and {last}" if first else last


def _skill_insight(
    skill: str, key: str, content: str, applicability: str, patterns: Sequence[Entry]
) -> Entry:
    strongest_last = patterns[::-1]
    return Entry(
        level="skill-insight",
        key=f"{skill}:{key}",
        scope=skill,
        content=content,
        applicability=applicability,
        evidence=tuple(pattern.id for pattern in patterns[:MAX_EVIDENCE]),
        commits=tuple(dict.fromkeys(pattern.commits[0] for pattern in patterns))[:MAX_EXEMPLARS],
        support=patterns[0].support,
        details={
            "patterns": {pattern.details["pattern"]: pattern.support for pattern in strongest_last},
            "latest": {pattern.details["pattern"]: pattern.commits[0] for pattern in strongest_last},
        },
    )
