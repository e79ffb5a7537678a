"""One step with the model: the request rebuilt from the log, and the reply turned into events."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from .. import events as ev
from ..context.breakdown import breakdown
from ..context.budget import Windows
from ..context.compaction import Compactor
from ..context.epochs import begin_epoch, disclosure
from ..context.knowledge import instructions_met, introduce
from ..context.place import news_of_place
from ..context.privacy import cleared
from ..messages import Call, Message, new_call_id
from ..modes import AgentProfile, Mode, choose_mode
from ..modes.base import ParsedReply
from ..modes.record import needs_guiding, note_needs_guiding
from ..providers.base import ModelInfo, NullListener, Reading, Reply, Request
from ..providers.failures import BadRequestError, Failure, ProviderError
from ..providers.model import Model, patiently
from ..session.extensions import Hook
from ..session.history import without_images
from ..session.log import Log
from ..session.tokens import SMALLEST_WINDOW, window_that_cut
from ..toolbox.toolbox import Toolbox
from .model_selector import ModelSelector

DRAFT_SECONDS = 2

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_OPTIONS = ("schema", "temperature", "max_tokens", "stop")
_UNPRICED = "This model's price is unknown, so the cost limit cannot hold. Set its input_price and output_price."


def showing_reading(session: Log) -> Callable[[Reading], None]:
    return lambda reading: session.show(ev.ModelReading(**asdict(reading)))


class StreamListener:
    """Shows a reply as it streams, and saves drafts of it in case it never ends."""

    def __init__(self, session: Log) -> None:
        self._session = session
        self._unsaved: list[str] = []
        self._saved_at = time.monotonic()

    async def text(self, piece: str) -> None:
        self._session.show(ev.Delta(text=piece))
        self._unsaved.append(piece)
        await asyncio.sleep(0)  # One read can bring hundreds of pieces, and a key must not wait for them all.
        if time.monotonic() - self._saved_at > DRAFT_SECONDS:
            # Only whole words: half a key would not be recognised as one.
            words, space, rest = "".join(self._unsaved).rpartition(" ")
            self._unsaved, self._saved_at = [rest], time.monotonic()
            if space:
                await self._session.record(ev.ReplyDraft(text=words + space))

    async def thinking(self, piece: str) -> None:
        self._session.show(ev.Delta(text=piece, thinking=True))

    async def warn(self, text: str) -> None:
        await self._session.record(ev.Notice(text=text))

    async def retry(self, reason: str, wait: float) -> None:
        self._unsaved = []
        await self._session.record(ev.ModelRetry(reason=reason, wait=round(wait, 1)))

    async def save(self) -> None:
        if text := "".join(self._unsaved):
            await self._session.record(ev.ReplyDraft(text=text))


class ModelStep:
    """Asks the model for its next step, and keeps the epoch and the window in order for that."""

    def __init__(
        self,
        session: Log,
        selector: ModelSelector,
        toolbox: Toolbox,
        profile: AgentProfile,
        windows: Windows,
        hook: Hook,
    ) -> None:
        self._session = session
        self._state = session.state
        self._selector = selector
        self._toolbox = toolbox
        self._config = toolbox.config
        self._profile = profile
        self._windows = windows
        self._hook = hook

    @property
    def _model(self) -> Model:
        return self._selector.active(self._state)

    @property
    def _compactor(self) -> Compactor:
        return Compactor(self._session, self._model, self._windows)

    @property
    def _window(self) -> int:
        return self._compactor.budget.window

    async def consult(self) -> None:
        listener = StreamListener(self._session)
        mode = await self._mode(listener)
        groundwork = await self._knowledge(mode) or await self._hook.before_request(self._state, self._window)
        if groundwork := groundwork or await mode.prepare(self._state):
            await self._session.record(*groundwork)
            return
        request = replace(await mode.request(self._state), window=self._model.window)
        if not self._model.sees:
            request = replace(request, messages=[*map(without_images, request.messages)])
        if await self._compactor.make_room(request):
            return
        began = time.monotonic()
        self._session.show(ev.ModelStarted(choosing=request.schema is not None))
        try:
            reply = await self._model.ask(replace(request, on_reading=showing_reading(self._session)), listener)
            self._check_whole(request, reply)
        except asyncio.CancelledError:
            await listener.save()
            raise
        except ProviderError as error:
            await self._recover(error, request, listener)
        else:
            await self._toolbox.discover(f"{reply.text} {reply.calls}")
            turn = await mode.interpret(reply, self._state)
            await self._session.record(*self._events_of(request, reply, turn, time.monotonic() - began))

    async def compact(self, keep: str) -> None:
        await self._mode(StreamListener(self._session))
        await self._compactor.compact(keep)

    async def context(self) -> list[str]:
        """It logs nothing, so before a model's first request its epoch is only drafted."""
        info, epoch = await self._model.connect(), self._state.epoch
        if not epoch or epoch.model != self._model.name:
            epoch, _ = await self._draft_epoch(await self._choose_mode(info))
        return breakdown(epoch, self._state.history.messages, self._compactor.budget)

    async def warm_up(self) -> None:
        """Have a guided local model load, and read all that the next request will begin with. It logs nothing."""
        info, epoch = await self._model.connect(), self._state.epoch
        if not info.local:
            return
        if not epoch or epoch.model != self._model.name:
            if await self._choose_mode(info) != "guided":
                return
            epoch, _ = await self._draft_epoch("guided")
            told = epoch.history
        else:
            told = tuple(self._state.history.messages)
        if epoch.mode == "guided":
            request = Request(epoch.system, [*told, Message(role="user", text=".")], max_tokens=1, room_to_think=True)
            await self._model.ask(request, NullListener(), retries=False)

    async def guide_instead(self, trouble: str) -> bool:
        """Go on in guided mode, if it is a local model that is failing at native calls and no other may take over."""
        model, epoch = self._model, self._state.epoch
        relieved = self._config.settings.fallback_model and model is self._selector.first
        native = epoch and epoch.model == model.name and epoch.mode == "native" and epoch.local
        if relieved or not native or model.settings.tool_mode != "auto":
            return False
        await self._guide(trouble)
        return True

    async def _guide(self, trouble: str) -> None:
        await asyncio.to_thread(note_needs_guiding, self._config, self._model.name)
        await self._session.record(ev.Notice(text=f"{self._model.name} {trouble}, so Aries will guide it from now on."))
        await self._start_epoch("guided")

    def _check_whole(self, request: Request, reply: Reply) -> None:
        """A reply to a prompt that has lost its start must not be acted on."""
        sent, read = request.estimated_tokens, reply.usage.input
        window, longest = window_that_cut(sent, read), self._windows.longest_read.get(self._model.name, 0)
        if self._model.local and window >= max(longest, SMALLEST_WINDOW):
            raise ProviderError.overflow(f"the server read only {read:,} of about {sent:,} tokens", window)
        self._windows.longest_read[self._model.name] = max(longest, read)

    async def _knowledge(self, mode: Mode) -> Sequence[ev.Event]:
        if warnings := self._toolbox.take_warnings():
            return [ev.Notice(text=warning) for warning in warnings]
        if not self._profile.knows_project:
            return ()
        state, window, is_native = self._state, self._window, bool(mode.tools)

        def news() -> Sequence[ev.Event]:
            met = instructions_met(state, self._config.project, window) if is_native else ()
            return met or news_of_place(self._config, state)

        introduction = await introduce(state, self._toolbox, window, with_map=is_native, sees=self._model.sees)
        return introduction or await asyncio.to_thread(news)

    async def _mode(self, listener: StreamListener) -> Mode:
        """The current epoch's mode, after starting a new epoch if the model has changed."""
        info = await patiently(self._model.connect, listener)
        self._selector.check_allowed(self._model)
        self._toolbox.fit_to(self._window)
        epoch, wanted = self._state.epoch, self._model.settings.tool_mode
        if epoch and epoch.model == self._model.name and epoch.local == info.local and wanted in ("auto", epoch.mode):
            if await self._hook.outdates_epoch(self._state):
                return await self._start_epoch(epoch.mode)
            return self._profile.mode(epoch.mode)
        if epoch and epoch.local and not info.local:
            await self._session.record(ev.Notice(text=disclosure(self._model, self._state.history.messages)))
        return await self._start_epoch(await self._choose_mode(info))

    async def _choose_mode(self, info: ModelInfo) -> ev.ToolMode:
        recorded = await asyncio.to_thread(needs_guiding, self._config, self._model.name)
        return choose_mode(info, self._model.settings.tool_mode, needs_guiding=recorded)

    async def _start_epoch(self, name: ev.ToolMode) -> Mode:
        epoch, notices = await self._draft_epoch(name)
        await self._session.record(epoch, *notices)
        return self._profile.mode(name)

    async def _draft_epoch(self, name: ev.ToolMode) -> tuple[ev.EpochStarted, list[ev.Event]]:
        mode, history = self._profile.mode(name), self._state.history.messages
        skills = await self._toolbox.skill_listing(self._model.window)
        # A guided model runs no checks: they are run for it.
        terms = await self._profile.terms(self._state.ledger) if name == "native" else ""
        standing = await self._hook.standing_rules(local=self._model.local)
        rules = "\n\n".join(filter(None, [mode.rules, terms, "\n".join(self._model.settings.rules), skills, standing]))
        epoch, notices = await begin_epoch(
            self._config, self._model, name, rules, mode.tools, history, of_project=self._profile.knows_project
        )
        first = self._selector.first
        first_choice = first.name if first and first is not self._model else ""
        epoch = epoch.model_copy(update=self._state.carried() | {"stands_in_for": first_choice})
        was_local = bool(self._state.epoch and self._state.epoch.local)
        return await cleared(epoch, self._hook, was_local=was_local), notices

    async def _recover(self, error: ProviderError, request: Request, listener: StreamListener) -> None:
        if error.kind is Failure.OVERFLOW:
            # A window that shrank as the model loaded is no news: nothing was sent, and the next turn budgets anew.
            if not 0 < self._model.window < request.window:
                self._compactor.learn(request, error)
                await listener.retry(error.fact, 0)
        elif error.kind is Failure.BAD_CALL:
            await listener.retry(str(error), 0)
            text = f"That call could not be read ({str(error).rstrip('.')}). Make it again, in the right form."
            await self._session.record(ev.RuntimeMessage(text=text, purpose="retry", lost_turn="[A tool call]"))
        elif error.kind is Failure.NO_TOOLS and request.tools and self._model.settings.tool_mode == "auto":
            await self._guide("takes no tools")
        elif isinstance(error, BadRequestError) and any(message.images for message in request.messages):
            await self._session.record(ev.Notice(text=f"{error} Aries leaves the images out, and tries again."))
            assert self._state.epoch
            epoch, _ = await self._draft_epoch(self._state.epoch.mode)
            await self._session.record(epoch.model_copy(update={"history": tuple(map(without_images, epoch.history))}))
        else:
            await listener.save()
            raise error

    def _events_of(self, request: Request, reply: Reply, turn: ParsedReply, seconds: float) -> list[ev.Event]:
        calls, limits = self._with_usable_ids(turn.calls), self._config.settings
        events: list[ev.Event] = [
            ev.ModelReply(
                model=self._model.name,
                kind=turn.kind,
                text=turn.text,
                thinking=reply.thinking,
                calls=calls,
                replay=turn.replay,
                phase=reply.phase,
                usage=reply.usage,
                cost=reply.cost,
                seconds=round(seconds, 3),
                window=self._window,
                estimate=request.estimated_tokens,
                options={key: value for key in _OPTIONS if (value := getattr(request, key)) is not None},
            )
        ]
        if limits.max_cost and reply.cost is None and not self._state.run.replies:
            events.append(ev.Notice(text=_UNPRICED))
        for call in calls[: max(limits.max_calls - self._state.run.calls, 0)]:
            events.append(ev.ToolCalled(call_id=call.id, name=call.name, arguments=call.arguments, fault=call.fault))
        return [*events, *turn.then]

    def _with_usable_ids(self, calls: Sequence[Call]) -> tuple[Call, ...]:
        """Some servers send no id, or the same one every time, or one that the next provider would refuse."""
        usable: dict[str, Call] = {}
        for call in calls:
            fits = _PORTABLE_ID.fullmatch(call.id) and call.id not in self._state.history.call_ids
            call_id = call.id if fits and call.id not in usable else new_call_id()
            usable[call_id] = call.model_copy(update={"id": call_id})
        return tuple(usable.values())
