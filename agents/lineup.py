"""Which model a run uses: the user's choice, and the one that may take over from it."""

import asyncio
import hashlib
from importlib import import_module

from ..tools import Preview
from . import events as ev
from .config import Config
from .context.epochs import disclosure
from .errors import AriesError, UsageError
from .messages import new_call_id
from .providers.catalog import full_name
from .providers.model import Model
from .state import State


class Lineup:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.first: Model | None = None
        self._fallback: Model | None = None
        self._reviewer: Model | None = None
        self._switched_to: str | None = None

    def name(self, state: State) -> str | None:
        """A resumed session keeps its own model, unless one was named for this launch or switched to since."""
        if self._switched_to or not state.epoch or self.config.model_is_explicit:
            return self._switched_to or self.config.settings.model or (self.first.name if self.first else None)
        return state.epoch.stands_in_for or state.epoch.model

    async def choose(self, state: State) -> Model:
        name = self.name(state)
        if name is None:
            discovery = await asyncio.to_thread(import_module, ".providers.discovery", __package__)
            name = (await discovery.survey(self.config)).default()
        if self.first and self.first.name == full_name(name, self.config):
            return self.first
        return await self._use(Model(name, self.config))

    async def switch(self, name: str) -> Model:
        model = await self._use(await self._located(Model(name, self.config)))
        self._switched_to = model.name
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
        return self._reviewer

    def check_allowed(self, model: Model) -> None:
        if self.config.settings.local_only and not model.local:
            raise UsageError(f"{model.name} runs in a cloud, and `local_only` is set. Choose a local model.")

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
                digest=hashlib.sha256(text.encode(errors="replace")).hexdigest(),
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
