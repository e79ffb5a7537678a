"""The core's one front door: the TUI, the command line and library users all come through here."""

import asyncio
import re
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..tools import Tool, ToolError, ToolResult
from ..tools.common.text import clip, fenced, one_line
from . import events as ev
from . import experiments
from .cancellation import uninterrupted
from .config import Config, load_config
from .config.settings import GateMode
from .context.compaction import MAX_KEEP_CHARACTERS
from .context.epochs import disclosure, epoch_after
from .context.privacy import cleared
from .errors import UsageError
from .gate.rules import Rule, Scope
from .ledger.ledger_verifier import LedgerVerifier
from .ledger.reviewer import Reviewer
from .ledger.verifier import Assessment
from .loop.calls import CallRunner, outcomes_unknown
from .loop.driver import Driver
from .loop.loop import Loop
from .loop.model_step import ModelStep
from .loop.runtime import Runtime
from .loop.warming import Warming
from .modes import MainProfile
from .observers import observers_for
from .providers.catalog import full_name
from .providers.model import Model
from .session.extensions import Hook, Hooks
from .session.rewinds import surviving
from .session.session import Session, title_of
from .store.summary import LAST_SESSION
from .workspace.journal import RunChanges
from .workspace.undo import Undo

if TYPE_CHECKING:
    from .forgetting import Deletion, Forgetter
    from .memory.dream.dreamer import Dream
    from .memory.unlearning import Unlearnt
    from .store.sessions import Store

MAX_PROMPT_CHARACTERS = 2_000_000
MAX_ASIDES = 3

# A message that says no more than this leaves the last request standing.
_GO_ON = (
    r"(?i)(?:(?:please|ok|okay|no),? )*"
    r"(?:continue|go on|carry on|keep going|keep trying|try again|retry|resume|proceed|finish(?: it)?)"
    r"(?:,? please)?[.!]*"
)


