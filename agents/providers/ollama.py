"""Ollama's native API, the only one of its two that takes a context size."""

import json
import re
from contextlib import suppress

from ...tools.common.text import one_line
from ..config import Config
from ..errors import AriesError
from ..messages import Call, Json, Message, Usage
from .base import Listener, ModelInfo, Provider, Reply, Request, parse_call
from .catalog import endpoint_of
from .failures import Failure, ProviderError, refusal
from .http import HttpConnection, Report, lines
from .limits import MAX_LISTED, over_limit
from .quirks import alternating, declared, quirks_of

# A 7B model at 4 bits takes about 6 GB with this window.
DEFAULT_WINDOW = 16_384
SMALLEST_WINDOW = 4096
# Below this, a slow model that has room beats a fast one that has none.
SMALLEST_WINDOW_FOR_SPEED = 8192


class OllamaProvider(Provider):
    _connection: HttpConnection | None = None
    _loaded = False
    _num_ctx = DEFAULT_WINDOW

    async def connect(self) -> ModelInfo:
        self._connection = self._connection or HttpConnection(
            self.endpoint, self.model, self.settings.request_timeout, self.on_response
        )
        shown = await self._connection.fetch("/api/show", {"model": self.model})
        longest, hosted = longest_window(shown), self.endpoint.is_ollama_cloud or is_hosted(self.model, shown)
        wanted = self.settings.num_ctx or (longest if longest and hosted else DEFAULT_WINDOW)
        self.window = self._num_ctx = min(wanted, longest or wanted)
        self._loaded = hosted
        # A model can be given any name, but not another architecture.
        self.quirks = quirks_of(self.endpoint, f"{self.model} {_architecture(shown)}")
        return describe(self.model, shown, local_server=self.endpoint.local)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def complete(self, request: Request, listener: Listener) -> Reply:
        assert self._connection
        while True:
            try:
                if not self._loaded:
                    await self._load(self._connection, listener)
                self.check_fit(request)
                return await self._chat(self._connection, request, listener)
            except ProviderError as error:
                if error.kind is not Failure.NO_MEMORY or self._num_ctx <= SMALLEST_WINDOW:
                    raise
                await self._step_down(listener, "will not load", SMALLEST_WINDOW)

    async def _load(self, connection: HttpConnection, listener: Listener) -> None:
        """Load the model and see how it fits. A different `num_ctx` reloads it, so this is settled once."""
        while not self._loaded:
            await connection.fetch("/api/chat", self._body([]) | {"stream": False})
            running = await self._running(connection)
            self.window = min(self._num_ctx, running.get("context_length") or self._num_ctx)
            spills = 0 < running.get("size_vram", 0) < running.get("size", 0)
            if spills and not self.settings.num_ctx and self._num_ctx > SMALLEST_WINDOW_FOR_SPEED:
                await self._step_down(listener, "spills off the GPU", SMALLEST_WINDOW_FOR_SPEED)
                continue
            if spills:
                await listener.warn(f"{self.model} runs partly off the GPU with num_ctx {self._num_ctx}; it is slower.")
            self._loaded = True

    async def _running(self, connection: HttpConnection) -> Json:
        with suppress(ProviderError):  # A proxy in front of Ollama may not pass this route on.
            for entry in (await connection.fetch("/api/ps")).get("models") or []:
                if entry.get("name", "").lower() in (self.model.lower(), f"{self.model.lower()}:latest"):
                    return dict(entry)
        return {}

    async def _step_down(self, listener: Listener, trouble: str, floor: int) -> None:
        smaller = max(self._num_ctx // 2, floor)
        await listener.warn(
            f"{self.model} {trouble} with num_ctx {self._num_ctx}, so Aries is trying a smaller context: {smaller}. "
            "Set `num_ctx` to start there."
        )
        self.window = self._num_ctx = smaller
        self._loaded = False

    def _body(self, messages: list[Json], **options: float | None) -> Json:
        return {
            "model": self.model,
            "messages": messages,
            "options": {"num_ctx": self._num_ctx} | {key: value for key, value in options.items() if value is not None},
            "keep_alive": self.settings.keep_alive,
            # Without these two, Ollama silently drops the start of a prompt that is too long.
            "truncate": False,
            "shift": False,
        }

    async def _chat(self, connection: HttpConnection, request: Request, listener: Listener) -> Reply:
        turns = alternating(request.messages, self.quirks)
        messages = [{"role": "system", "content": request.system}, *map(_encode, turns)]
        longest = self.settings.max_output_tokens or request.max_tokens
        body = self._body(messages, temperature=self.temperature(request), num_predict=longest)
        body["stream"] = True
        if request.stop:
            body["options"]["stop"] = [request.stop]
        if request.tools:
            body["tools"] = [{"type": "function", "function": declared(spec, self.quirks)} for spec in request.tools]
        if request.schema:
            body["format"] = request.schema
        if (think := self._think(request)) is not None:
            body["think"] = think

        reply, last = Reply(), {}
        text: list[str] = []
        thinking: list[str] = []
        async with connection.stream("/api/chat", body) as response:
            async for line in lines(response.aiter_bytes()):
                if line.strip():
                    last = json.loads(line)
                    await self._take(last, reply.calls, text, thinking, listener)
        if not last.get("done"):
            raise self.unfinished()
        reply.text, reply.thinking = "".join(text), "".join(thinking)
        reply.usage = Usage(input=last.get("prompt_eval_count", 0), output=last.get("eval_count", 0))
        reply.reading_seconds = (last.get("prompt_eval_duration") or 0) / 1e9
        reply.cut_off = last.get("done_reason") == "length"
        reply.replay = {"thinking": reply.thinking} if reply.thinking and reply.calls else None
        return reply

    def _think(self, request: Request) -> bool | str | None:
        """None leaves it to Ollama, where a model that can think does."""
        if self.quirks.thinks_by_level:
            return "low" if request.forbids_thinking or request.room_to_think else self.settings.effort
        return False if request.forbids_thinking else None

    async def _take(
        self, chunk: Json, calls: list[Call], text: list[str], thinking: list[str], listener: Listener
    ) -> None:
        if chunk.get("error"):
            raise refusal(self.endpoint, self.model, 200, chunk)
        message = chunk.get("message") or {}
        if piece := message.get("thinking"):
            thinking.append(piece)
            await listener.thinking(piece)
        if piece := message.get("content"):
            text.append(piece)
            await listener.text(piece)
        for made in message.get("tool_calls") or []:
            function = made["function"]
            calls.append(parse_call(made.get("id") or "", function["name"], function.get("arguments")))


def describe(model: str, shown: Json, *, local_server: bool) -> ModelInfo:
    """What `/api/show` says of a model."""
    parameters = (shown.get("model_info") or {}).get("general.parameter_count")
    if not parameters and (
        size := re.fullmatch(r"([\d.]+)([MBT])", (shown.get("details") or {}).get("parameter_size", ""))
    ):
        parameters = float(size[1]) * {"M": 1e6, "B": 1e9, "T": 1e12}[size[2]]
    return ModelInfo(
        local=local_server and not is_hosted(model, shown),
        native_tools="tools" in shown.get("capabilities", ["tools"]),
        parameters=parameters,
        sees="vision" in shown.get("capabilities", ["vision"]),
        thinks="thinking" in shown.get("capabilities", []),
    )


def longest_window(shown: Json) -> int | None:
    return (shown.get("model_info") or {}).get(f"{_architecture(shown)}.context_length")


def _architecture(shown: Json) -> str:
    return str((shown.get("model_info") or {}).get("general.architecture", ""))


def is_hosted(model: str, entry: Json) -> bool:
    """Whether Ollama passes this model's requests on to its cloud."""
    return bool(entry.get("remote_host")) or model.lower().endswith((":cloud", "-cloud"))


def _encode(message: Message) -> Json:
    encoded: Json = {"role": message.role, "content": message.text} | (message.replay or {})
    if message.images:
        encoded["images"] = [image.data for image in message.images]
    if message.calls:
        encoded["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}} for call in message.calls
        ]
    if message.role == "tool":
        encoded |= {"tool_name": message.name, "tool_call_id": message.call_id}
    return encoded


async def pull(model: str, config: Config, report: Report) -> None:
    connection = HttpConnection(endpoint_of("ollama", config), model, config.settings.request_timeout)
    layers: dict[str, tuple[int, int]] = {}
    try:
        async with connection.stream("/api/pull", {"model": model, "stream": True}) as response:
            async for line in lines(response.aiter_bytes()):
                step = json.loads(line.strip() or "{}")
                if error := step.get("error"):
                    detail = one_line(str(error), 300).rstrip(".")
                    raise AriesError(f"Ollama could not pull {model} ({detail}). Check its name, and the network.")
                if step.get("status") == "success":
                    return
                if layer := step.get("digest"):
                    layers[layer] = int(step.get("completed", 0)), int(step.get("total", 0))
                if len(layers) > MAX_LISTED:
                    raise over_limit("ollama", "a model", f"{MAX_LISTED:,} layers")
                stage = "Downloading" if layer else str(step.get("status", "")).capitalize()
                report(stage, sum(done for done, _ in layers.values()), sum(total for _, total in layers.values()))
    finally:
        await connection.close()
    raise AriesError(f"The pull of {model} stopped before its end. `/model ollama/{model}` goes on from there.")
