"""Holding a run's answer to a JSON Schema."""

import asyncio
import json
import re
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from jsonschema import SchemaError  # type: ignore[import-untyped]
from jsonschema.validators import Draft202012Validator, validator_for  # type: ignore[import-untyped]
from referencing import Registry
from referencing.exceptions import Unresolvable

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.text import one_line
from .. import events as ev
from ..errors import UsageError
from ..loop.model_selector import ModelSelector
from ..messages import Message
from ..providers.base import NullListener, Request
from ..session.extensions import Hook
from ..session.state import State

MAX_SCHEMA_CHARACTERS = 100_000
MAX_FAULTS_TOLD = 5
MAX_GUIDED_TOKENS = 2000

_FENCED = re.compile(r"^```(?:json)?[ \t]*\n(.*?)\n```", re.DOTALL | re.MULTILINE | re.IGNORECASE)


class AnswerSchema:
    def __init__(self, file: Path) -> None:
        """It blocks, and raises UsageError."""
        try:
            if len(text := TextFile.read(file).text) > MAX_SCHEMA_CHARACTERS:
                raise UsageError(f"{file} is longer than the limit of {MAX_SCHEMA_CHARACTERS:,} characters.")
            if not isinstance(schema := json.loads(text), dict):
                raise ValueError("it must be an object")
            (kind := validator_for(schema, Draft202012Validator)).check_schema(schema)
        except (OSError, ToolError) as error:
            raise UsageError(f"Cannot read the schema {file}: {getattr(error, 'strerror', error)}") from None
        except (ValueError, TypeError, RecursionError, SchemaError) as error:
            raise UsageError(
                f"{file} is no JSON Schema: {one_line(getattr(error, 'message', str(error)), 300)}"
            ) from None
        self.file, self.schema = file, schema
        # With a registry of its own, it fetches nothing that a `$ref` names.
        self._validator = kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)

    @property
    def demand(self) -> str:
        shown = json.dumps(self.schema, ensure_ascii=False, separators=(",", ":"))
        return f"Your final answer must be only JSON, which fits this JSON Schema:\n{shown}"

    def hook(self, selector: ModelSelector) -> Hook:
        return SchemaHook(self, selector)

    def value_in(self, run: Sequence[ev.Event]) -> Any:
        return self.read(_final_answer(run))[0]

    def read(self, answer: str) -> tuple[Any, list[str]]:
        """The value, and what is wrong with it. A code fence around it does no harm."""
        fenced = _FENCED.findall(answer)
        try:
            value = json.loads(fenced[-1] if fenced else answer)
            json.dumps(value, allow_nan=False)  # A number can be too large to print.
            errors = list(islice(self._validator.iter_errors(value), MAX_FAULTS_TOLD))
        except (ValueError, RecursionError) as error:
            return None, [f"it is not JSON ({one_line(str(error), 200)})"]
        except Unresolvable as error:
            raise UsageError(f"The schema refers to {one_line(error.ref)}, which is not in it. Put it there.") from None
        return value, [f"{each.json_path}: {one_line(each.message, 300)}" for each in errors]


class SchemaHook(Hook):
    """A native model is told the schema, and sent back. A guided one is made to write its answer again under it."""

    def __init__(self, schema: AnswerSchema, selector: ModelSelector) -> None:
        self._schema, self._selector = schema, selector

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        text = self._schema.demand
        if _is_guided(state) or any(
            isinstance(each, ev.RuntimeMessage) and each.text == text for each in state.run.events
        ):
            return ()
        return [ev.RuntimeMessage(text=text, purpose="context", leads=True)]

    async def before_finish(self, state: State) -> Sequence[ev.Event]:
        answer = _final_answer(state.run.events)
        if not (faults := (await asyncio.to_thread(self._schema.read, answer))[1]):
            return ()
        if _is_guided(state) and answer == state.run.last_answer and not isinstance(state.run.events[-1], ev.Formatted):
            return [await self._formatted(state)]
        text = "\n".join(["Your answer does not fit:", *(f"- {fault}" for fault in faults), self._schema.demand])
        summary = f"The answer does not fit the schema: {faults[0]}"
        return [ev.RuntimeMessage(text=text, purpose="unproven", summary=summary)]

    async def _formatted(self, state: State) -> ev.Formatted:
        assert state.epoch
        model, began, prompt = self._selector.active(state), time.monotonic(), self._schema.demand
        messages = [*state.history.messages, Message(role="user", text=prompt)]
        request = Request(state.epoch.system, messages, schema=self._schema.schema, max_tokens=MAX_GUIDED_TOKENS)
        reply = await model.ask(request, NullListener())
        seconds = round(time.monotonic() - began, 3)
        return ev.Formatted(
            model=model.name,
            system="",
            prompt=prompt,
            text=reply.text,
            usage=reply.usage,
            cost=reply.cost,
            seconds=seconds,
        )


def _final_answer(events: Sequence[ev.Event]) -> str:
    return next((each.text for each in reversed(events) if isinstance(each, ev.ModelReply | ev.Formatted)), "")


def _is_guided(state: State) -> bool:
    return bool(state.epoch and state.epoch.mode == "guided")
