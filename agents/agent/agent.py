"""The core's one front door: the TUI, the command line and library users all come through here."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...tools import Tool, ToolError, ToolResult
from ...tools.common.text import clip, fenced, one_line
from .. import events as ev
from ..cancellation import uninterrupted
from ..config import Config
from ..config.settings import GateMode
from ..context.compaction import MAX_KEEP_CHARACTERS
from ..errors import UsageError
from ..gate.rules import Rule, Scope
from ..loop.calls import CallRunner
from ..loop.driver import Driver, Warming
from ..loop.loop import Loop
from ..loop.model_selector import ModelSelector
from ..loop.model_step import ModelStep
from ..modes import MainProfile
from ..observers import observers_for
from ..providers.model import Model
from ..relocation import open_config
from ..session.extensions import Hook
from ..session.session import Session
from ..workspace.branch import is_for_a_session
from ..workspace.journal import RunChanges
from .answers import approvals_for, edits_of
from .features import AgentMemory, full_runtime, mind_hooks
from .finish_hooks import FinishHooks
from .ledger import AgentLedger
from .sessions import AgentSessions, Inbox, checked_prompt

if TYPE_CHECKING:
    from ..store.sessions import Store
    from ..workspace.undo import Undo

# A message that says no more than this leaves the last request standing.
_GO_ON = (
    r"(?i)(?:(?:please|ok|okay|no),? )*"
    r"(?:continue|go on|carry on|keep going|keep trying|try again|retry|resume|proceed|finish(?: it)?)"
    r"(?:,? please)?[.!]*"
)


@dataclass(frozen=True)
class GoalBinding:
    """What ties an agent to the goal that it works for."""

    id: str = ""
    # Another agent wrote the goal.
    delegated: bool = False
    only_reviews: bool = False
    # A cloud model reads its results, as a goal's lead does.
    reports_to_cloud: bool = False
    # Other sessions, whose denials hold for it too.
    bound_by: Sequence[str] = ()
    # Waited for before each call that could change the project.
    claim: Callable[[], Awaitable[None]] | None = None
    # They are listed in its prompt.
    tools: Sequence[Tool] = ()
    hooks: Sequence[Callable[[ModelSelector], Hook]] = ()


class Agent:
    """Runs prompts in one project. `open`, `run`, `answer`, `steer` and `interrupt` are public; the rest may change."""

    def __init__(
        self,
        config: Config,
        store: "Store",
        tools: Iterable[Tool] = (),
        *,
        goal: GoalBinding | None = None,
        owns_store: bool = True,
        extensions: Sequence[Callable[[ModelSelector], Hook]] = (),
    ) -> None:
        self.config = config
        self.store = store
        self._owns_store = owns_store
        self._goal = goal = goal or GoalBinding()
        self.selector = ModelSelector(config)
        self.memory = AgentMemory(store, self.selector, lambda: self.session, goal.reports_to_cloud)
        hooks = [
            FinishHooks(lambda: self.toolbox.host.hooks),
            *(make(self.selector) for make in (*goal.hooks, *extensions)),
        ]
        hooks += mind_hooks(self.selector, store, lambda: self._model_step().compact(""))
        self.runtime = full_runtime(self.selector, self.memory, list(tools), goal.tools, hooks, in_goal=bool(goal.id))
        self.toolbox = self.runtime.toolbox
        self.gate = self.runtime.gate
        self.gate.rules.bound_by = goal.bound_by
        self.runtime.workspace.claim = goal.claim
        self._driver = Driver()
        self._warming = Warming()
        self._observers = observers_for(config)
        self._calls: CallRunner | None = None
        self.inbox = Inbox()
        self.sessions = AgentSessions(store, self.runtime, self._driver, self.inbox, self._publish)
        self.ledger = AgentLedger(self.runtime, self._end_check)
        self.toolbox.host.outputs.place = lambda: self.session.next_place
        self.set_mode(self.gate.mode)

    @classmethod
    @asynccontextmanager
    async def open(
        cls, project: Path | str, *, resume: str | None = None, tools: Iterable[Tool] = (), **settings: Any
    ) -> AsyncIterator["Agent"]:
        """An agent at work in `project`. `settings` take the place of flags, as in `model="ollama/qwen3"`."""
        config = await asyncio.to_thread(open_config, Path(project), **settings)
        async with aclosing(await cls.start(config, tools)) as agent:
            if resume:
                await agent.sessions.resume(resume, to_named_model=True)
            yield agent

    @classmethod
    async def start(
        cls, config: Config, tools: Iterable[Tool] = (), extensions: Sequence[Callable[[ModelSelector], Hook]] = ()
    ) -> "Agent":
        def load() -> "type[Store]":
            from ..store.sessions import Store

            return Store

        store = await (await asyncio.to_thread(load)).open(config)
        try:
            return cls(config, store, tools, extensions=extensions)
        except BaseException:
            await store.close()
            raise

    async def take_over(self, old: "Agent") -> None:
        """Close `old`, which had other settings, and go on in its session with what the user has chosen there."""
        await old.aclose()
        if old.session.state.epoch or old.session.state.run.events:
            await self.sessions.resume(old.session.id)
        else:  # Nothing is stored yet, but its denials and goals go by its id.
            await self.sessions.new(old.session.id)
        for rule in old.gate.rules.of_session:
            await asyncio.to_thread(self.gate.rules.add, rule)
        if old.gate.mode != old.config.mode:  # The user's own choice outranks a file's.
            self.set_mode(old.gate.mode)

    async def aclose(self) -> None:
        await uninterrupted(self._close())

    @property
    def session(self) -> Session:
        return self.sessions.current

    @cached_property
    def undo(self) -> "Undo":
        from ..workspace.undo import Undo

        return Undo(self.runtime.recorder)

    @property
    def question(self) -> ev.ApprovalRequested | None:
        """The approval that the run is waiting for."""
        return self.session.state.question

    @property
    def model_name(self) -> str | None:
        """The model for the next run, if that is known without asking Ollama."""
        return self.selector.name(self.session.state)

    async def choose_model(self) -> Model:
        """The model for the next run: the configured one, or else the best local one."""
        model = await self.selector.choose(self.session.state)
        await self.selector.check_agreed(model, self.session.state)
        return model

    async def switch_model(self, name: str) -> Model:
        """Use `name` from the next run on, and let it have this session. Raises, and changes nothing, if it cannot."""
        self._driver.check_idle()
        await self._warming.stop()
        return await self.selector.switch(name)

    def warm_up(self) -> None:
        """While the user types, have a small local model read what the next request will begin with."""
        model, state = self.selector.first, self.session.state
        if model and model.local and not (self._driver.busy or state.in_run):
            place = self.session.next_place, model.name
            self._warming.start(place, self._model_step().warm_up)

    def set_mode(self, mode: GateMode) -> None:
        """It holds from the next call on."""
        self.gate.mode = mode
        self.toolbox.host.online = mode == "yolo"

    async def run(self, prompt: str | None = None) -> AsyncGenerator[ev.Event, None]:
        """Work on `prompt`; with none, go on from where the log stops.

        The last event is RunFinished, or an ApprovalRequested that was not answered while iterating.
        """
        self._driver.check_idle()
        if opening := self._opening(prompt):
            self._driver.forget_interrupt()
        elif self.question:  # Whoever goes on must learn what the run is waiting for.
            self._driver.publish(self.question)
        # Side by side, since the one mostly waits for a process and the other for an import.
        await asyncio.gather(self.runtime.work_for(self.session), self._ready_model())
        self.memory.state = self.session.state
        self._calls = calls = self.runtime.runner_for(self.session)
        step, verifier = self._model_step(), self.ledger.verifier
        loop = Loop(self.session, step, calls, verifier, self.selector, self.inbox.steering, self.runtime.hooks)
        first = [opening, *self.ledger.take_queued(), *self.inbox.take_opening()] if opening else []
        async with aclosing(self._driver.drive(loop, first)) as events:
            async for event in events:
                yield event

    async def answer(
        self,
        question: ev.ApprovalRequested,
        *,
        allow: bool,
        words: str = "",
        always: Scope | None = None,
        leave_out: Collection[str] = (),
    ) -> None:
        """Log the answer to `question`. A denial takes `words` to the model; `always` saves the rules on offer.

        `leave_out` names files whose edits are denied while the others are allowed.
        """
        if not self.question or (self.question.call_id, self.question.digest) != (question.call_id, question.digest):
            raise UsageError("That approval is no longer waiting.")
        consent = "allowed once"
        if allow and always and question.rules:
            for text in question.rules:
                await asyncio.to_thread(self.gate.rules.add, Rule("allow", text, always))
            consent = f"allowed for this {always}: {', '.join(question.rules)}"
        await self.session.record(
            *approvals_for(self.question, allow=allow, words=words.strip(), consent=consent, leave_out=leave_out)
        )

    async def refuse(self, question: ev.ApprovalRequested, reason: str) -> None:
        """Deny `question` because nobody could be asked."""
        denials = (ev.Approval(call_id=each.call_id, decision="denied", reason=reason) for each in edits_of(question))
        await self.session.record(*denials)

    def steer(self, text: str) -> None:
        """Give the model `text` at the run's next step."""
        self.inbox.steering.append(ev.UserMessage(text=checked_prompt(text), from_file=self.inbox.is_from_file(text)))

    def interrupt(self) -> None:
        """End the run, even one that waits for an answer. Iterate on to get its last events."""
        self._driver.interrupt()

    def pause(self) -> None:
        """Stop after the step in hand. A run with no prompt goes on from there."""
        self._driver.pause()

    async def compact(self, keep: str = "") -> bool:
        """Replace the older steps by a checkpoint that minds `keep`. Returns False if it was interrupted."""
        self._driver.check_idle()
        if len(keep) > MAX_KEEP_CHARACTERS:
            raise UsageError(f"Say what to keep in at most {MAX_KEEP_CHARACTERS:,} characters.")
        if not self.session.state.epoch:
            raise UsageError("There is nothing to compact yet.")
        if self.session.state.history.unanswered:
            raise UsageError("The last run has calls that are still open. Go on with it first.")

        async def work() -> None:
            await self.choose_model()
            await self._model_step().compact(keep.strip())

        return await self._driver.run_between(work())

    def take_events(self) -> list[ev.Event]:
        """What has happened outside a run. The next run would otherwise begin with it."""
        return self._driver.take_events()

    async def context(self) -> list[str]:
        """Where the tokens of the next request go, as lines of text."""
        if not self._driver.busy or not self.selector.first:
            await self.choose_model()
        return await self._model_step().context()

    async def shell(self, command: str, progress: Callable[[str], None]) -> ToolResult:
        """Run a command as the user's own act. The model is shown it with their next message."""
        self._driver.check_idle()
        try:
            call = await self.toolbox.bind("bash", {"command": command, "network": True})
        except ToolError as error:
            raise UsageError(str(error)) from None
        session, seq = self.session.next_place
        masked = await asyncio.to_thread(self.toolbox.host.redactor.text, command)
        # It comes before the next message, so a rewind to that leaves it be.
        run = RunChanges(session=session, seq=seq - 1, title=one_line(f"!{masked}", 80))
        warnings: list[str] = []
        async with self.runtime.undoable(call, run, warnings.append):
            for warning in warnings:
                progress(warning)
            result = await self.toolbox.run(call, progress)
        result = replace(result, output="\n".join([*warnings, result.output]))
        text = f"The user ran `{clip(command, 1000)}`:\n{fenced(clip(result.output, self.toolbox.output_limit // 4))}"
        self.inbox.set_aside(text, f"the output of {one_line(command, 60)}", result.source)
        return result

    async def conclude(self, result: ToolResult) -> None:
        """Give the call that was handed over its result. A run with no prompt goes on from there."""
        await self.runtime.runner_for(self.session).conclude(result)

    async def _end_check(self, call_id: str) -> None:
        if self.question:
            await self.answer(self.question, allow=False)
        elif self._calls:
            self._calls.skip(call_id)

    async def _ready_model(self) -> None:
        await (await self.choose_model()).load_adapter()

    def _model_step(self) -> ModelStep:
        profile = MainProfile(self.toolbox, self.ledger.verifier)
        return ModelStep(self.session, self.selector, self.toolbox, profile, self.runtime.windows, self.runtime.hooks)

    def _publish(self, event: ev.Event) -> None:
        self._driver.publish(event)
        for observer in self._observers:
            observer.observe(event)

    def _opening(self, prompt: str | None) -> ev.RunStarted | None:
        state, config = self.session.state, self.config
        if prompt is None and state.handed_over:
            raise UsageError("This run waits for its subgoals. `aries worker` goes on with them.")
        if prompt is None and state.in_run:
            return None
        if prompt is None and not state.run.events:
            raise UsageError("There is nothing to go on with. Give a prompt.")
        unfinished = state.run.status not in (None, *ev.SUCCESSES)
        only_urges_on = bool(re.fullmatch(_GO_ON, (prompt or "").strip()))
        return ev.RunStarted(
            prompt="Go on." if prompt is None else checked_prompt(prompt),
            verify=self.config.verify,
            verify_always="verify" in self.config.flags,
            verify_shared=config.shares_check,
            continues=prompt is None or state.run.status == "budget" or (unfinished and only_urges_on),
            delegated=self._goal.delegated,
            only_reviews=self._goal.only_reviews,
            goal=self._goal.id,
            from_file=self.inbox.is_from_file(prompt or ""),
            worktree=str(config.folder) if is_for_a_session(config.project, config.repository) else "",
        )

    async def _close(self) -> None:
        await self._warming.stop()
        await self._driver.stop()
        await self.runtime.aclose()
        for observer in self._observers:
            await observer.close()
        await self.session.close()
        if self._owns_store:
            await self.store.close()
