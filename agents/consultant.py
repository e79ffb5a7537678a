"""One step with the model: the request rebuilt from the log, and the reply turned into events."""

import asyncio
import re
import time
from collections.abc import Sequence

from . import events as ev
from .context.epochs import begin_epoch, disclosure
from .ledger.inspector import Inspector
from .lineup import Lineup
from .messages import Call, new_call_id
from .modes import Mode, choose_mode, mode_named
from .modes.base import Turn
from .providers.base import Reply, Request
from .providers.failures import Failure, ProviderError
from .providers.model import Model
from .providers.retry import with_retries
from .session import Session
from .streaming import StreamListener
from .toolbox import Toolbox

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_OPTIONS = ("schema", "temperature", "max_tokens")
_UNPRICED = "This model's price is unknown, so the cost limit cannot hold. Set its input_price and output_price."


class Consultant:
    def __init__(self, session: Session, lineup: Lineup, toolbox: Toolbox, inspector: Inspector) -> None:
        self._config, self._session, self._state = toolbox.config, session, session.state
        self._lineup, self._toolbox, self._inspector = lineup, toolbox, inspector

    @property
    def _model(self) -> Model:
        return self._lineup.active(self._state)

    async def consult(self) -> None:
        listener = StreamListener(self._session)
        mode = await self._mode(listener)
        if groundwork := await mode.prepare(self._state):
            await self._session.record(*groundwork)
            return
        request, began = await mode.request(self._state), time.monotonic()
        self._session.show(ev.ModelStarted(choosing=request.schema is not None))
        try:
            reply = await self._model.ask(request, listener)
        except asyncio.CancelledError:
            await listener.save()
            raise
        except ProviderError as error:
            await self._recover(error, listener, offered_tools=bool(request.tools))
        else:
            turn = await mode.interpret(reply, self._state)
            await self._session.record(*self._events_of(request, reply, turn, time.monotonic() - began))

    async def _mode(self, listener: StreamListener) -> Mode:
        """The current epoch's mode, after starting a new epoch if the model has changed."""
        info = await with_retries(self._model.connect, listener)
        self._lineup.check_allowed(self._model)
        self._toolbox.fit_to(self._model.window)
        epoch, wanted = self._state.epoch, self._model.settings.tool_mode
        if epoch and epoch.model == self._model.name and epoch.local == info.local and wanted in ("auto", epoch.mode):
            return mode_named(epoch.mode, self._toolbox, self._inspector)
        if epoch and epoch.local and not info.local:
            await self._session.record(ev.Notice(text=disclosure(self._model, self._state.history.messages)))
        return await self._start_epoch(choose_mode(info, wanted))

    async def _start_epoch(self, name: ev.ToolMode) -> Mode:
        mode, history = mode_named(name, self._toolbox, self._inspector), self._state.history.messages
        epoch, *notices = await begin_epoch(self._config, self._model, name, mode.rules, mode.tools, history)
        first_choice = self._lineup.first.name if self._lineup.first and self._lineup.first is not self._model else ""
        await self._session.record(epoch.model_copy(update={"stands_in_for": first_choice}), *notices)
        return mode

    async def _recover(self, error: ProviderError, listener: StreamListener, *, offered_tools: bool) -> None:
        if error.kind is Failure.BAD_CALL:
            await listener.retry(str(error), 0)
            await self._session.record(ev.RuntimeMessage(text=f"{error} Make the call again.", purpose="retry"))
        elif error.kind is Failure.NO_TOOLS and offered_tools and self._model.settings.tool_mode == "auto":
            await self._session.record(ev.Notice(text=f"{self._model.name} takes no tools, so Aries will guide it."))
            await self._start_epoch("guided")
        else:
            await listener.save()
            raise error

    def _events_of(self, request: Request, reply: Reply, turn: Turn, seconds: float) -> list[ev.Event]:
        calls, limits = self._with_usable_ids(turn.calls), self._config.settings
        events: list[ev.Event] = [
            ev.ModelReply(
                model=self._model.name,
                kind=turn.kind,
                text=turn.text,
                thinking=reply.thinking,
                calls=calls,
                replay=turn.replay,
                usage=reply.usage,
                cost=reply.cost,
                seconds=round(seconds, 3),
                window=self._model.window,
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
