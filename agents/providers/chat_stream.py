"""Putting a chat-completions reply back together, whichever way a host has cut it up."""

import json
from dataclasses import dataclass, field
from typing import Any

from ..messages import Json, Usage
from .base import Listener, Reply, parse_call
from .limits import MAX_LISTED, over_limit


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
        call = next((each for each in reversed(self._calls) if index is None or each.index == index), None)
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
