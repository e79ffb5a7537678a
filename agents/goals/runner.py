"""A goal's own run. All that it knows of the past is in the log and the goal, so any worker can go on with it."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ...tools.common.errors import missing_extra
from ...tools.common.locks import FolderLock
from ...tools.common.text import one_line
from .. import events as ev
from ..agent.agent import Agent, GoalBinding
from ..config import Config
from ..errors import AriesError, InUseError, NotFoundError, StoreError, UsageError
from ..events import SUCCESSES
from ..observers.logfile import report_bug
from ..session.state import State
from ..workspace.folder import team_repository
from ..workspace.git import GitError
from . import assignment, board, briefs, budget, confiding
from .claims import ProjectClaim
from .completion import GoalCompletion
from .model import JOBS, GoalOutcome
from .roles import Role, roles_of
from .splitting import GuidedSplit, Team
from .turn import RETRY_SECONDS, GoalTurn, ParkedError
from .worktrees import Worktrees

if TYPE_CHECKING:
    from .delegating import Delegation

MAX_DEPTH = 2


async def attend(turn: GoalTurn, environment: Mapping[str, str]) -> None:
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
        await turn.end("error", GoalOutcome(reason=await _explained(error, turn)))


async def _work(turn: GoalTurn, worktrees: Worktrees) -> None:
    goal = turn.goal
    if goal.trial:
        async with ProjectClaim(turn):
            await turn.save()
    if goal.cancelled and goal.task:
        with suppress(AriesError):  # It ends here all the same.
            await (await _delegation(turn, worktrees)).call_off()
        goal.task = None
    if goal.cancelled or goal.paused:
        await turn.hand_back()
    elif not goal.spent and not turn.tree.children and (lack := budget.exhausted(turn.tree)):
        await turn.end("budget", GoalOutcome(reason=f"No budget of {lack} was left for it."))
    elif goal.peer:
        await (await _delegation(turn, worktrees)).run()
    elif goal.text in JOBS and not goal.delegated:
        await (await asyncio.to_thread(_load_jobs))(turn)
    else:
        await GoalRunner(turn, worktrees).run()


def _load_jobs() -> Callable[[GoalTurn], Awaitable[None]]:
    from .jobs import do_job

    return do_job


async def _delegation(turn: GoalTurn, worktrees: Worktrees) -> "Delegation":
    def load() -> "Delegation":
        try:
            from .delegating import Delegation
        except ImportError:
            raise UsageError(missing_extra("Working with peers", "server")) from None
        return Delegation(turn, worktrees)

    return await asyncio.to_thread(load)


async def _tidy(turn: GoalTurn, worktrees: Worktrees) -> None:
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


class GoalRunner:
    def __init__(self, turn: GoalTurn, worktrees: Worktrees) -> None:
        self._turn, self._goal, self._worktrees = turn, turn.goal, worktrees
        self._role: Role | None = None
        self._team = Team((), {})

    async def run(self) -> None:
        await self._cast()
        await self._furnish()
        config, goal = self._config(), self._goal
        async with AsyncExitStack() as stack:
            lock = FolderLock(config.project) if goal.base else ProjectClaim(self._turn)
            stack.callback(lock.release)
            lead = await confiding.local_lead(self._turn) if goal.parent else ""
            binding = self._binding(lock.take, lambda: agent.session.state, has_local_lead=bool(lead))
            agent: Agent = Agent(config, self._turn.store, goal=binding, owns_store=False)
            stack.push_async_callback(agent.aclose)
            self._turn.on_pause = agent.pause
            try:
                await agent.sessions.resume(goal.session)
            except NotFoundError:
                await agent.sessions.new(goal.session)
                goal.settled_seq = goal.runs = 0
            if lead:
                await confiding.settle_model(self._turn, agent, lead)
            try:
                stopped_for_subgoals = await self._advance(agent)
            finally:
                self._take_stock(agent)
            call = agent.session.state.handed_over
            given = (await agent.toolbox.bind(call.made.name, call.made.arguments)).arguments if call else {}
            # The session and the folder are let go first, since the next worker may come at once.
            await stack.aclose()
        if stopped_for_subgoals:
            goal.base = ""  # Its worktree is made anew once they are merged.
            await self._turn.split(self._team.goals_for(goal, given["subgoals"]))
        elif (state := agent.session.state).in_run or not self._has_begun(agent):
            # Unless it was paused, the store has failed.
            await self._turn.hand_back(wait=0 if self._turn.is_pausing else RETRY_SECONDS)
        else:
            await GoalCompletion(self._turn, self._worktrees, state).settle()

    async def _advance(self, agent: Agent) -> bool:
        """As far as it can go in this turn. Returns whether that is because it has asked for subgoals."""
        if not self._has_begun(agent):
            await self._begin(agent)
        elif agent.session.state.in_run:
            await agent.session.record(ev.Resumed())
            if not agent.question and not agent.session.state.handed_over:
                await _drain(agent)
        while True:
            if question := agent.question:
                self._take_stock(agent)
                await self._settle_question(agent, question)
            elif not agent.session.state.handed_over:
                return False
            elif not self._turn.tree.children:
                return True
            else:
                await agent.conclude(briefs.of_subgoals(self._turn.tree))
            await _drain(agent)

    async def _begin(self, agent: Agent) -> None:
        turn, goal = self._turn, self._goal
        told: list[ev.Event] = []
        if not (goal.runs or turn.tree.children):
            found = await board.findings(turn.store, goal.root) if goal.parent else []
            told += briefs.for_teammate(turn.root, turn.tree, self._role, found)
        elif turn.tree.children:
            report = briefs.of_subgoals(turn.tree)
            told.append(ev.RuntimeMessage(text=report.output, purpose="goal", source=report.source))
        elif goal.setback:
            model = await agent.choose_model()
            await model.connect()
            local = agent.memory.answers_stay_local()
            told.append(await briefs.after_setback(turn.tree, goal.session, agent.memory, local=local))
        agent.inbox.open_with(*told)
        await _drain(agent, None if self._is_own(agent) else goal.text)

    async def _settle_question(self, agent: Agent, question: ev.ApprovalRequested) -> None:
        answer = await self._turn.ask(question, f"{question.seq} {question.digest}")
        if answer.decision == "expired":
            await agent.refuse(question, answer.refusal)
        else:
            await agent.answer(question, allow=answer.decision == "allowed", words=answer.words)

    def _has_begun(self, agent: Agent) -> bool:
        return self._is_own(agent) and agent.session.state.run.events[0].seq > self._goal.settled_seq

    def _is_own(self, agent: Agent) -> bool:
        """Whether the session's last run is the goal's. The user may have resumed the session for something else."""
        return any(
            isinstance(event, ev.RunStarted) and event.goal == self._goal.id
            for event in agent.session.state.run.events[:1]
        )

    def _take_stock(self, agent: Agent) -> None:
        goal, state = self._goal, agent.session.state
        if self._has_begun(agent):
            goal.spent = budget.plus(budget.used_by(state.run), goal.settled)
            goal.sources = tuple(dict.fromkeys([*goal.sources, *state.exposure.sources]))

    async def _cast(self) -> None:
        goal, config = self._goal, self._turn.config
        roles = await asyncio.to_thread(roles_of, config)
        peers = {} if goal.closed or config.settings.local_only else config.settings.peers
        kinds = dict.fromkeys(kind for role in roles.values() for kind in role.kinds)
        self._team = Team(list(kinds), {name: peer.description for name, peer in peers.items()})
        if goal.kind and not goal.role:
            known = await self._turn.store.read(assignment.tracks)
            chosen = assignment.cast(goal.kind, roles.values(), goal.flags.get("model", ""), known)
            goal.role, goal.model = chosen.role, chosen.model
            await self._turn.save()
        if goal.role and goal.role not in roles:
            raise UsageError(f"This worker has no role {goal.role!r}. Put its file in its `roles` folder.")
        self._role = roles.get(goal.role)
        goal.model = goal.model or next(iter(self._role.models if self._role else ()), "")

    async def _furnish(self) -> None:
        """Give a coder its worktree. Where the project can have none, coders take turns in the project itself."""
        goal, worktrees = self._goal, self._worktrees
        if goal.delegated and self._role and self._role.changes_files and not goal.base:
            async with ProjectClaim(self._turn):  # Or it could see a merge that is only on trial.
                snapshot = await worktrees.snapshot()
            if not snapshot and goal.from_peer:
                raise UsageError("This project can have no worktree: it needs git, and must not be a home folder.")
            goal.base = goal.seed = snapshot and await worktrees.kept_part(snapshot)
        if goal.seed:
            await worktrees.check_out(goal)
            goal.seed = ""
            await self._turn.save()

    def _config(self) -> Config:
        goal = self._goal
        config = self._worktrees.config_in(goal) if goal.base else self._turn.config
        changes: dict[str, object] = {**budget.limits_for_run(self._turn.tree)}
        changes |= {"model": goal.model} if goal.model else {}
        if goal.from_peer:  # Whatever it recalled could go back to the peer.
            changes["memory"] = config.settings.memory.model_copy(update={"enabled": False})
        tools = self._role.tools | {"core", "memory", "goals"} if self._role and self._role.tools is not None else None
        return replace(config, settings=config.settings.model_copy(update=changes), only_tools=tools)

    def _binding(
        self, claim: Callable[[], Awaitable[None]], state: Callable[[], State], *, has_local_lead: bool
    ) -> GoalBinding:
        turn, goal = self._turn, self._goal
        depth = 0 if not goal.parent else 1 if goal.parent == goal.root else MAX_DEPTH
        has_split = bool(turn.tree.children)
        # A role that the user chose would lose its limits if it could give work to others.
        may_split = depth < MAX_DEPTH and bool(goal.parent or not goal.role)
        tools = [self._team.tool(has_split=has_split)] if may_split else []
        return GoalBinding(
            goal.id,
            delegated=goal.delegated,
            reports_to_cloud=bool(goal.parent) and not has_local_lead,
            bound_by=turn.bound_by,  # For what they deny while this turn lasts.
            claim=claim,
            tools=tools if goal.from_peer else [*tools, *board.board_tools(turn.store, goal, state)],
            hooks=[partial(GuidedSplit, self._team)] if may_split and not (depth or has_split) else [],
        )


async def _drain(agent: Agent, prompt: str | None = None) -> None:
    async with aclosing(agent.run(prompt)) as events:
        async for _ in events:
            pass
