"""One turn of a goal, from its start to its end or its failure: a run, a job such as /dream, or a peer's task."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from ...tools.common.errors import missing_extra
from ...tools.common.text import one_line
from ..agent.features import AgentMemory
from ..errors import AriesError, InUseError, StoreError, UsageError
from ..events import SUCCESSES
from ..loop.runtime import Runtime
from ..observers.logfile import report_bug
from ..scheduling import stages
from ..scheduling.model import GoalOutcome
from ..workspace.folder import team_repository
from ..workspace.git import GitError
from .runner import GoalRunner
from .turn import RETRY_SECONDS, GoalTurn, ParkedError
from .worktrees import Worktrees

if TYPE_CHECKING:
    from .briefing import Briefing
    from .delegation import Delegation


async def attend(turn: GoalTurn, environment: Mapping[str, str]) -> None:
    """Cancelling it hands the goal back. It raises only StoreError, and the goal then stays for another turn."""
    try:
        await turn.configure(environment)
        async with aclosing(Worktrees(turn.config, turn.goal)) as worktrees:
            await _work(turn, worktrees)
        await _remove_worktrees(turn, worktrees)
    except ParkedError:
        pass
    except asyncio.CancelledError:
        await turn.hand_back()
    except InUseError as error:
        await turn.hand_back(str(error), wait=RETRY_SECONDS)
    except StoreError:
        raise
    except Exception as error:
        await turn.end("error", GoalOutcome(reason=await _explained(error, turn)))


async def _work(turn: GoalTurn, worktrees: Worktrees) -> None:
    goal = turn.goal
    if goal.trial:
        async with turn.claim:
            await turn.save()
    if goal.cancelled and goal.task:
        with suppress(AriesError):  # It ends here all the same.
            await (await _delegation(turn, worktrees)).call_off()
        goal.task = None
    if goal.cancelled or goal.paused:
        await turn.hand_back()
    elif not goal.spent and not turn.tree.children and (lack := stages.exhausted_budget(turn.tree)):
        await turn.end("budget", GoalOutcome(reason=f"No budget of {lack} was left for it."))
    elif goal.peer:
        await (await _delegation(turn, worktrees)).run()
    elif goal.text == "/dream" and not goal.delegated:
        await _dream(turn)
    elif goal.text == "/brief" and not goal.delegated:
        await _brief(turn)
    else:
        await _run(turn, worktrees)


async def _run(turn: GoalTurn, worktrees: Worktrees) -> None:
    try:
        await GoalRunner(turn, worktrees).run()
        if turn.claim.is_kept:  # For its second try, after a conflict.
            await GoalRunner(turn, worktrees).run()
    finally:
        turn.claim.is_kept = False
        turn.claim.release()


async def _dream(turn: GoalTurn) -> None:
    async with AgentMemory.open(turn.config, turn.store) as memory:
        dream = await memory.dream()
    turn.goal.spent = {"max_cost": dream.cost}
    await turn.end("answered", GoalOutcome(answer="\n".join(dream.lines), reason=dream.trouble))


async def _brief(turn: GoalTurn) -> None:
    def load() -> "Callable[[Runtime], Awaitable[Briefing]]":
        from .briefing import gather

        return gather

    gather = await asyncio.to_thread(load)
    async with aclosing(Runtime(turn.config)) as runtime:
        briefing = await gather(runtime)
        try:
            plan, cost = await briefing.plan(runtime)
            outcome = GoalOutcome(answer=briefing.text + f"\n\nPlan\n{plan}" * bool(plan))
        except AriesError as error:
            outcome, cost = GoalOutcome(answer=briefing.text, reason=f"There is no plan. {error}"), 0
    turn.goal.spent = {"max_cost": cost or 0}
    await turn.end("answered", outcome)


async def _delegation(turn: GoalTurn, worktrees: Worktrees) -> "Delegation":
    def load() -> "Delegation":
        try:
            from .delegation import Delegation
        except ImportError:
            raise UsageError(missing_extra("Working with peers", "server")) from None
        return Delegation(turn, worktrees)

    return await asyncio.to_thread(load)


async def _remove_worktrees(turn: GoalTurn, worktrees: Worktrees) -> None:
    """The worktree of a subgoal that failed stays, to be looked at or gone on with."""
    if turn.tree.goal.stage in SUCCESSES and turn.goal.base:
        await worktrees.forget(turn.goal)
    if all(node.goal.is_over for node in turn.root):
        await asyncio.to_thread(_remove_if_unused, worktrees)


def _remove_if_unused(worktrees: Worktrees) -> None:
    with suppress(OSError):
        if list(worktrees.folder.iterdir()) == [team_repository(worktrees.folder)]:
            shutil.rmtree(worktrees.folder)


async def _explained(error: Exception, turn: GoalTurn) -> str:
    if isinstance(error, AriesError):
        return str(error)
    if isinstance(error, GitError | OSError):
        return f"Its files could not be handled ({one_line(str(error), 300)})."
    return await asyncio.to_thread(report_bug, error, getattr(turn, "config", None))  # It may have none yet.
