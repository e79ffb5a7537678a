"""Breaking a goal into subgoals. A model with native calls has a tool for it, and a guided one is asked once."""

import json
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import Field, TypeAdapter

from ...tools import Tool, ToolContext, ToolError, ToolResult, tool
from ...tools.common.terms import stems
from ...tools.common.text import clip
from ...tools.contract import Record
from .. import events as ev
from ..loop.calls import HandOver
from ..loop.model_selector import ModelSelector
from ..messages import Json, Message, new_call_id
from ..providers.base import NullListener, Request
from ..providers.failures import ProviderError
from ..scheduling.model import Goal, new_id
from ..session.extensions import Hook
from ..session.state import State

MAX_SUBGOALS = 12
MAX_GUIDED_SUBGOALS = 5
MAX_GUIDED_CHARACTERS = 3000

_RULES = (
    "You divide a goal into its separate tasks. Keep the goal's own words and file names, and add nothing. "
    "Each task must make sense alone. If the goal is one task, give just that one."
)
_PARTS = re.compile(r"[.;]\s+\S|\n\s*\S|\b(?:and|then|also)\b", re.IGNORECASE)


class Subgoal(Record):
    text: str = Field(min_length=1, max_length=8000)
    kind: str = "code"
    check: str = Field(default="", max_length=2000)
    after: tuple[int, ...] = ()
    peer: str = ""


@dataclass(frozen=True)
class Team:
    """What there is to give work to."""

    kinds: Collection[str]
    # With what the user says of each.
    peers: dict[str, str]

    def in_order(self, subgoals: Sequence[Subgoal]) -> list[int]:
        """Their numbers, each after those that it waits for. Raises ToolError if they are no usable tree."""
        numbers = range(1, len(subgoals) + 1)
        if len({subgoal.text.strip().lower() for subgoal in subgoals} - {""}) < len(subgoals):
            raise ToolError("Each subgoal needs a text of its own.")
        if len(subgoals) < 2 and not any(subgoal.peer for subgoal in subgoals):
            raise ToolError("That is one task, so do it yourself.")
        for subgoal in subgoals:
            if subgoal.peer not in ("", *self.peers) or not (subgoal.peer or subgoal.kind in self.kinds):
                raise ToolError(f"The kinds are {', '.join(self.kinds)}; the peers, {', '.join(self.peers) or 'none'}.")
            if not all(number in numbers for number in subgoal.after):
                raise ToolError(f"`after` takes the numbers of other subgoals, from 1 to {len(subgoals)}.")
        try:
            return list(TopologicalSorter({n: subgoals[n - 1].after for n in numbers}).static_order())
        except CycleError:
            raise ToolError("These subgoals wait for each other, so none could start.") from None

    def goals_for(self, parent: Goal, subgoals: Sequence[Subgoal]) -> list[Goal]:
        names, now = [new_id() for _ in subgoals], time.time()
        inherited = parent.model_dump(include={"root", "project", "place", "priority", "closed", "sources"})
        flags = {key: value for key, value in parent.flags.items() if key != "verify"}
        return [
            Goal(
                id=names[number - 1],
                session=names[number - 1],
                parent=parent.id,
                created=now + place / 1000,
                stage="held",
                text=(subgoal := subgoals[number - 1]).text.strip(),
                kind="" if subgoal.peer else subgoal.kind,
                peer=subgoal.peer,
                after=tuple(names[other - 1] for other in subgoal.after),
                flags=flags | ({"verify": subgoal.check.strip()} if subgoal.check.strip() else {}),
                **inherited,
            )
            for place, number in enumerate(self.in_order(subgoals))
        ]

    def tool(self, *, has_split: bool) -> Tool:
        async def subgoals(
            context: ToolContext, subgoals: Annotated[tuple[Subgoal, ...], Field(max_length=MAX_SUBGOALS)]
        ) -> ToolResult:
            if has_split:
                raise ToolError("This goal has had its subgoals. Do the rest yourself.")
            self.in_order(subgoals)
            return HandOver()

        peers = "; ".join(f"{name} ({about})" if about else name for name, about in self.peers.items())
        subgoals.__doc__ = (
            "If the goal has separate parts, hand them to a team and get the results. Each `text` must stand alone. "
            f"`kind` is {' or '.join(self.kinds)}; `check` is a command that proves that part; `after` has the numbers "
            "of the subgoals that it needs, counted from 1."
        ) + (f" `peer` sends one to another agent: {peers}." if peers else "")
        return tool(namespace="goals", intents=lambda: ())(subgoals)


class GuidedSplit(Hook):
    def __init__(self, team: Team, selector: ModelSelector) -> None:
        self._team, self._selector = team, selector

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        goal, is_asked = state.ledger.request, any(isinstance(event, ev.ModelUsed) for event in state.run.events)
        if is_asked or not state.epoch or state.epoch.mode != "guided":
            return ()
        if len(goal) > MAX_GUIDED_CHARACTERS or not _PARTS.search(goal):
            return ()
        model, began = self._selector.active(state), time.monotonic()
        request = Request(_RULES, [Message(role="user", text=goal)], schema=self._schema, max_tokens=600, temperature=0)
        try:
            reply = await model.ask(request, NullListener())
        except ProviderError:  # The run's own request meets the same failure, and deals with it.
            return ()
        spent = {"usage": reply.usage, "cost": reply.cost, "seconds": round(time.monotonic() - began, 3)}
        asked = ev.SplitProposed(model=model.name, system=_RULES, prompt=goal, text=clip(reply.text, 8000))
        events: list[ev.Event] = [asked.model_copy(update=spent)]
        if parts := self._usable(reply.text, goal):
            arguments = {"subgoals": [part.model_dump(mode="json", exclude_defaults=True) for part in parts]}
            events.append(ev.ToolCalled(call_id=new_call_id(), name="subgoals", arguments=arguments))
        return events

    @property
    def _schema(self) -> Json:
        fields = {"text": {"type": "string"}, "kind": {"enum": list(self._team.kinds)}}
        task = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        tasks = {"type": "array", "items": task, "minItems": 1, "maxItems": MAX_GUIDED_SUBGOALS}
        return {"type": "object", "properties": {"tasks": tasks}, "required": ["tasks"], "additionalProperties": False}

    def _usable(self, reply: str, goal: str) -> list[Subgoal]:
        """A small model invents steps, drops others and misjudges their order, so only the goal's own parts will do."""
        try:
            given = TypeAdapter(list[Subgoal]).validate_python(json.loads(reply)["tasks"])
            parts = [Subgoal(text=task.text, kind=task.kind, after=(n,) * bool(n)) for n, task in enumerate(given)]
            self._team.in_order(parts)
        except (ValueError, LookupError, TypeError, ToolError):
            return []
        words, said = stems(goal), [stems(part.text) for part in parts]
        is_own = all(len(stemmed & words) >= max(0.75 * len(stemmed), 2) for stemmed in said)
        is_whole = len(words.intersection(set().union(*said))) >= 0.8 * len(words)
        return parts if is_own and is_whole else []
