"""What the inner state does, where the user has switched that on."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence

from .. import events as ev
from ..errors import AriesError, StoreError
from ..loop.model_selector import ModelSelector
from ..session.extensions import Hook
from ..session.state import State
from ..store.sessions import Store
from . import profile
from .state import Mind

INTERVENTIONS = ("step_back", "ask", "compact")
FRUSTRATED, STUCK, UNSURE, TIRED = 0.55, 0.8, 0.15, 0.6
# An impatient user is asked only at half the confidence.
IMPATIENT = 0.5

_STEP_BACK = (
    "Step back: this way is not working ({cause}). Look at the request and the errors again, "
    "think what else could be the cause, and make a new plan."
)


def urges(mind: Mind, done: Collection[str], impatience: float = 0) -> list[str]:
    """What the state calls for, of the things that this run has not yet had."""
    unsure = UNSURE / 2 if max(mind.user.impatience, impatience) >= IMPATIENT else UNSURE
    due = {
        "step_back": mind.emotions["frustration"] >= FRUSTRATED,
        "stronger": mind.emotions["frustration"] >= STUCK and "step_back" in done,
        "ask": mind.emotions["confidence"] <= unsure,
        "compact": mind.fatigue >= TIRED,
    }
    return [name for name, is_due in due.items() if is_due and name not in done]


def would_intervene(log: Iterable[ev.Event]) -> list[str]:
    """Those that a run without them would have had."""
    mind, found = Mind(), set[str]()
    for event in log:
        if isinstance(event, ev.ModelReply):
            found.update(urges(mind, ()))
        mind.apply(event)
    return [name for name in INTERVENTIONS if name in found]


class Steering(Hook):
    def __init__(self, selector: ModelSelector, store: Store, compact: Callable[[], Awaitable[None]]) -> None:
        self._store = store
        self._selector, self._compact, settings = selector, compact, selector.config.settings.mind
        self._allowed = {name for name in INTERVENTIONS if getattr(settings, name)}
        self._allowed |= {"stronger"} if settings.step_back else set()
        self._mind, self._place = Mind(), ("", 0)
        self._impatience: float | None = None

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        events = state.run.events
        await self._catch_up(events)
        is_guided = bool(state.epoch and state.epoch.mode == "guided")
        if not state.run.replies or (is_guided and not _is_between_attempts(events[-1])):
            return ()
        if self._impatience is None:
            self._impatience = await asyncio.to_thread(profile.impatience, self._selector.config)
        done = {each.cause for each in events if isinstance(each, ev.Notice)}
        urge = next((each for each in urges(self._mind, done, self._impatience) if each in self._allowed), "")
        return await self._act(urge, state, is_guided=is_guided) if urge else ()

    async def _act(self, urge: str, state: State, *, is_guided: bool) -> list[ev.Event]:
        def notice(text: str) -> ev.Notice:
            return ev.Notice(text=text, level="info", cause=urge)

        cause = self._mind.cause
        if urge == "step_back":
            # A guided model's attempts start from its last context, and whatever came later is dropped with them.
            told = ev.RuntimeMessage(text=_STEP_BACK.format(cause=cause), purpose="context" if is_guided else "mind")
            return [notice(f"Frustration is high ({cause}), so Aries steps back for a new plan."), told]
        if urge == "stronger":
            offer = await self._selector.offer_fallback(state, "unverified", "A new plan has not helped.")
            advice = "" if offer else " A stronger one may do better: switch with /model, or set `fallback_model`."
            return [notice(f"This model is stuck.{advice}"), *offer]
        if urge == "ask":
            question = f"Too much has gone wrong for me to go on alone (last, {cause}). How should I proceed?"
            return [notice("Confidence is low, so Aries asks you."), ev.BlockerNamed(reason=question)]
        try:
            await self._compact()
        except StoreError:
            raise
        except AriesError as error:
            return [notice(f"Fatigue is high, but compacting failed. {error}")]
        return [notice("Fatigue was high, so Aries tried compacting early.")]

    async def _catch_up(self, events: Sequence[ev.Event]) -> None:
        session = events[0].session
        if self._place[0] != session:
            self._mind, self._place = Mind(), (session, 0)
        if events[0].seq > self._place[1] + 1:  # Earlier runs, and what happened between them.
            events = await self._store.events(session)
        for event in (each for each in events if each.seq > self._place[1]):
            self._mind.apply(event)
        self._place = session, events[-1].seq


def _is_between_attempts(last: ev.Event) -> bool:
    """Elsewhere a guided model has an open question, or edits that may have to be taken back."""
    return isinstance(last, ev.AttemptDropped) or getattr(last, "purpose", "") == "context"
