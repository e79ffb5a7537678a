"""Chat completions: Gemini, OpenRouter, Cline and self-declared servers."""

import asyncio
import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...tools.repair import bare_name
from ..messages import Call, Json, Message, Usage
from .base import Listener, ModelInfo, Provider, Reading, Reply, Request, parse_call
from .failures import MALFORMED, BadRequestError, ProviderError, refusal
from .http import HttpConnection, server_events
from .limits import MAX_LISTED, over_limit
from .quirks import alternating, declared

# Gemini wants a signature on each turn's first call, and takes this for turns of another model.
_FOREIGN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_REASONING = "reasoning_content"
MAX_ID_LENGTH = 40
PROPS_SECONDS = 2


@dataclass
class _PartialCall:
    index: int | None
    id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)

    @property
    def is_whole(self) -> bool:
        return (
            bool(self.pieces) and self.pieces[-1].rstrip()[-1:] in "}" and not parse_call("", "", self.arguments).fault
        )


class ChatStream:
    """Puts a reply back together, whichever way a host has cut it up."""

    def __init__(self, server: str, listener: Listener) -> None:
        self.ended = False
        self._server, self._listener = server, listener
        self._reply = Reply()
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._reasoning: list[str] = []
        self._details: list[Json] = []
        self._calls: list[_PartialCall] = []
        # Fields that the host wants back on the assistant's message.
        self._echo: Json = {}

    async def take(self, choice: Json, usage: Json | None) -> None:
        delta = choice.get("delta") or choice.get("message") or {}
        await self._think(delta.get("reasoning_content") or delta.get("reasoning"))
        await self._write(delta.get("content") or delta.get("refusal"))
        self._keep_for_replay(delta)
        for piece in delta.get("tool_calls") or []:
            self._extend_call(piece)
            if len(self._calls) > MAX_LISTED:
                raise over_limit(self._server, "a reply", f"{MAX_LISTED:,} calls")
        if reason := choice.get("finish_reason"):
            self.ended = True
            self._reply.cut_off |= reason in ("length", "model_length")
        if usage:
            self._count(usage)

    def reply(self) -> Reply:
        self._reply.text, self._reply.thinking = "".join(self._text), "".join(self._thinking)
        if self._reasoning:
            self._echo["reasoning_content"] = "".join(self._reasoning)
        if self._details:
            self._echo["reasoning_details"] = _joined(self._details)
        self._reply.calls = [parse_call(call.id, call.name, call.arguments) for call in self._calls]
        if "reasoning_content" in self._echo or (self._calls and (self._echo or any(c.extra for c in self._calls))):
            self._reply.replay = {"message": self._echo, "calls": [call.extra for call in self._calls]}
        return self._reply

    async def _think(self, piece: Any) -> None:
        if piece and isinstance(piece, str):
            self._thinking.append(piece)
            await self._listener.thinking(piece)

    async def _write(self, content: Any) -> None:
        if isinstance(content, list):  # Mistral sends typed parts.
            for part in content:
                await self._think("".join(inner.get("text", "") for inner in part.get("thinking") or []))
                await self._write(part.get("text"))
        elif content:
            self._text.append(content)
            await self._listener.text(content)

    def _keep_for_replay(self, delta: Json) -> None:
        if piece := delta.get("reasoning_content"):
            self._reasoning.append(piece)
        if extra := delta.get("extra_content"):
            self._echo["extra_content"] = extra
        self._details += delta.get("reasoning_details") or []

    def _extend_call(self, piece: Json) -> None:
        function = piece.get("function") or {}
        index, call_id, name = piece.get("index"), piece.get("id") or "", function.get("name") or ""
        call = next((call for call in reversed(self._calls) if index is None or call.index == index), None)
        if call and call.id and not call_id and not call.pieces and name != call.name:  # The name comes in pieces too.
            call.name, name = call.name + name, ""
        # Some hosts number every call 0, so a new id, or a name after whole arguments, also starts one.
        if call is None or (call_id != call.id if call_id and call.id else self._names_another(call, name)):
            self._calls.append(call := _PartialCall(index, call_id))
        call.id, call.name = call.id or call_id, call.name or name
        if arguments := function.get("arguments"):
            call.pieces.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        if extra := piece.get("extra_content"):
            call.extra = {"extra_content": extra}

    @staticmethod
    def _names_another(call: _PartialCall, name: str) -> bool:
        return bool(name and call.name) and (name != call.name or call.is_whole)

    def _count(self, usage: Json) -> None:
        prompt, details = usage.get("prompt_tokens") or 0, usage.get("prompt_tokens_details") or {}
        self._reply.usage = Usage(
            input=prompt,
            # Gemini counts thinking in the total only.
            output=max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt),
            cache_read=details.get("cached_tokens") or 0,
            cache_write=details.get("cache_write_tokens") or 0,
        )
        if isinstance(cost := usage.get("cost"), int | float):
            self._reply.cost = float(cost)


