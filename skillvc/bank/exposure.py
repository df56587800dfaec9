"""What a push would show that the remote's own branches do not."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from skillvc.bank.records import Decision, Proposal, Record, Run, Source, Update
from skillvc.bank.store import Bank
from skillvc.git.remote import Remote


class Exposure(NamedTuple):
    unpushed: list[Update]  # one for each commit that the remote lacks
    runs: list[Run]
    proposals: list[Proposal]
    reasons: list[Decision]
    sources: list[str]

    def to_json(self) -> dict[str, Any]:
        return {
            "unpushed_commits": [{"commit": each.commit, "subject": each.subject} for each in self.unpushed],
            "runs": [{"id": run.id, "kind": run.kind, "summary": run.summary} for run in self.runs],
            "proposals": [{"id": each.id, "title": each.title} for each in self.proposals],
            "reasons": [
                {"id": each.id, "action": each.action, "reason": each.reason} for each in self.reasons
            ],
            "sources": self.sources,
        }


def exposure(remote: Remote, bank: Bank, outgoing: Mapping[type[Record], Collection[str]]) -> Exposure:
    public = _commits_on(remote)
    updates = bank.stream(Update, outgoing.get(Update, ()))
    unpushed = {update.commit: update for update in updates if update.commit not in public}
    return Exposure(
        sorted(unpushed.values(), key=lambda update: -update.time),
        list(bank.stream(Run, outgoing.get(Run, ()))),
        list(bank.stream(Proposal, outgoing.get(Proposal, ()))),
        [each for each in bank.stream(Decision, outgoing.get(Decision, ())) if each.time and each.reason],
        sorted({source.location for source in bank.stream(Source, outgoing.get(Source, ()))}),
    )


def _commits_on(remote: Remote) -> set[str]:
    """Where a branch has moved on since the last fetch, the tracking ref says what it held then."""
    tips = set(remote.refs().values())
    if remote.is_named:
        tips |= set(remote.repo.refs(f"refs/remotes/{remote.target}/").values())
    known = "".join(f"{tip}\n" for tip in tips if remote.repo.objects.has(tip))
    return set(remote.repo.git("rev-list", "--stdin", stdin=known.encode()).text.split()) if known else set()
