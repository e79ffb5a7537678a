"""What the commands share: flags, completion and the way into the core. It is as light as `aries --help` has to be."""

import os
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ...agents.errors import AriesError, UsageError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from ...agents.config import Config


INTERRUPTED = 130


model_option = click.option("--model", metavar="PROVIDER/NAME", help="The model; a bare name is Ollama's.")


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def config_here(**flags: Any) -> "Config":
    from ...agents.relocation import open_config

    return open_config(project_here(), **flags)


def project_here() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise UsageError("The current folder no longer exists. Change to the project's folder.") from None


@contextmanager
def chosen_tree(flags: Mapping[str, Any], prompt: str | None, resume: str | None) -> Iterator[None]:
    """With --worktree, the current folder is in a new worktree for as long as the block lasts."""
    if not (flags.get("worktree") or click.get_current_context().obj.get("worktree")):
        yield
        return
    if resume:
        raise UsageError("--worktree starts a new session. --resume alone goes back to a session's own worktree.")
    from ...agents.workspace.branch import SessionWorktree

    worktree = SessionWorktree.create(project_here(), prompt or "", os.environ)
    click.echo(f"Working in {worktree.tree}, from your last commit. Uncommitted and ignored files stay here.", err=True)
    try:
        with chdir(worktree.folder):
            yield
    finally:
        click.echo(worktree.leave(is_needed=_has_goals(worktree.tree)), err=True)


def _has_goals(project: Path) -> bool:
    """A worker needs their folder. If that cannot be told, it may."""
    from ...agents.config import load_config
    from ...agents.goals.service import GoalService
    from ...agents.store.sessions import Store

    async def look() -> int:
        async with await Store.open(load_config(project)) as store:
            return len(await GoalService(store).trees(project))

    try:
        return bool(finish(look()))
    except AriesError:
        return True


def finish(work: Coroutine[Any, Any, int]) -> int:
    import asyncio

    try:
        return asyncio.run(work)
    except asyncio.CancelledError:  # By a signal.
        return INTERRUPTED


def complete_session(_context: click.Context, _parameter: click.Parameter, typed: str) -> list["CompletionItem"]:
    import asyncio

    from click.shell_completion import CompletionItem

    from ...agents.store.sessions import Store

    async def recent() -> list[CompletionItem]:
        config = config_here()
        async with await Store.open(config) as store:
            found = await store.recent(config.repository, 100)
        return [CompletionItem(each.id, help=each.title) for each in found if each.id.startswith(typed)]

    try:
        return asyncio.run(recent())
    except AriesError:
        return []


def _print_script(context: click.Context, _parameter: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        from click.shell_completion import get_completion_class

        completion = get_completion_class(shell)
        assert completion
        click.echo(completion(context.command, {}, "aries", "_ARIES_COMPLETE").source())
        context.exit()


completion_option = click.option(
    "--completion",
    type=click.Choice(["bash", "zsh", "fish"], False),
    is_eager=True,
    expose_value=False,
    callback=_print_script,
    help="Print the script that completes in that shell.",
)


Command = TypeVar("Command", bound=Callable[..., Any])


ctx_option = click.option("--ctx", "num_ctx", type=click.IntRange(1024), metavar="TOKENS", help="The context window.")


_RUN_OPTIONS = (
    model_option,
    ctx_option,
    click.option(
        "--resume",
        is_flag=False,
        flag_value="last",
        metavar="[ID]",
        shell_complete=complete_session,
        help="Go on with a session, or the last.",
    ),
    click.option("--verify", metavar="COMMAND", help="A check that must pass for the run to count as done."),
    click.option("--allow", "allow_commands", multiple=True, metavar="PREFIX", help="A command that need not ask."),
    click.option("--yolo", is_flag=True, help="Answer yes to ordinary approvals. Hard denials still hold."),
    click.option(
        "--mode",
        type=click.Choice(["plan", "ask", "auto-edit", "auto", "yolo"], False),
        help="What needs approval (ask).",
    ),
    click.option("--worktree", is_flag=True, help="Work in a new git worktree, on a branch of its own."),
    click.option("--effort", type=click.Choice(["low", "medium", "high"], False), help="How hard the model thinks."),
    click.option("--max-calls", type=click.IntRange(1), metavar="N", help="Stop after N tool calls (100)."),
    click.option("--max-cost", type=float, metavar="USD", help="Stop once the run has cost this much."),
    click.option("--max-time", type=float, metavar="SECONDS", help="Stop after this much working time."),
    click.version_option(package_name="aries-agent", prog_name="aries", message="%(prog)s %(version)s"),
)


def run_options(command: Command) -> Command:
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


def launched_with(prompt: str | None, flags: dict[str, Any]) -> tuple[dict[str, Any], str | None, str | None]:
    """The settings' flags, prompt and session to resume, from the flags on either side of the command's name."""
    outer = click.get_current_context().obj
    given = {key: value for layer in (outer, flags) for key, value in layer.items() if value not in (None, ())}
    given["yolo"] = any(layer.get("yolo") for layer in (outer, flags))
    given.pop("worktree", None)
    resume = given.pop("resume", None)
    if prompt is None and resume and " " in resume.strip():
        prompt, resume = resume, "last"  # As in `--resume "Go on"`.
    return given, prompt, resume
