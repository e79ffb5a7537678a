"""A goal's own run. All that it knows of the past is in the log and the goal, so any worker can go on with it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sqlmodel import col

from ...tools import Preview
from ...tools.common.locks import FolderLock
from ...tools.common.text import clip, one_line
from .. import events as ev
from ..agent.agent import Agent, GoalBinding
from ..config import Config
from ..errors import AriesError, NotFoundError, UsageError
from ..loop.model_selector import is_local
from ..memory.hook import MemoryHook
from ..scheduling import rows, stages
from ..scheduling.model import Tree
from ..scheduling.roles import Role, roles_of
from ..scheduling.tables import QuestionRow
from ..session.state import State
from ..workspace.folder import team_repository
from . import board, instructions
from .assignment import assign, tracks
from .completion import RESOLVING, GoalCompletion
from .messages import Messages
from .shared_checkpoints import share_checkpoints
from .subgoals import GuidedSplit, Team
from .turn import RETRY_SECONDS, GoalTurn
from .verdicts import checks_owed, denied_actions
from .worktrees import Worktrees

if TYPE_CHECKING:
    from ..memory.store import MemoryStore

MAX_DEPTH = 2
MAX_EPISODES = 3


class GoalRunner:
    def __init__(self, turn: GoalTurn, worktrees: Worktrees) -> None:
        self._turn, self._goal, self._worktrees = turn, turn.goal, worktrees
        self._role: Role | None = None
        self._team = Team((), {})

    async def run(self) -> None:
        await self._assign_role()
        await self._prepare_worktree()
        config, goal = await self._config(), self._goal
        async with AsyncExitStack() as stack:
            lock = FolderLock(config.project) if goal.base else self._turn.claim
            stack.callback(lock.release)
            lead = await self._turn.local_lead() if goal.parent else ""
            binding = self._binding(lock.take, lambda: agent.session.state, has_local_lead=bool(lead))
            agent: Agent = Agent(config, self._turn.store, goal=binding, owns_store=False)
            stack.push_async_callback(agent.aclose)
            self._turn.on_pause = agent.pause
            if goal.place.startswith("/"):
                shared = team_repository(self._worktrees.folder) / "checkpoints" / goal.id
                await share_checkpoints(agent.runtime.workspace, shared)
            try:
                await agent.sessions.resume(goal.session)
            except NotFoundError:
                await agent.sessions.new(goal.session)
                goal.settled_seq = goal.runs = 0
            if lead:
                await self._confirm_cloud_model(agent, lead)
            try:
                stopped_for_subgoals = await self._advance(agent)
            finally:
                self._record_spending(agent)
            call = agent.session.state.handed_over
            given = (await agent.toolbox.bind(call.made.name, call.made.arguments)).arguments if call else {}
            goal.denied |= await denied_actions(agent) if self._has_begun(agent) else {}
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
                self._record_spending(agent)
                await self._answer_approval(agent, question)
            elif not agent.session.state.handed_over:
                return False
            elif not self._turn.tree.children:
                return True
            else:
                report = await instructions.subgoal_report(self._turn.tree, self._worktrees)
                await agent.session.record(*await self._checks_owed())
                await agent.conclude(
                    replace(report, evidence=await instructions.outside_evidence(agent.store, self._turn.tree))
                )
            await _drain(agent)

    async def _begin(self, agent: Agent) -> None:
        turn, goal = self._turn, self._goal
        told: list[ev.Event] = []
        if not (goal.runs or turn.tree.children):
            found = await board.findings(turn.store, goal.root) if goal.parent else []
            told += instructions.introduction(
                turn.root, turn.tree, self._role.prompt if self._role else "", found, agent.config
            )
        elif turn.tree.children:
            report = await instructions.subgoal_report(turn.tree, self._worktrees)
            told.append(ev.RuntimeMessage(text=report.output, purpose="goal", source=report.source))
            told += await self._checks_owed()
        elif goal.conflicts and goal.note == RESOLVING:
            told += await asyncio.to_thread(instructions.conflict_messages, goal, agent.toolbox.boundary)
        elif goal.setback:
            model = await agent.choose_model()
            await model.connect()
            local = agent.memory.answers_stay_local()
            told.append(await _replan_message(turn.tree, goal.session, agent.memory, local=local))
        agent.inbox.open_with(*told)
        await _drain(agent, None if self._is_own(agent) else goal.text)

    async def _checks_owed(self) -> list[ev.RequirementAdded]:
        return await asyncio.to_thread(checks_owed, self._turn.tree, self._turn.config.users_check)

    async def _answer_approval(self, agent: Agent, question: ev.ApprovalRequested) -> None:
        # Aries writes its own checks for the top of the project.
        folder = agent.config.project if agent.session.state.open_check else agent.config.folder
        answer = await self._turn.ask(question, f"{question.seq} {question.digest}", folder)
        if answer.decision == "expired":
            await agent.refuse(question, answer.refusal)
        else:
            await agent.answer(question, allow=answer.decision == "allowed", words=answer.words)

    async def _confirm_cloud_model(self, agent: Agent, lead: str) -> None:
        """A no gives the work to the local `lead`. Raises ParkedError to wait for the answer."""
        model = await agent.selector.choose(agent.session.state)
        if (
            model.name != lead
            and not await is_local(model)
            and not await _is_cloud_allowed(self._turn, model.name, lead)
        ):
            self._goal.model = (await agent.switch_model(lead)).name

    def _has_begun(self, agent: Agent) -> bool:
        return self._is_own(agent) and agent.session.state.run.events[0].seq > self._goal.settled_seq

    def _is_own(self, agent: Agent) -> bool:
        """Whether the session's last run is the goal's. The user may have resumed the session for something else."""
        return any(
            isinstance(event, ev.RunStarted) and event.goal == self._goal.id
            for event in agent.session.state.run.events[:1]
        )

    def _record_spending(self, agent: Agent) -> None:
        goal, state = self._goal, agent.session.state
        if self._has_begun(agent):
            used = {"max_calls": state.run.calls, "max_cost": state.run.cost, "max_time": state.run.seconds}
            goal.spent = stages.add_amounts(used, goal.settled)
            goal.sources = tuple(dict.fromkeys([*goal.sources, *state.exposure.sources]))

    async def _assign_role(self) -> None:
        goal, config = self._goal, self._turn.config
        roles = await asyncio.to_thread(roles_of, config)
        peers = {} if goal.closed or config.settings.local_only else config.settings.peers
        kinds = dict.fromkeys(kind for role in roles.values() for kind in role.kinds)
        self._team = Team(list(kinds), {name: peer.description for name, peer in peers.items()})
        if goal.kind and not goal.role:
            known = await self._turn.store.read(tracks)
            chosen = assign(goal.kind, roles.values(), goal.flags.get("model", ""), known)
            goal.role, goal.model = chosen.role, chosen.model
            await self._turn.save()
        if goal.role and goal.role not in roles:
            raise UsageError(f"This worker has no role {goal.role!r}. Put its file in its `roles` folder.")
        self._role = roles.get(goal.role)
        goal.model = goal.model or next(iter(self._role.models if self._role else ()), "")

    async def _prepare_worktree(self) -> None:
        """Give a coder its worktree. Where the project can have none, coders take turns in the project itself."""
        goal, worktrees = self._goal, self._worktrees
        if goal.delegated and self._role and self._role.changes_files and not goal.base:
            async with self._turn.claim:  # Or it could see half a merge.
                snapshot = await worktrees.snapshot()
            if not snapshot and goal.from_peer:
                raise UsageError("This project can have no worktree: it needs git, and must not be a home folder.")
            goal.base = goal.seed = snapshot and await worktrees.kept_part(snapshot)
        if goal.seed:
            await worktrees.check_out(goal)
            goal.seed = ""
            await self._turn.save()

    async def _config(self) -> Config:
        goal = self._goal
        config = await self._worktrees.config_in(goal) if goal.base else self._turn.config
        changes: dict[str, object] = {**stages.limits_for_run(self._turn.tree)}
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
        splitting = [partial(GuidedSplit, self._team)] if may_split and not (depth or has_split) else []
        return GoalBinding(
            goal.id,
            delegated=goal.delegated or goal.by_model,
            only_reviews=goal.kind == "review",
            reports_to_cloud=bool(goal.parent) and not has_local_lead,
            bound_by=turn.bound_by,  # For what they deny while this turn lasts.
            claim=claim,
            tools=tools if goal.from_peer else [*tools, *board.board_tools(turn.store, goal, state)],
            hooks=[lambda _: Messages(turn), *splitting],
        )


async def _drain(agent: Agent, prompt: str | None = None) -> None:
    async with aclosing(agent.run(prompt)) as events:
        async for _ in events:
            pass


async def _is_cloud_allowed(turn: GoalTurn, model: str, lead: str) -> bool:
    """One answer holds for all of the goal."""
    key, team = f"cloud {model}", col(QuestionRow.goal).in_([node.goal.id for node in turn.root])
    answered = col(QuestionRow.decision).in_(("allowed", "denied"))
    earlier = await turn.store.read(lambda connection: rows.questions(connection, team, answered))
    text = (
        f"This goal has been local. {model}, a cloud model, would be sent the goal, its subgoals and the team's board, "
        f"with whatever {lead} has put there from private memories. If you say no, {lead} does the work.\n\n"
        f"{turn.goal.text}"
    )
    preview = Preview(kind="text", text=text)
    asked = ev.ApprovalRequested(
        call_id="", name="cloud_model", reason=f"lets {model} work on this goal", preview=preview, digest=""
    )
    question = next((question for question in earlier if question.key == key), None) or await turn.ask(asked, key)
    return question.decision == "allowed"


async def _replan_message(tree: Tree, session: str, memory: MemoryHook, *, local: bool) -> ev.RuntimeMessage:
    goal = tree.goal

    def episodes(store: "MemoryStore") -> str:
        from ..memory.recall import told

        found = (hit.memory for hit in store.search(goal.text[:2000], 20, private=local))
        like = [past for past in found if past.kind == "episode" and past.source != f"session {session}"]
        return told("Past runs like this one:\n", like[:MAX_EPISODES])

    recalled = ""
    if memory.config.settings.memory.enabled:
        with suppress(AriesError):  # The run reports it, as it recalls.
            recalled = await memory.use(episodes)
    text = f"The last try did not get it done. {clip(goal.setback, 4000)}\nPlan again, and take another way."
    summary = f"Planning again: {one_line(goal.setback, 150)}"
    return ev.RuntimeMessage(text=f"{recalled}\n\n{text}".lstrip(), purpose="goal", summary=summary)
