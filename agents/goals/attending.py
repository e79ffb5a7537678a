"""A turn from its start to its end, however that comes."""

import asyncio
import shutil
from collections.abc import Mapping
from contextlib import aclosing, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from ...tools.text import one_line
from ..errors import AriesError, InUseError, StoreError, UsageError
from ..events import SUCCESSES
from ..workspace.folder import team_repository
from ..workspace.git import GitError
from . import budget
from .claims import Claim
from .model import JOBS, Outcome
from .running import Runner
from .turn import RETRY_SECONDS, ParkedError, Turn
from .worktrees import Worktrees

if TYPE_CHECKING:
    from .delegating import Delegation


async def attend(turn: Turn, environment: Mapping[str, str]) -> None:
    """Cancelling it hands the goal back. It raises only StoreError, and the goal then stays for another turn."""
    try:
        await turn.configure(environment)
        async with aclosing(Worktrees(turn.config, turn.goal)) as worktrees:
            await _work(turn, worktrees)
        await _tidy(turn, worktrees)
    except ParkedError:
        pass
    except asyncio.CancelledError:
        await turn.hand_back()
    except InUseError as error:
        await turn.hand_back(str(error), wait=RETRY_SECONDS)
    except StoreError:
        raise
    except Exception as error:
        await turn.end("error", Outcome(reason=_explained(error)))


async def _work(turn: Turn, worktrees: Worktrees) -> None:
    goal = turn.goal
    if goal.trial:
        async with Claim(turn):
            await turn.save()
    if goal.cancelled and goal.task:
        with suppress(AriesError):  # It ends here all the same.
            await (await _delegation(turn, worktrees)).call_off()
        goal.task = None
    if goal.cancelled or goal.paused:
        await turn.hand_back()
    elif not goal.spent and not turn.tree.children and (lack := budget.exhausted(turn.tree)):
        await turn.end("budget", Outcome(reason=f"No budget of {lack} was left for it."))
    elif goal.peer:
        await (await _delegation(turn, worktrees)).run()
    elif goal.text in JOBS and not goal.delegated:
        await (await asyncio.to_thread(import_module, ".jobs", __package__)).do_job(turn)
    else:
        await Runner(turn, worktrees).run()


async def _delegation(turn: Turn, worktrees: Worktrees) -> "Delegation":
    try:
        module = await asyncio.to_thread(import_module, ".delegating", __package__)
    except ImportError:
        raise UsageError("Peers need an extra. Install it with `pip install 'aries-agent[server]'`.") from None
    delegation: Delegation = module.Delegation(turn, worktrees)
    return delegation


async def _tidy(turn: Turn, worktrees: Worktrees) -> None:
    """The worktree of a subgoal that failed stays, to be looked at or gone on with."""
    if turn.tree.goal.stage in SUCCESSES and turn.goal.base:
        await worktrees.forget(turn.goal)
    if all(each.goal.is_over for each in turn.root):
        await asyncio.to_thread(_remove_if_unused, worktrees)


def _remove_if_unused(worktrees: Worktrees) -> None:
    with suppress(OSError):
        if list(worktrees.folder.iterdir()) == [team_repository(worktrees.folder)]:
            shutil.rmtree(worktrees.folder)


def _explained(error: Exception) -> str:
    if isinstance(error, AriesError):
        return str(error)
    if isinstance(error, GitError | OSError):
        return f"Its files could not be handled ({one_line(str(error), 300)})."
    return f"Aries itself failed ({type(error).__name__}: {one_line(str(error), 300)}). This is a bug."
