"""Shortening a conversation, as pure functions of its messages. A call and its result stay or go together."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import Any

from ...tools.common.text import clip, one_line
from ..messages import Message
from ..session.history import without_images
from ..session.tokens import size_of

# A text of this many characters is not worth shortening.
SHORT = 240
LEFT_OUT = "left out to make room"

# Shares of the room between what cannot shrink and the point of compacting. Each compaction costs a local model its
# cache, so it frees most of that room; only a step that the model has yet to see may fill it.
GOAL, FULLEST = 0.4, 0.9
CHECKPOINT, EARLIER_REQUESTS, RECENT_STEPS = 0.2, 0.15, 0.15
LONGEST_CHECKPOINT = 2000


class Trimming:
    """The ways to bring `messages` down to their binding part and at most `room` tokens more."""

    def __init__(self, messages: Sequence[Message], request: str, standing: Sequence[Message], room: int) -> None:
        messages = [each for each in messages if each.origin != "standing"]
        self._binding = {id(each) for each in binding(messages, request)}
        self._standing, self._room = standing, room
        start = max((n for n, each in enumerate(messages) if each.role == "assistant"), default=0)
        self.older = messages[:start]
        past = min(self.loose(map(self._stubbed, self.older)), int(room * (CHECKPOINT + EARLIER_REQUESTS)))
        self._last = self._fitted(messages[start:], int(room * FULLEST) - past)
        self._allowance = max(int(room * GOAL) - self.loose(self._last), past)
        self.checkpoint_tokens = min(int(room * CHECKPOINT), LONGEST_CHECKPOINT)

    def loose(self, messages: Iterable[Message]) -> int:
        """The size of those `messages` that need not be kept."""
        return size_of(each for each in messages if id(each) not in self._binding)

    def stubbed(self) -> list[Message] | None:
        """With the oldest output left out; None if leaving all of it out is not enough."""
        older, excess = list(self.older), self.loose(self.older) - self._allowance
        for n, message in enumerate(older):
            if excess > 0:
                older[n] = self._stubbed(message)
                excess -= message.estimated_tokens - older[n].estimated_tokens
        return [*older, *self._standing, *self._last] if excess <= 0 else None

    def dropped(self, checkpoint: str) -> list[Message]:
        """With `checkpoint`, or else the one before it, in place of the older steps."""
        previous = next((each.text for each in self.older if each.origin == "checkpoint"), "")
        text = f"Earlier steps were {LEFT_OUT}."
        text = f"{text} Your notes on them:\n{checkpoint}" if checkpoint else previous or text
        note = Message(role="user", text=text, origin="checkpoint")
        if not checkpoint:
            (note,) = _clipped_to([note], lambda each: size_of(each) <= self.checkpoint_tokens, _clip)
        older = [self._stubbed(each) for each in self.older if each.origin != "checkpoint"]
        left = max(self._allowance - note.estimated_tokens, 0)
        kept = set(self._binding)
        said = [each for each in older if each.role == "user"]
        for origin in ("user", "", "map"):  # The user's words first, then Aries's own remarks, then the map.
            for each in reversed(said):
                if each.origin == origin and id(each) not in kept and each.estimated_tokens <= left:
                    kept.add(id(each))
                    left -= each.estimated_tokens
        start, left = len(older), min(left, int(self._room * RECENT_STEPS))
        for n in reversed(range(len(older))):
            left -= 0 if id(older[n]) in kept else older[n].estimated_tokens
            if left >= 0 and older[n].role == "assistant":
                start = n
        head = [each for each in older[:start] if id(each) in kept]
        return [*head, note, *older[start:], *self._standing, *self._last]

    def _stubbed(self, message: Message) -> Message:
        return message if id(message) in self._binding else _stub(message)

    def _fitted(self, step: list[Message], room: int) -> list[Message]:
        """The latest step with its longest texts clipped alike, and without its first results if it has too many."""

        def shorten(message: Message, limit: int) -> Message:
            return message if id(message) in self._binding else _clip(message, limit)

        def fits(messages: Sequence[Message]) -> bool:
            return self.loose(messages) <= room

        spare = [each for each in step[:-1] if each.role != "assistant" and id(each) not in self._binding]
        spare.sort(key=lambda each: each.role != "tool" and each.origin not in ("output", "map"))
        count = bisect_left(
            range(len(spare)), True, key=lambda n: fits([shorten(each, SHORT) for each in _without(step, spare[:n])])
        )
        return _clipped_to(_without(step, spare[:count]), fits, shorten)


def binding(messages: Sequence[Message], request: str) -> list[Message]:
    """The messages that make up `request`, each text once, their images, and the project's instructions."""
    said = (each for each in messages if each.role == "user" and each.origin in ("user", ""))
    words = list({each.text: each for each in said if each.text in request}.values())
    places = [n for n, each in enumerate(messages) if any(each is word for word in words)]
    instructions = (each for each in messages if each.origin == "instructions")
    leading = (each for n in places for each in takewhile(_is_aries_own, reversed(messages[:n])))
    return [*words, *(each for each in leading if each.images), *instructions]


