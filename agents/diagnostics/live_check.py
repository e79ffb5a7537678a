"""Takes a model through the steps, by the adapter that a run would use."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path

from ..config import Config
from ..errors import AriesError
from ..loop.model_selector import ModelSelector
from ..messages import Usage
from ..modes import choose_mode
from ..modes.record import needs_guiding
from ..providers import pricing
from ..providers.base import ModelInfo, NullListener, Reply, Request
from ..providers.failures import BadRequestError, Failure, ProviderError
from ..providers.model import Model
from .exchange_recorder import ExchangeRecorder
from .report import Cause, Exchange, LiveReport, Spending, StepOutcome, StepResult
from .steps import STEPS, CheckState, CheckStep

# A local model may have to be loaded, and then think at a few tokens a second.
LOCAL_STEP_SECONDS = 300
CLOUD_STEP_SECONDS = 90
MAX_REPLY_CHARACTERS = 20_000
# For the estimate, with what a provider adds round tools, and a little thinking.
USUAL_REQUEST = Usage(input=400, output=150)

_ERROR_IN_STREAM = re.compile(r'"error": ?[{"]|"type": ?"error"')


class _TooLongError(Exception):
    pass


class _Listener(NullListener):
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.notes: list[str] = []
        self.characters = 0

    async def text(self, piece: str) -> None:
        self.pieces.append(piece)
        await self.thinking(piece)

    async def thinking(self, piece: str) -> None:
        self.characters += len(piece)
        if self.characters > MAX_REPLY_CHARACTERS:
            raise _TooLongError

    async def warn(self, text: str) -> None:
        self.notes.append(text)

    async def retry(self, reason: str, wait: float) -> None:
        self.notes.append(reason)


class LiveCheck:
    """`connect`, then `run`. Every result that leaves it is masked."""

    def __init__(self, name: str, config: Config) -> None:
        self._config = config
        self._recorder = ExchangeRecorder(config)
        self.model = Model(name, config, on_response=self._recorder.on_response)
        self._recorder.watch(self.model.endpoint.base_url)
        self._state = CheckState(ModelInfo(local=self.model.local), guided=False)
        self._results: list[StepResult] = []
        # Set by a failure that every later request would meet too.
        self._stopped = False

    @property
    def mode(self) -> str:
        return "guided" if self._state.guided else "native"

    async def connect(self) -> StepResult:
        """Nothing is asked of the model, and nothing is spent. Raises UsageError where `local_only` forbids it."""
        began, selector = time.monotonic(), ModelSelector(self._config)
        selector.check_allowed(self.model)
        try:
            async with asyncio.timeout(self._step_seconds):
                info = await self.model.connect()
        except (AriesError, TimeoutError) as error:
            detail = str(error) or f"There was no answer in {self._step_seconds} s."
            outcome = StepOutcome(status="failed", cause="service", detail=detail)
        else:
            selector.check_allowed(self.model)  # Only Ollama knows which of its models run in its cloud.
            record = await asyncio.to_thread(needs_guiding, self._config, self.model.name)
            mode = choose_mode(info, self.model.settings.tool_mode, needs_guiding=record)
            self._state = CheckState(info, guided=mode == "guided")
            outcome = StepOutcome(status="ok", detail=f"{'Local' if info.local else 'In a cloud'}, in {mode} mode.")
        return await self._keep(StepResult(name="set-up", outcome=outcome, exchanges=self._recorder.take()), began)

    async def estimate(self) -> Spending:
        count = sum(not self._reason_to_skip(step) for step in STEPS if self._applies(step))
        usage = Usage(input=USUAL_REQUEST.input * count, output=USUAL_REQUEST.output * count)
        return Spending(requests=count, usage=usage, cost=await asyncio.to_thread(self._price, usage))

    async def run(self) -> AsyncIterator[StepResult]:
        for step in filter(self._applies, STEPS):
            request = await asyncio.to_thread(self._request_or_reason, step)
            began = time.monotonic()
            if isinstance(request, str):
                result = StepResult(name=step.name, outcome=StepOutcome(status="skipped", detail=request))
            else:
                result = await self._try(step, request)
            yield await self._keep(result, began)

    def report(self) -> LiveReport:
        model = self.model
        return LiveReport(
            version=version("aries-agent"),
            date=date.today().isoformat(),
            model=f"embedded/{Path(model.name).name}" if model.endpoint.protocol == "embedded" else model.name,
            protocol=model.endpoint.protocol,
            address=model.endpoint.address,
            local=model.endpoint.local,
            mode=self.mode,
            window=model.window,
            settings=model.settings.model_dump(exclude={"rules"}, exclude_defaults=True),
            spent=self._spent(),
            steps=self._results,
        )

    async def close(self) -> None:
        await self.model.close()

    @property
    def _step_seconds(self) -> int:
        return LOCAL_STEP_SECONDS if self.model.local else CLOUD_STEP_SECONDS

    def _applies(self, step: CheckStep) -> bool:
        return self._state.guided or not step.only_guided

    def _reason_to_skip(self, step: CheckStep) -> str:
        if self._stopped:
            return "It would fail in the same way."
        if step.needs_tools and self._state.guided and not self._state.info.native_tools:
            return "The model takes no tools, and needs none in guided mode."
        return ""

    def _request_or_reason(self, step: CheckStep) -> Request | str:
        return self._reason_to_skip(step) or step.ask(self._state)

    async def _try(self, step: CheckStep, request: Request) -> StepResult:
        listener = _Listener()
        try:
            answer = await self._ask(request, listener)
        except asyncio.CancelledError:  # What has come so far is still saved, and counted as a request.
            outcome = StepOutcome(status="skipped", detail="It was interrupted.")
            result = StepResult(name=step.name, outcome=outcome, request=request, exchanges=self._recorder.take())
            self._results.append(self._recorder.masked(result))
            raise
        exchanges = self._recorder.take()
        if isinstance(answer, Reply):
            self._state.pieces = listener.pieces
            outcome = step.judge(self._state, answer)
            self._state.note(request, answer)
        else:
            outcome = self._failure(answer, request, exchanges) if isinstance(answer, ProviderError) else answer
        detail = " ".join([outcome.detail, *listener.notes])
        if outcome.status == "failed" and request.tools and self._state.guided and not self._stopped:
            outcome = StepOutcome(status="skipped", cause=outcome.cause, detail=f"Guided mode needs no calls. {detail}")
        else:
            outcome = outcome.model_copy(update={"detail": detail})
        reply = answer if isinstance(answer, Reply) else None
        return StepResult(name=step.name, outcome=outcome, request=request, reply=reply, exchanges=exchanges)

    async def _ask(self, request: Request, listener: _Listener) -> Reply | ProviderError | StepOutcome:
        try:
            async with asyncio.timeout(self._step_seconds):
                return await self.model.ask(request, listener, retries=False)
        except ProviderError as error:
            return error
        except _TooLongError:
            limit = f"{MAX_REPLY_CHARACTERS:,} characters"
        except TimeoutError:
            limit = f"{self._step_seconds} s"
            if not listener.characters:
                return ProviderError(Failure.SILENT, f"{self.model.endpoint.name} sent no text in {limit}.")
        return StepOutcome(status="failed", cause="model", detail=f"The model was still writing after {limit}.")

    def _failure(self, error: ProviderError, request: Request, exchanges: list[Exchange]) -> StepOutcome:
        state, cause = self._state, _cause_of(error, exchanges)
        if error.kind is Failure.NO_TOOLS and request.tools and self.model.settings.tool_mode == "auto":
            # A run does the same.
            state.guided, state.info = True, replace(state.info, native_tools=False)
        self._stopped = cause == "service" and (error.kind is not Failure.PASSING or not exchanges)
        return StepOutcome(status="failed", cause=cause, detail=str(error))

    async def _keep(self, result: StepResult, began: float) -> StepResult:
        timed = result.model_copy(update={"seconds": round(time.monotonic() - began, 2)})
        self._results.append(await asyncio.to_thread(self._recorder.masked, timed))
        return self._results[-1]

    def _price(self, usage: Usage) -> float | None:
        if (cost := pricing.set_price(self.model.settings, usage)) is not None:
            return cost
        return 0 if self.model.local else pricing.listed_price(self.model.name, usage)

    def _spent(self) -> Spending:
        sent = [result for result in self._results if result.request]
        replies = [result.reply for result in sent if result.reply]
        costs = [reply.cost for reply in replies]
        begun = (result for result in sent if result.exchanges and result.exchanges[-1].status == 200)
        return Spending(
            # An adapter may ask again in another form.
            requests=sum(max(sum(map(_asks_model, result.exchanges)), 1) for result in sent),
            usage=sum((reply.usage for reply in replies), Usage()),
            cost=None if None in costs else sum(filter(None, costs)),
            uncounted=sum(not (result.reply and result.reply.usage.input) for result in begun),
        )


def _asks_model(exchange: Exchange) -> bool:
    body = exchange.request_body or {}
    return bool(body.get("messages") or body.get("input"))


def _cause_of(error: ProviderError, exchanges: list[Exchange]) -> Cause:
    if error.kind is Failure.BAD_CALL:
        return "model"
    if isinstance(error, BadRequestError) or error.kind is Failure.NO_TOOLS:
        return "request"
    last = exchanges[-1] if exchanges else None
    is_answered = last and last.status == 200 and _asks_model(last) and not _ERROR_IN_STREAM.search(last.response_text)
    return "reply" if error.kind is Failure.PASSING and is_answered else "service"
