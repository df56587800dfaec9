"""`skillvc distill`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from skillvc.cli.engine import HANDOFF_FOLDER, Engine, engine_options
from skillvc.cli.mining import mine_with_progress
from skillvc.cli.output import emit_json, json_option, say
from skillvc.core.text import plural
from skillvc.history.workspace import Workspace

if TYPE_CHECKING:
    from skillvc.distill.model.run import ModelResult
    from skillvc.models.model import Model


@click.command("distill")
@click.argument("skills", metavar="[SKILL]...", nargs=-1)
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    metavar="TOKENS",
    help="How much history a model reads, most instructive first (default: 80000).",
)
@click.option("--all", "read_all", is_flag=True, help="Have the model read every update.")
@engine_options
@json_option
def command(
    skills: tuple[str, ...], budget: int | None, read_all: bool, engine: Engine, as_json: bool
) -> None:
    """Turn the history into patterns and insights.

    It mines what is new and counts what recurs. With a model it also reads the diffs, of the named
    skills or of all, and writes lessons that carry over to other skills.

    \b
    Example:
      skillvc distill
      skillvc distill --model ollama_chat/qwen3 --dry-run
    """
    from skillvc.distill.model.run import DEFAULT_BUDGET, distill_with_model
    from skillvc.distill.offline.run import distill_offline
    from skillvc.models.requests import DryRunOver

    if budget and read_all:
        raise click.UsageError("Give --budget or --all, not both.")
    workspace = Workspace.open()
    paths = [workspace.select(skill).path for skill in skills]
    if engine.dry_run and engine.open(workspace) is None:
        engine = replace(engine, handoff=HANDOFF_FOLDER, offline=False)  # estimate for any model
    with engine.session(workspace) as model:
        mine_with_progress(workspace)
        offline = None if engine.dry_run else distill_offline(workspace)
        tokens = None if read_all else budget or DEFAULT_BUDGET
        result = distill_with_model(workspace, model, paths, budget=tokens) if model else None
        if offline is None:
            raise DryRunOver
        if model and result and model.failures and not (result.entries or result.updates_read):
            raise model.nothing_usable()

    if as_json:
        emit_json({**offline._asdict(), "model": _model_json(model, result) if model and result else None})
        return
    say(f"Offline: {_entries(offline.new_entries, offline.entries)}.")
    if model and result:
        _say_result(model.name, result)
    if offline.entries or (result and result.entries):
        say("`skillvc bank list` shows them.")
    if not model:
        say(engine.offline_hint())


def _model_json(model: "Model", result: "ModelResult") -> dict[str, Any]:
    return {
        "name": model.name,
        **result._asdict(),
        "refused": model.failures,
        "spent": model.spending.to_json(),
    }


def _say_result(name: str, result: "ModelResult") -> None:
    read = f"read {plural(result.updates_read, 'update')} into {plural(result.new_events, 'event')}; "
    say(f"{name}: {read * bool(result.updates_read)}{_entries(result.new_entries, result.entries)}.")
    if result.stopped:
        say(result.stopped)
    if result.updates_left:
        say(
            f"Left unread: {plural(result.updates_left, 'update')}, about {result.tokens_left:,} tokens. "
            "To read more, name a skill, raise --budget or --max-tokens-total, or use --all."
        )


def _entries(new: int, standing: int) -> str:
    return f"{plural(standing, 'entry', 'entries')}, {new:,} new"