def _joined(pieces: list[Json]) -> list[Json]:
    details: list[Json] = []
    for piece in pieces:
        continues = details and all(details[-1].get(key) == piece.get(key) for key in ("index", "type"))
        if not continues or "data" in piece:
            details.append(dict(piece))
            continue
        for key, value in piece.items():
            if value:
                details[-1][key] = (details[-1].get(key) or "") + value if key in ("text", "summary") else value
    return details


class ChatProvider(Provider):
    _connection: HttpConnection | None = None
    # Whether every assistant turn must have `reasoning_content`, or none may. A refusal settles it.
    _wants_reasoning: bool | None = None
    _is_llama_cpp = False

    async def connect(self) -> ModelInfo:
        self._connection = self._connection or HttpConnection(
            self.endpoint, self.model, self.settings.request_timeout, self.on_response
        )
        return ModelInfo(local=self.endpoint.local, native_tools=not await self._drops_tools())

    async def _drops_tools(self) -> bool:
        """llama.cpp does, without a word, where the chat template has no place for them. Others have no such page."""
        assert self._connection
        if self.endpoint.local:
            with suppress(ProviderError, TimeoutError, *MALFORMED):
                async with asyncio.timeout(PROPS_SECONDS):
                    served = await self._connection.fetch(
                        f"{self.endpoint.base_url.rstrip('/').removesuffix('/v1')}/props"
                    )
                self._is_llama_cpp = "chat_template_caps" in served
                return served["chat_template_caps"]["supports_tools"] is False
        return False

    async def probe(self) -> None:
        if self._connection and self.endpoint.local:
            await self._connection.fetch("/models")

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def complete(self, request: Request, listener: Listener) -> Reply:
        self.check_fit(request)
        ask = partial(self.with_optional, self._optional(request), partial(self._ask, request, listener), listener)
        try:
            return await ask()
        except BadRequestError as error:
            if not error.names(_REASONING):
                raise
        self._wants_reasoning = not self._sends_reasoning(request)
        return await ask()

    async def _ask(self, request: Request, listener: Listener, optional: Json) -> Reply:
        body = self._body(request) | optional
        reply = await self._exchange(body, request, listener)
        if not self.endpoint.local or reply.cut_off or not any(_is_mangled(call, request) for call in reply.calls):
            return reply
        # A server's parser for whole replies often reads what its parser for streams cannot.
        await listener.retry(f"{self.endpoint.name} garbled a tool call, so Aries is asking without streaming.", 0)
        body.pop("stream_options", None)
        try:
            second = await self._exchange(body | {"stream": False}, request, listener)
        except ProviderError:
            return reply
        second.usage += reply.usage
        return second

    async def _exchange(self, body: Json, request: Request, listener: Listener) -> Reply:
        assert self._connection
        stream = ChatStream(self.endpoint.name, listener)
        async with self._connection.stream("/chat/completions", body) as response:
            if response.headers.get("content-type", "").startswith("application/json"):
                await self._take(stream, json.loads(await response.aread()))
            else:
                async for chunk in server_events(response.aiter_bytes()):
                    if request.on_reading and (reading := _reading_in(chunk)):
                        request.on_reading(reading)
                    await self._take(stream, chunk)
            if not stream.ended:
                raise self.unfinished()
            return stream.reply()

    async def _take(self, stream: ChatStream, chunk: Json | None) -> None:
        if chunk is None:
            stream.ended = True
            return
        if isinstance(chunk, list):  # Gemini wraps an error in an array.
            chunk = chunk[0]
        if "choices" not in chunk and isinstance(chunk.get("data"), dict):  # Cline's envelope.
            chunk = chunk["data"]
        choice = (chunk.get("choices") or [{}])[0]
        if (error := chunk.get("error") or choice.get("error")) or choice.get("finish_reason") == "error":
            raise refusal(self.endpoint, self.model, 200, error)
        await stream.take(choice, chunk.get("usage"))

    def _optional(self, request: Request) -> Json:
        effort, quiet = self.settings.effort, self.endpoint.local and request.forbids_thinking
        return {
            "stream_options": {"include_usage": True},
            "return_progress": self._is_llama_cpp and bool(request.on_reading),
            # As llama.cpp and vLLM take it.
            "chat_template_kwargs": {"enable_thinking": False} if quiet else None,
            **(
                {"reasoning": effort and {"effort": effort}}
                if self.quirks.nested_effort
                else {"reasoning_effort": effort}
            ),
            "cache_control": {"type": "ephemeral"} if self.quirks.caches_on_request else None,
        }

    def _sends_reasoning(self, request: Request) -> bool:
        if self._wants_reasoning is not None:
            return self._wants_reasoning
        replayed = ((message.replay or {}).get("message", {}) for message in request.messages)
        return self.quirks.reasoning_on_every_turn or any(_REASONING in fields for fields in replayed)

    def _body(self, request: Request) -> Json:
        turns = [self._encode(message) for message in alternating(request.messages, self.quirks)]
        with_reasoning = self._sends_reasoning(request)
        for turn in (turn for turn in turns if turn["role"] == "assistant"):
            reasoning = turn.pop(_REASONING, None)
            if with_reasoning:  # A space is the least that is taken for a turn that has lost its own.
                turn[_REASONING] = reasoning or " "
        body: Json = {
            "model": self.model,
            "messages": [{"role": "system", "content": request.system}, *turns],
            "stream": True,
            "tools": [{"type": "function", "function": declared(spec, self.quirks)} for spec in request.tools] or None,
            "temperature": self.temperature(request),
            "stop": [request.stop] if request.stop and self.endpoint.local else None,
            "max_tokens": self.settings.max_output_tokens or (request.max_tokens if self.endpoint.local else None),
        }
        if request.schema and self.endpoint.local:
            schema = {"name": "action", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {key: value for key, value in body.items() if value is not None}

    def _encode(self, message: Message) -> Json:
        if message.role == "tool":
            return {"role": "tool", "tool_call_id": self._call_id(message.call_id), "content": message.text}
        replay = message.replay or {}
        encoded: Json = {"role": message.role, "content": message.text} | replay.get("message", {})
        if message.images:
            pictures = ({"type": "image_url", "image_url": {"url": image.url}} for image in message.images)
            encoded["content"] = [{"type": "text", "text": message.text}, *pictures]
        if message.calls:
            extras = replay.get("calls") or [{} for _ in message.calls]
            calls = [
                {
                    "id": self._call_id(call.id),
                    "type": "function",
                    "function": {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)},
                }
                | extra
                for call, extra in zip(message.calls, extras, strict=True)
            ]
            if self.quirks.signs_calls:
                calls[0].setdefault("extra_content", encoded.get("extra_content", _FOREIGN_SIGNATURE))
            encoded |= {"content": message.text or None, "tool_calls": calls}
        return encoded

    def _call_id(self, call_id: str) -> str:
        nine = self.quirks.nine_character_ids
        fits = len(call_id) == 9 and call_id.isalnum() if nine else len(call_id) <= MAX_ID_LENGTH
        return call_id if fits else hashlib.sha256(call_id.encode()).hexdigest()[:9]


def _reading_in(chunk: Any) -> Reading | None:
    """llama.cpp reports it after each batch. Its counts include what was cached."""
    match chunk:
        case {"prompt_progress": {"total": int(total), "cache": int(cached), "processed": int(done)} as progress}:
            seconds = (progress.get("time_ms") or 0) / 1000
            return Reading(total - cached, done - cached, (done - cached) / seconds if seconds else 0)
    return None


def _is_mangled(call: Call, request: Request) -> bool:
    """Whether the name is junk as well as the arguments or the id. A model's own slip spoils only one of them."""
    name = bare_name(call.name)
    if any(spec.name == name for spec in request.tools):
        return False
    return bool(call.fault) or not (call.id or re.fullmatch(r"[\w.-]+", name))
