"""`skillvc fsck`."""

import click

from skillvc.bank.cleanse import repair as repair_bank
from skillvc.cli.output import emit_json, json_option, say
from skillvc.core.text import plural
from skillvc.history.workspace import Workspace
from skillvc.report.fsck import Verdict, fsck

_PROBLEMS_SHOWN = 20


@click.command("fsck")
@click.option("--repair", is_flag=True, help="Commit the bank without its faulty records.")
@json_option
@click.pass_context
def command(ctx: click.Context, repair: bool, as_json: bool) -> None:
    """Verify the bank's format, ids and citations. Exit 1 if it has faults.

    \b
    Example:
      skillvc fsck
    """
    bank = Workspace.open().bank
    verdict = found = fsck(bank)
    if repair and found.problems:
        repair_bank(bank)
        verdict = fsck(bank)
    if as_json:
        repaired = [problem._asdict() for problem in found.problems if repair]
        emit_json(verdict.to_json() | {"repaired": repaired})
    else:
        _print(found, verdict)
    if verdict.problems:
        ctx.exit(1)


def _print(found: Verdict, verdict: Verdict) -> None:
    for problem in found.problems[:_PROBLEMS_SHOWN]:
        say(f"{problem.path}: {problem.message} [{problem.code}]")
    if len(found.problems) > _PROBLEMS_SHOWN:
        say(f"... and {len(found.problems) - _PROBLEMS_SHOWN:,} more; --json lists them all.")
    if verdict.problems:
        say(
            f"The bank has {plural(len(verdict.problems), 'fault')}. `skillvc fsck --repair` leaves them out."
        )
    elif found.problems:
        say("Left those out. `skillvc sync` and `skillvc distill` bring back what can be had again.")
    elif verdict.commit:
        say(f"The bank is sound ({plural(verdict.records.total(), 'record')}).")
    else:
        say("There is no bank yet. `skillvc mine` starts one.")
