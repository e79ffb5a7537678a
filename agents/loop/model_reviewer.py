"""The review: a model reads the request and the answer, in any language, into a typed answer."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Literal

from .. import events as ev
from ..context.privacy import without_private
from ..errors import AriesError
from ..ledger import review
from ..ledger.doubts import Finish
from ..messages import CHARACTERS_PER_TOKEN, Message
from ..providers.base import NullListener, Request
from ..providers.model import Model
from .model_step import showing_reading
from .runtime import Runtime

# A small model on a CPU reads some twenty tokens a second.
SMALL_PROMPT_TOKENS = 400
LOCAL_PROMPT_TOKENS = 3000
CLOUD_PROMPT_TOKENS = 12_000
# It may think before it writes.
LOCAL_REPLY_TOKENS = 1000
MAX_RETRY_WAIT_SECONDS = 10


class _Impatient(NullListener):
    """The work is done, so a failing server gets one more try and no long wait."""

    def __init__(self) -> None:
        self._has_retried = False

    async def retry(self, reason: str, wait: float) -> None:
        if self._has_retried or wait > MAX_RETRY_WAIT_SECONDS:
            raise AriesError(reason)
        self._has_retried = True


class ModelReviewer:
    """The ledger's reviewer, for whichever session the runtime is working for."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._selector = runtime.selector

    async def read_request(self) -> Sequence[ev.Event]:
        ledger = self._runtime.log.state.ledger
        return await self._ask("request", lambda room, *_: review.request_question(ledger, room))

    async def read_finish(self, finish: Finish) -> Sequence[ev.Event]:
        def write(room: int, small: bool, follows_on: bool) -> review.ReviewQuestion | None:
            if small:
                return review.small_question(finish, room, follows_on=follows_on)
            return review.finish_question(finish, room)

        return await self._ask("finish", write)

    async def _ask(
        self, part: Literal["request", "finish"], write: Callable[[int, bool, bool], review.ReviewQuestion | None]
    ) -> Sequence[ev.Event]:
        log = self._runtime.log
        began = time.monotonic()
        event = ev.Reviewed(
            part=part, model=self._selector.active(log.state).name, system="", prompt="", text="", cost=0
        )
        try:
            model = await self._selector.reviewer(log.state)
            small = (await model.connect()).is_small
            epoch, told = log.state.epoch, log.state.history.messages
            # A small model has the conversation cached, and would take many seconds to read the request again.
            cached = epoch if small and part == "finish" and epoch and _is_cached(epoch, model, told) else None
            question = await asyncio.to_thread(write, _room(model, small=small), small, bool(cached))
            if not question:
                return ()
            prompt = await self._cleared(question.prompt, model, self._selector.active(log.state))
            if consent := self._selector.review_question(log.state, model, prompt):
                return [consent]
            log.show(ev.ReviewStarted(part=part))
            event = event.model_copy(update={"model": model.name, "system": question.system, "prompt": prompt})
            request = Request(
                cached.system if cached else question.system,
                [*told, Message(role="user", text=f"{question.system}\n\n{prompt}")]
                if cached
                else [Message(role="user", text=prompt)],
                schema=question.schema,
                max_tokens=LOCAL_REPLY_TOKENS if model.local else None,
                temperature=0 if model.local else None,
                on_reading=showing_reading(log),
            )
            reply = await model.ask(request, _Impatient())
        except AriesError as error:
            failed = event.model_copy(update=_ending(began) | {"text": str(error)})
            return [failed, ev.Notice(text=f"There is no review, so the evidence alone decides. {error}")]
        facts = _ending(began) | {"usage": reply.usage, "cost": reply.cost}
        return [event.model_copy(update=facts | {"text": reply.text, "review": review.read(reply.text, part)})]

    async def _cleared(self, prompt: str, model: Model, author: Model) -> str:
        """For a cloud, without the private memories that a local model may have quoted."""
        if model.local or not author.local or not (texts := await self._runtime.hooks.private_texts()):
            return prompt
        return (await asyncio.to_thread(without_private, [Message(role="user", text=prompt)], texts))[0].text


def _is_cached(epoch: ev.EpochStarted, model: Model, told: Sequence[Message]) -> bool:
    """Whether the model is guided through this conversation, and its window has room for the review as well."""
    tokens = Request(epoch.system, told).estimated_tokens + SMALL_PROMPT_TOKENS + LOCAL_REPLY_TOKENS
    return epoch.mode == "guided" and epoch.model == model.name and tokens < (model.window or tokens + 1)


def _ending(began: float) -> dict[str, object]:
    return {"time": time.time(), "seconds": round(time.monotonic() - began, 3)}


def _room(model: Model, *, small: bool) -> int:
    """For the prompt, in characters."""
    tokens = SMALL_PROMPT_TOKENS if small else LOCAL_PROMPT_TOKENS if model.local else CLOUD_PROMPT_TOKENS
    return int(min(tokens, model.window // 3 or tokens) * CHARACTERS_PER_TOKEN)