def _is_aries_own(message: Message) -> bool:
    return message.role == "user" and message.origin != "user"


def transcript(messages: Sequence[Message], room: int) -> str:
    """`messages` as one text of at most `room` tokens, which any provider takes without the tools."""

    def shorten(message: Message, limit: int) -> Message:
        return message if message.origin == "checkpoint" else _clip(message, limit)

    lines = []
    for each in _clipped_to(messages, lambda shorter: size_of(shorter) <= room, shorten):
        speaker = {"tool": f"Result of {each.name}", "assistant": "You"}.get(each.role, "Note")
        lines += [f"{'User' if each.origin == 'user' else speaker}: {each.text}"] if each.text else []
        lines += [f"You called {call.name} {call.arguments}" for call in each.calls]
    whole = Message(role="user", text="\n".join(lines))
    return _clipped_to([whole], lambda shorter: size_of(shorter) <= room, _clip)[0].text


def _clipped_to(
    messages: Sequence[Message], fits: Callable[[Sequence[Message]], bool], shorten: Callable[[Message, int], Message]
) -> list[Message]:
    """`messages` at the greatest length that fits, or else at the shortest."""
    if fits(messages):
        return list(messages)
    longest = max((len(each.text) + len(str(each.calls)) for each in messages), default=0)
    too_long = bisect_left(range(SHORT, longest), True, key=lambda n: not fits([shorten(each, n) for each in messages]))
    return [shorten(each, SHORT + max(too_long - 1, 0)) for each in messages]


def _clip(message: Message, limit: int) -> Message:
    def shorten(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: shorten(item) for key, item in value.items()}
        return clip(str(value), limit) if len(str(value)) > limit else value

    calls = tuple(call.model_copy(update={"arguments": shorten(call.arguments)}) for call in message.calls)
    return message.model_copy(update={"text": clip(message.text, limit), "calls": calls})


def _stub(message: Message) -> Message:
    message = without_images(message)
    if (message.role != "tool" and message.origin != "output") or len(message.text) <= SHORT:
        return message
    files = f", with {one_line(message.name, 60)}," if message.name and message.role == "user" else ""
    first_line = one_line(message.text.partition("\n")[0], 80)
    return message.model_copy(update={"text": f"{first_line}\n[The rest{files} was {LEFT_OUT}.]"})


def _without(step: Sequence[Message], unwanted: Sequence[Message]) -> list[Message]:
    gone, answered = set(map(id, unwanted)), {each.call_id for each in unwanted if each.role == "tool"}
    kept = [each for each in step if id(each) not in gone]
    if answered:
        calls = tuple(call for call in kept[0].calls if call.id not in answered)
        text = f"{kept[0].text}\n[{len(answered)} more calls ran, and were {LEFT_OUT}.]".lstrip()
        kept[0] = kept[0].model_copy(update={"text": text, "calls": calls})
    return kept