class Agent:
    def __init__(self, config: Config, store: "Store", tools: Iterable[Tool] = (), *, owns_store: bool = True) -> None:
        self.config, self.store, self._owns_store = config, store, owns_store
        runtime = self.runtime = Runtime(config, tools)
        self.selector, self.memory, self.toolbox = runtime.selector, runtime.memory, runtime.toolbox
        self.workspace, self.gate = runtime.workspace, runtime.gate
        self.undo = Undo(runtime.recorder)
        self.hooks: list[Hook] = [self.memory]
        # The goal that it works for, and whether another agent wrote that.
        self.goal, self.delegated = "", False
        # Whether a cloud model reads its results, as a goal's lead does.
        self.reports_to_cloud = False
        self.memory.answers_stay_local = self._answers_stay_local
        self.set_mode(self.gate.mode)
        self._is_steered = False
        self._redactor = self.toolbox.redactor
        self._driver = Driver()
        reviewer = Reviewer(self.selector, self.memory)
        self._verifier = LedgerVerifier(config, self.workspace, self.gate, reviewer)
        self._calls: CallRunner | None = None
        self._required: list[ev.RequirementAdded] = []
        self._asides: list[ev.RuntimeMessage] = []
        self._preamble: list[ev.Event] = []
        self._observers = observers_for(config)
        self._steering: deque[str] = deque()
        self._warming = Warming()
        self.session = runtime.log = self._blank_session()
        self.toolbox.outputs.place = lambda: self.session.next_place

    @classmethod
    @asynccontextmanager
    async def open(
        cls, project: Path | str, *, resume: str | None = None, tools: Iterable[Tool] = (), **settings: Any
    ) -> AsyncIterator["Agent"]:
        """An agent at work in `project`. `settings` take the place of flags, as in `model="ollama/qwen3"`."""
        config = await asyncio.to_thread(load_config, Path(project), **settings)
        async with aclosing(await cls.start(config, tools)) as agent:
            if resume:
                await agent.resume(resume, to_named_model=True)
            yield agent

    @classmethod
    async def start(cls, config: Config, tools: Iterable[Tool] = ()) -> "Agent":
        module = await asyncio.to_thread(import_module, ".store.sessions", __package__)
        store = await module.Store.open(config)
        try:
            return cls(config, store, tools)
        except BaseException:
            await store.close()
            raise

    async def aclose(self) -> None:
        await uninterrupted(self._close())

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
        self._check_idle()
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
        self.gate.mode, self.toolbox.online = mode, mode == "yolo"

    async def run(self, prompt: str | None = None) -> AsyncGenerator[ev.Event, None]:
        """Work on `prompt`; with none, go on from where the log stops.

        The last event is RunFinished, or an ApprovalRequested that was not answered while iterating.
        """
        self._check_idle()
        if opening := self._opening(prompt):
            self._driver.forget_interrupt()
        elif self.question:  # Whoever goes on must learn what the run is waiting for.
            self._driver.publish(self.question)
        # Side by side, since the one mostly waits for a process and the other for an import.
        await asyncio.gather(self.runtime.work_for(self.session), self._ready_model())
        await self._add_steering()
        self._calls, self.memory.state = self.runtime.runner_for(self.session), self.session.state
        loop = Loop(
            self.session,
            self._model_step(),
            self._calls,
            self._verifier,
            self.selector,
            self._steering,
            Hooks(self.hooks),
        )
        first: list[ev.Event] = []
        if opening:
            first = [opening, *self._required, *self._preamble, *self._asides]
            self._required, self._asides, self._preamble = [], [], []
        async with aclosing(self._driver.drive(loop, first)) as events:
            async for event in events:
                yield event

    async def answer(
        self, question: ev.ApprovalRequested, *, allow: bool, words: str = "", always: Scope | None = None
    ) -> None:
        """Log the answer to `question`. A denial takes `words` to the model; `always` saves the rules on offer."""
        if not self.question or (self.question.call_id, self.question.digest) != (question.call_id, question.digest):
            raise UsageError("That approval is no longer waiting.")
        consent = "allowed once"
        if allow and always and question.rules:
            for text in question.rules:
                await asyncio.to_thread(self.gate.rules.add, Rule("allow", text, always))
            consent = f"allowed for this {always}: {', '.join(question.rules)}"
        refusal = f"The user said no: {words.strip()}" if words.strip() else "The user said no."
        await self.session.record(
            ev.Approval(
                call_id=question.call_id,
                decision="allowed" if allow else "denied",
                reason=consent if allow else refusal,
                by="user",
                digest=question.digest,
            )
        )

    async def refuse(self, question: ev.ApprovalRequested, reason: str) -> None:
        """Deny `question` because nobody could be asked."""
        await self.session.record(ev.Approval(call_id=question.call_id, decision="denied", reason=reason))

    def steer(self, text: str) -> None:
        """Give the model `text` at the run's next step."""
        self._steering.append(_checked(text))

    def take_back_steering(self) -> list[str]:
        """What was said too late for the run to see."""
        return [self._steering.popleft() for _ in range(len(self._steering))]

    def interrupt(self) -> None:
        """End the run, even one that waits for an answer. Iterate on to get its last events."""
        self._driver.interrupt()

    def pause(self) -> None:
        """Stop after the step in hand. A run with no prompt goes on from there."""
        self._driver.pause()

    def disclosure(self) -> str:
        """What of a local session the chosen model will be sent, if it is a cloud's."""
        state, model = self.session.state, self.selector.first
        leaves = model and model.name == self.selector.agreed and not model.local and state.epoch and state.epoch.local
        return disclosure(model, state.history.messages) if model and leaves else ""

    async def assessment(self) -> Assessment:
        """How the current run, or the last one, stands against the project as it is now."""
        state = self.session.state
        return await self._verifier.assess(state.ledger, state.run.last_answer)

    def queued_requirements(self) -> list[ev.Requirement]:
        """Those that wait for the next run."""
        unmet = {"met": False, "state": "missing", "source": "user", "detail": "for the next run"}
        return [
            ev.Requirement.model_validate(unmet | {"kind": each.kind, "target": each.target}) for each in self._required
        ]

    async def requirements(self) -> list[ev.Requirement]:
        return [*(each.requirement for each in (await self.assessment()).results), *self.queued_requirements()]

    async def require(self, kind: Literal["file", "command"], target: str) -> None:
        """Add a requirement to the run under way, or else to the next one."""
        added = ev.RequirementAdded(kind=kind, target=_checked(target).strip())
        if self.session.state.in_run:
            await self.session.record(added)
        else:
            self._required.append(added)

    async def waive(self, kind: str, target: str) -> None:
        """Set a requirement aside. If its check is running, that ends."""
        if queued := [each for each in self._required if (each.kind, each.target) == (kind, target)]:
            self._required.remove(queued[0])
            return
        await self.session.record(ev.RequirementWaived(kind=kind, target=target))
        if (check := self.session.state.open_check) and check.arguments["command"] == target:
            if self.question:
                await self.answer(self.question, allow=False)
            elif self._calls:
                self._calls.skip(check.call_id)

    async def rewind(self, to: int) -> "Unlearnt":
        """Take the conversation, and what was learnt from it, back to just before event `to`.

        Its files are `undo`'s business.
        """
        self._check_idle()
        session, forgetter = self.session, await self.forgetter()
        starts = [each for each in surviving(await self.store.events(session.id)) if isinstance(each, ev.RunStarted)]
        title = title_of(starts[0]) if starts and starts[0].seq >= to else ""
        async with forgetter.rewinding(session.id, to, title) as unlearnt:
            await session.reload()
            state, earlier = session.state, [each for each in await self.store.events(session.id) if each.seq < to]
            events = [*await self.runtime.runner_for(session).abandoned("the user went back"), ev.Rewound(to=to)]
            if state.epoch:
                epoch = epoch_after(earlier, state.epoch, state.exposure.carried() | {"time": events[-1].time})
                was_local = any(isinstance(each, ev.EpochStarted) and each.local for each in earlier)
                events.append(await cleared(epoch, self.memory, was_local=was_local))
            await session.record(*events)
        return unlearnt

    async def delete_session(self, session: str) -> "Deletion":
        """Another session than its own, with all that was learnt from it."""
        deletion = await (await self.forgetter()).delete([session])
        if not self._driver.busy:  # It may have recalled something from there.
            await self.session.reload()
        return deletion

    async def forgetter(self) -> "Forgetter":
        module = await asyncio.to_thread(import_module, ".forgetting", __package__)
        forgetter: Forgetter = module.Forgetter(self.config, self.store.database)
        return forgetter

    async def compact(self, keep: str = "") -> bool:
        """Replace the older steps by a checkpoint that minds `keep`. Returns False if it was interrupted."""
        self._check_idle()
        if len(keep) > MAX_KEEP_CHARACTERS:
            raise UsageError(f"Say what to keep in at most {MAX_KEEP_CHARACTERS:,} characters.")
        if not self.session.state.epoch:
            raise UsageError("There is nothing to compact yet.")
        if self.session.state.history.unanswered:
            raise UsageError("The last run has calls that are still open. Go on with it first.")

        async def work() -> None:
            await self.choose_model()
            await self._model_step().compact(keep.strip())

        return await self._driver.run_errand(work())

    async def dream(self) -> "Dream":
        module = await asyncio.to_thread(import_module, ".memory.dream.dreamer", __package__)
        choose = partial(self.selector.choose, self.session.state)
        dreamer = await self.memory.use(lambda library: module.Dreamer(library, self.store, choose))
        dream: Dream = await dreamer.dream()
        if self.session.state.run.status:
            await self.session.record(ev.Dreamt(learnt=len(dream.learnt)))
        return dream

    def take_events(self) -> list[ev.Event]:
        """What has happened outside a run. The next run would otherwise begin with it."""
        self._check_idle()
        return self._driver.take_events()

    async def context(self) -> list[str]:
        """Where the tokens of the next request go, as lines of text."""
        if not self._driver.busy or not self.selector.first:
            await self.choose_model()
        return await self._model_step().context()

    async def shell(self, command: str, progress: Callable[[str], None]) -> ToolResult:
        """Run a command as the user's own act. The model is shown it with their next message."""
        self._check_idle()
        try:
            call = self.toolbox.registry.bind("bash", {"command": command, "network": True})
        except ToolError as error:
            raise UsageError(str(error)) from None
        session, seq = self.session.next_place
        masked = await asyncio.to_thread(self._redactor.text, command)
        # It comes before the next message, so a rewind to that leaves it be.
        run = RunChanges(session=session, seq=seq - 1, title=one_line(f"!{masked}", 80))
        warnings: list[str] = []
        async with self.runtime.undoable(call, run, warnings.append):
            for warning in warnings:
                progress(warning)
            result = await self.toolbox.run(call, progress)
        result = replace(result, output="\n".join([*warnings, result.output]))
        text = f"The user ran `{clip(command, 1000)}`:\n{fenced(clip(result.output, self.toolbox.output_limit // 4))}"
        self.set_aside(text, f"the output of {one_line(command, 60)}", result.source)
        return result

    def set_aside(self, text: str, about: str, source: str = "") -> None:
        """Show the model something that the user has seen, along with their next message."""
        summary = f"Showed the model {about}"
        aside = ev.RuntimeMessage(text=text, purpose="shell", summary=summary, leads=True, source=source)
        self._asides = [*self._asides, aside][-MAX_ASIDES:]

    def open_with(self, *events: ev.Event) -> None:
        """Log these at the start of the next run."""
        self._preamble += events

    async def conclude(self, result: ToolResult) -> None:
        """Give the call that was handed over its result. A run with no prompt goes on from there."""
        await self.runtime.runner_for(self.session).conclude(result)

    async def mention(self, text: str) -> None:
        """Tell the model, at its next request, of something that the user did between runs."""
        if self.session.state.history.messages and not self.session.state.in_run:
            await self.session.record(ev.RuntimeMessage(text=text, purpose="undo"))

    async def resume(self, session_id: str = LAST_SESSION, *, to_named_model: bool = False) -> None:
        """Take over a stored session of this project, by a prefix of its id.

        `to_named_model` says that the user gave the session and the `model` flag together, and so agrees to both.
        """
        self._check_idle()
        summary = await self.store.of_project(self.config.project, session_id)
        if summary.id == self.session.id:
            return
        session = self._blank_session()
        try:
            await session.take_over(summary.id)
            await session.record(*outcomes_unknown(session.state))
        except BaseException:
            await session.close()
            raise
        await self._switch_to(session)
        if to_named_model and (name := self.config.flags.get("model")):
            self.selector.agreed = full_name(name, self.config)

    async def new_session(self) -> None:
        self._check_idle()
        await self._switch_to(self._blank_session())

    async def _switch_to(self, session: Session) -> None:
        previous, self.session, self.runtime.log = self.session, session, session
        self.selector.agreed = ""
        self._steering.clear()
        self._asides.clear()
        self.gate.rules.of_session = []
        self._driver.forget_interrupt()
        await previous.close()

    def _answers_stay_local(self) -> bool:
        return bool(self.selector.first and self.selector.first.local) and not self.reports_to_cloud

    async def _ready_model(self) -> None:
        await (await self.choose_model()).load_adapter()

    async def _add_steering(self) -> None:
        wanted = self.config.settings.mind
        if self._is_steered or not (wanted.step_back or wanted.ask or wanted.compact):
            return
        self._is_steered, module = True, await asyncio.to_thread(experiments.load, "mind.steering")
        if module:
            self.hooks.append(module.Steering(self.selector, self.store, lambda: self._model_step().compact("")))

    def _model_step(self) -> ModelStep:
        role = MainProfile(self.toolbox, self._verifier)
        return ModelStep(self.session, self.selector, self.toolbox, role, self.runtime.windows, Hooks(self.hooks))

    def _blank_session(self) -> Session:
        return Session(self.store, self.config.project, self._redactor, self._publish)

    def _publish(self, event: ev.Event) -> None:
        self._driver.publish(event)
        for observer in self._observers:
            observer.observe(event)

    def _check_idle(self) -> None:
        if self._driver.busy:
            raise UsageError("A run is under way. Wait for it, or interrupt it first.")

    def _opening(self, prompt: str | None) -> ev.RunStarted | None:
        state = self.session.state
        if prompt is None and state.handed_over:
            raise UsageError("This run waits for its subgoals. `aries worker` goes on with them.")
        if prompt is None and state.in_run:
            return None
        if prompt is None and not state.run.events:
            raise UsageError("There is nothing to go on with. Give a prompt.")
        unfinished = state.run.status not in (None, *ev.SUCCESSES)
        only_urges_on = bool(re.fullmatch(_GO_ON, (prompt or "").strip()))
        return ev.RunStarted(
            prompt="Go on." if prompt is None else _checked(prompt),
            verify=self.config.settings.verify,
            verify_always="verify" in self.config.flags,
            continues=prompt is None or state.run.status == "budget" or (unfinished and only_urges_on),
            delegated=self.delegated,
            goal=self.goal,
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


def _checked(text: str) -> str:
    if not text.strip():
        raise UsageError("The prompt is empty.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise UsageError(f"The prompt is longer than the limit of {MAX_PROMPT_CHARACTERS:,} characters.")
    return text
