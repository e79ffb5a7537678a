"""OpenAI's Responses API. Nothing is stored there: reasoning comes back encrypted, and is replayed from the log."""

import asyncio
import json
from collections.abc import Iterator
from functools import partial

import openai

from ..messages import Json, Message, Usage
from .base import Listener, ModelInfo, Provider, Reply, Request, parse_call
from .failures import refusal
from .sdk import sdk_client, translated_errors


class ResponsesProvider(Provider):
    _client: openai.AsyncOpenAI | None = None

    async def connect(self) -> ModelInfo:
        self._client = self._client or await asyncio.to_thread(self._new_client)
        return ModelInfo(local=False)

    def _new_client(self) -> openai.AsyncOpenAI:
        client = sdk_client(openai.AsyncOpenAI, self)
        _ = client.responses  # The SDK imports a resource on first use; let that be in this thread.
        return client

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def complete(self, request: Request, listener: Listener) -> Reply:
        self.check_fit(request)
        return await self.with_optional(self._optional(), partial(self._ask, request, listener), listener)

    def _optional(self) -> Json:
        if not self.quirks.reasons:
            return {}
        # A model's own default can be not to reason at all, but only then does it take a temperature.
        effort = self.settings.effort or ("medium" if self.settings.temperature is None else None)
        # Only organisations that OpenAI has verified are given summaries.
        return {"summary": "auto", "effort": effort, "encrypted_content": True, "include": True, "reasoning": True}

    async def _ask(self, request: Request, listener: Listener, optional: Json) -> Reply:
        assert self._client
        items: list[Json] = []
        with translated_errors(openai, self):
            async with await self._client.responses.create(stream=True, **self._body(request, optional)) as stream:
                async for typed in stream:
                    event = typed.to_dict(warnings=False)
                    if (ending := await self._take(event, items, listener)) is not None:
                        return _reply(items or ending.get("output") or [], ending)
        raise self.unfinished()

    async def _take(self, event: Json, items: list[Json], listener: Listener) -> Json | None:
        """Returns the response once it has ended."""
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                await listener.text(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                await listener.thinking(event["delta"])
            case "response.output_item.done":
                items.append(event["item"])
            case "response.completed" | "response.incomplete":
                return dict(event["response"])
            case "response.failed":
                raise refusal(self.endpoint, self.model, 200, event["response"].get("error"))
            case "error":
                raise refusal(self.endpoint, self.model, 200, event)
        return None

    def _body(self, request: Request, optional: Json) -> Json:
        reasoning = {name: optional[name] for name in ("effort", "summary") if name in optional}
        body: Json = {
            "model": self.model,
            "instructions": request.system,
            "input": [item for message in request.messages for item in _encode(message)],
            "tools": [{"type": "function", "strict": False, **spec.model_dump()} for spec in request.tools] or None,
            "store": False,
            "include": ["reasoning.encrypted_content"] if {"encrypted_content", "include"} <= {*optional} else None,
            "reasoning": reasoning if reasoning and "reasoning" in optional else None,
            # Reasoning models refuse a temperature, so one is sent only if the user set it.
            "temperature": self.settings.temperature,
            "max_output_tokens": self.settings.max_output_tokens,
        }
        return {key: value for key, value in body.items() if value is not None}


def _reply(items: list[Json], response: Json) -> Reply:
    usage = response.get("usage") or {}
    details = usage.get("input_tokens_details") or {}
    reply = Reply(
        usage=Usage(
            input=usage.get("input_tokens") or 0,
            output=usage.get("output_tokens") or 0,
            cache_read=details.get("cached_tokens") or 0,
            cache_write=details.get("cache_write_tokens") or 0,
        ),
        cut_off=response.get("status") == "incomplete",
    )
    for item in items:
        if item["type"] == "message":
            reply.text += "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
            reply.phase = item.get("phase") or reply.phase
        elif item["type"] == "function_call":
            reply.calls.append(parse_call(item.get("call_id") or "", item["name"], item.get("arguments")))
        elif item["type"] == "reasoning":
            reply.thinking += "\n\n".join(part["text"] for part in item.get("summary") or [])
    reasoning = [item for item in items if item["type"] == "reasoning"]
    # Reasoning can be replayed only in its encrypted form, and only with the item that followed it.
    if reasoning and all(item.get("encrypted_content") for item in reasoning) and items[-1]["type"] != "reasoning":
        reply.replay = {"items": items}
    elif len({item.get("phase") for item in items if item["type"] == "message"}) > 1:
        # An item's id would refer to the reasoning that is left out.
        kept = (item for item in items if item["type"] != "reasoning")
        reply.replay = {"items": [{key: value for key, value in item.items() if key != "id"} for item in kept]}
    return reply


def _encode(message: Message) -> Iterator[Json]:
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.call_id, "output": _content(message)}
        return
    calls = (
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": json.dumps(call.arguments)}
        for call in message.calls
    )
    if message.replay:
        for item in message.replay["items"]:
            yield item | next(calls) if item["type"] == "function_call" else item
        return
    if message.text or message.images:
        yield {"role": message.role, "content": _content(message)} | ({"phase": message.phase} if message.phase else {})
    yield from calls


def _content(message: Message) -> str | list[Json]:
    pictures = [{"type": "input_image", "image_url": image.url} for image in message.images]
    return [{"type": "input_text", "text": message.text}, *pictures] if pictures else message.text
