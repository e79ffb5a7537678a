"""Anthropic's Messages API, with prompt caching and signed thinking."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

import anthropic

from ..messages import Json, Message, Usage
from ..redaction import MASK
from .base import Listener, ModelInfo, Provider, Reply, Request, parse_call
from .sdk import sdk_client, translated_errors

_CACHE = {"cache_control": {"type": "ephemeral"}}
_THINKING_BUDGETS = {"low": 2000, "medium": 8000, "high": 24_000}
# A delta's type: the field that it extends, which has the same name in the block.
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}
# By a block's index and field. They are joined once, since adding to a string copies all of it.
_Pieces = dict[tuple[int, str], list[str]]


class AnthropicProvider(Provider):
    _client: anthropic.AsyncAnthropic | None = None

    async def connect(self) -> ModelInfo:
        self._client = self._client or await asyncio.to_thread(self._new_client)
        return ModelInfo(local=False)

    def _new_client(self) -> anthropic.AsyncAnthropic:
        client = sdk_client(anthropic.AsyncAnthropic, self)
        _ = client.messages  # The SDK imports a resource on first use; let that be in this thread.
        return client

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def complete(self, request: Request, listener: Listener) -> Reply:
        assert self._client
        self.check_fit(request)
        blocks: dict[int, Json] = {}
        pieces: _Pieces = defaultdict(list)
        totals: Json = {}
        with translated_errors(anthropic, self):
            async with await self._client.messages.create(stream=True, **self._body(request)) as stream:
                async for typed in stream:
                    event = typed.to_dict(warnings=False)
                    if event["type"] == "message_stop":
                        return _reply(_joined(blocks, pieces), totals)
                    await _take(event, blocks, pieces, totals, listener)
        raise self.unfinished()

    def _body(self, request: Request) -> Json:
        effort = self.settings.effort
        body: Json = {
            "model": self.model,
            "max_tokens": self.settings.max_output_tokens or self.quirks.longest_reply,
            "system": [{"type": "text", "text": request.system} | _CACHE],
            "messages": _encode(request.messages),
        }
        if request.tools:
            body["tools"] = [
                {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
                for spec in request.tools
            ]
        if self.quirks.thinking == "adaptive":
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
            body |= {"output_config": {"effort": effort}} if effort else {}
        elif self.quirks.thinking == "budget" and body["max_tokens"] > (
            budget := _THINKING_BUDGETS[effort or "medium"]
        ):
            body["thinking"] = {"type": "enabled", "budget_tokens": budget}
        elif self.settings.temperature is not None:  # Thinking rules a temperature out.
            body["extra_body"] = {"temperature": self.settings.temperature}
        return body


async def _take(event: Json, blocks: dict[int, Json], pieces: _Pieces, totals: Json, listener: Listener) -> None:
    match event["type"]:
        case "content_block_start":
            blocks[event["index"]] = event["content_block"]
        case "content_block_delta" if name := _DELTA_FIELDS.get(event["delta"]["type"]):
            pieces[event["index"], name].append(piece := event["delta"][name])
            if piece and name in ("text", "thinking"):
                await (listener.text if name == "text" else listener.thinking)(piece)
        case "message_start" | "message_delta":
            # Counts are running totals, and a later event may leave some out.
            reported = (event.get("message", event).get("usage") or {}) | event.get("delta", {})
            totals.update({key: value for key, value in reported.items() if value is not None})


def _joined(blocks: dict[int, Json], pieces: _Pieces) -> list[Json]:
    for (index, name), parts in pieces.items():
        blocks[index][name] = (blocks[index].get(name) or "") + "".join(parts)
    return list(blocks.values())


def _reply(blocks: list[Json], totals: Json) -> Reply:
    read, written = totals.get("cache_read_input_tokens", 0), totals.get("cache_creation_input_tokens", 0)
    reply = Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        thinking="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
        calls=[
            parse_call(block["id"], block["name"], block.pop("partial_json", "") or block.get("input"))
            for block in blocks
            if block["type"] == "tool_use"
        ],
        usage=Usage(
            input=totals.get("input_tokens", 0) + read + written,
            output=totals.get("output_tokens", 0),
            cache_read=read,
            cache_write=written,
        ),
        cut_off=totals.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"),
    )
    if totals.get("stop_reason") == "refusal":
        reply.calls, reply.text = [], reply.text or "[The model declined this request.]"
    elif any(block.get("signature") or block["type"] == "redacted_thinking" for block in blocks):
        reply.replay = {"blocks": blocks}
    return reply


def _encode(messages: Sequence[Message]) -> list[Json]:
    turns: list[Json] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        if not (blocks := _blocks(message)):
            continue
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    # One breakpoint writes the cache; the other finds the last request's, however many blocks came since.
    for turn in [turn for turn in turns if turn["role"] == "user"][-2:]:
        turn["content"][-1] |= _CACHE
    return turns


def _blocks(message: Message) -> list[Json]:
    pictures = [{"type": "image", "source": {"type": "base64", **image.model_dump()}} for image in message.images]
    if message.role == "tool":
        words = [{"type": "text", "text": message.text}] if message.text.strip() else []
        content = [*words, *pictures] if pictures else message.text
        result = {"type": "tool_result", "tool_use_id": message.call_id, "content": content}
        return [result if message.ok else result | {"is_error": True}]
    calls = ({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in message.calls)
    # Thinking in which a key was masked no longer matches its signature, and would be refused for ever.
    if message.replay and not any(MASK in block.get("thinking", "") for block in message.replay["blocks"]):
        blocks = [next(calls) if block["type"] == "tool_use" else block for block in message.replay["blocks"]]
    else:
        blocks = [{"type": "text", "text": message.text}, *pictures, *calls]
    return [block for block in blocks if block["type"] != "text" or str(block["text"]).strip()]
