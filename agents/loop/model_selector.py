"""Which model a run uses: the user's choice, and the one that may take over from it."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from ...tools import Preview
from .. import events as ev
from ..config import Config
from ..context.epochs import disclosure
from ..errors import AriesError, UsageError
from ..messages import new_call_id
from ..providers.catalog import full_name
from ..providers.model import Model
from ..session.state import CLOUD_REVIEW, State

if TYPE_CHECKING:
    from ..providers.discovery import ModelSurvey


class ModelSelector:
    """Holds the first model, the fallback and the reviewer, and keeps a local session from a cloud unasked."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.first: Model | None = None
        self._fallback: Model | None = None
        self._reviewer: Model | None = None
        self._switched_to: str | None = None
        # The model that the user has named for the session in hand, and which may therefore be sent all of it.
        self.agreed = ""

    def name(self, state: State) -> str | None:
        """A resumed session keeps its own model, unless one was named for this launch or switched to since."""
        if self._switched_to or not state.epoch or self.config.model_is_explicit:
            return self._switched_to or self.config.settings.model or (self.first.name if self.first else None)
        return state.epoch.stands_in_for or state.epoch.model

    async def choose(self, state: State) -> Model:
        name = self.name(state)
        if name is None:
            name = (await survey_models(self.config)).default()
        if self.first and self.first.name == full_name(name, self.config):
            return self.first
        return await self._use(Model(name, self.config))

    async def switch(self, name: str) -> Model:
        model = await self._use(await self._located(Model(name, self.config)))
        self._switched_to = self.agreed = model.name
        return model

    def active(self, state: State) -> Model:
        if (fallback := state.run.fallback) and fallback.taken:
            self._fallback = self._fallback or Model(fallback.proposed.model, self.config)
            return self._fallback
        assert self.first
        return self.first

    async def reviewer(self, state: State) -> Model:
        """The model that `review_model` names, or else the run's own. Raises AriesError if it cannot be used."""
        name, own = self.config.settings.review_model, self.active(state)
        if not name or full_name(name, self.config) == own.name:
            return own
        self._reviewer = self._reviewer or await self._located(Model(name, self.config))
        self.check_allowed(self._reviewer)
        answer = state.answer_on_review(_digest(self._reviewer.name))
        return own if own.local and answer and answer.decision == "denied" else self._reviewer

    def review_question(self, state: State, reviewer: Model, prompt: str) -> ev.ApprovalRequested | None:
        """What to ask before a cloud reviews a local run, unless it was named for this very launch."""
        is_settled = "review_model" in self.config.flags or state.answer_on_review(_digest(reviewer.name))
        if reviewer.local or not self.active(state).local or is_settled:
            return None
        text = (
            f"This session is local. {reviewer.name}, a cloud model, would be sent its requests, answers and diffs, "
            f"beginning with the text below. If you say no, the local model does the reviews.\n\n{prompt}"
        )
        return ev.ApprovalRequested(
            call_id=new_call_id(),
            name=CLOUD_REVIEW,
            reason=f"lets {reviewer.name} review this session",
            preview=Preview(kind="text", text=text),
            digest=_digest(reviewer.name),
        )

    def check_allowed(self, model: Model) -> None:
        if self.config.settings.local_only and not model.local:
            raise UsageError(f"{model.name} runs in a cloud, and `local_only` is set. Choose a local model.")

    async def check_agreed(self, model: Model, state: State) -> None:
        """Raises if `model` is a cloud's, and would be sent what was said to a local one without the user's word."""
        epoch = state.epoch
        if not (epoch and epoch.local and state.history.messages) or model.name in (self.agreed, epoch.stands_in_for):
            return
        if not (model.local if model.name == epoch.model else await is_local(model)):
            raise UsageError(
                f"This session has been local, and {model.name} runs in a cloud, so nothing was sent. To send it the "
                f"session, use `/model {model.name}` in the app, or `aries run --resume {epoch.session} --model "
                f"{model.name}`. Or go on with {epoch.model}, or in a new session."
            )

    def disclosure(self, state: State) -> str:
        """What of a local session the chosen model will be sent, if it is a cloud's."""
        model = self.first
        leaves = model and model.name == self.agreed and not model.local and state.epoch and state.epoch.local
        return disclosure(model, state.history.messages) if model and leaves else ""

    async def offer_fallback(self, state: State, status: ev.Status, reason: str) -> list[ev.Event]:
        """The events that hand the run to the fallback model, or that say why not; none if there is no fallback."""
        name = self.config.settings.fallback_model
        if not name or state.run.fallback or not self.first:
            return []
        try:
            self._fallback = self._fallback or await self._located(Model(name, self.config))
            self.check_allowed(self._fallback)
        except AriesError as error:
            return [ev.Notice(text=f"The fallback model cannot take over. {error}")]
        model = self._fallback
        if model.name == self.first.name:
            return []
        events: list[ev.Event] = [ev.FallbackProposed(model=model.name, status=status, reason=reason)]
        if self.first.local and not model.local:
            text = f"{reason or 'The evidence still fails.'}\n{disclosure(model, state.history.messages)}"
            question = ev.ApprovalRequested(
                call_id=new_call_id(),
                name="fallback_model",
                reason=f"hands the run to {model.name}",
                preview=Preview(kind="text", text=text),
                digest=_digest(text),
            )
            events.append(question)
        return events

    async def close(self) -> None:
        for model in (self.first, self._fallback, self._reviewer):
            if model:
                await model.close()

    async def _use(self, model: Model) -> Model:
        try:
            self.check_allowed(model)
        except UsageError:
            await model.close()
            raise
        previous, self.first = self.first, model
        if previous:
            await previous.close()
        return model

    @staticmethod
    async def _located(model: Model) -> Model:
        """Only Ollama knows whether a model of its exists, and runs here. Only loading shows that a file is sound."""
        try:
            if model.endpoint.protocol in ("ollama", "embedded"):
                await model.connect()
        except BaseException:
            await model.close()
            raise
        return model


async def survey_models(config: Config) -> "ModelSurvey":
    def load() -> Callable[[Config], Awaitable["ModelSurvey"]]:
        from ..providers.discovery import survey

        return survey

    return await (await asyncio.to_thread(load))(config)


async def is_local(model: Model) -> bool:
    if model.endpoint.protocol == "ollama":
        await model.connect()  # Only Ollama knows whether it passes the model on to its cloud.
    return model.local


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
