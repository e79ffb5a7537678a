"""What a run's events say, as far as memory cares."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...tools.common.text import one_line
from .. import events as ev
from ..views import describe


@dataclass(frozen=True)
class Said:
    """The user's own words."""

    text: str
    event: ev.Event
    # The call that they refused with these words.
    refused: str = ""


def place_of(event: ev.Event) -> str:
    return f"{event.session}:{event.seq}"


def words_of_user(events: Sequence[ev.Event]) -> Iterator[Said]:
    calls: dict[str, ev.CallMade] = {}
    for event in events:
        match event:
            case ev.RunStarted(prompt=text) | ev.UserMessage(text=text):
                yield Said(text, event)
            case ev.CallMade():
                calls[event.call_id] = event
            case ev.Approval(words=words) if words:
                yield Said(words, event, describe.call_line(calls[event.call_id]) if event.call_id in calls else "")


def calls_of(events: Sequence[ev.Event]) -> list[tuple[ev.CallMade, ev.CallEnded]]:
    """Those that ran, in order, less the edits that were taken back."""
    made = {each.call_id: each.unwrapped() for each in events if isinstance(each, ev.CallMade)}
    undoing = [each for each in made.values() if isinstance(each, ev.ToolCalled) and each.takes_back]
    void = {name for each in undoing for name in (each.call_id, each.takes_back)}
    ended = (each for each in events if isinstance(each, ev.CallEnded) and each.outcome == "ran")
    return [(made[each.call_id], each) for each in ended if each.call_id in made and each.call_id not in void]


def program_of(command: str) -> str:
    found = re.match(r"(?:cd \S+ && )?(?:\w+=\S* )*(?:\S*python3? -m )?(?:\S*/)?([\w.-]+)", command)
    return one_line(found[1], 40) if found else ""


def has_read_outside(events: Sequence[ev.Event]) -> bool:
    """Whether the model may have seen text from the web, mail or any tool that Aries cannot vouch for."""
    return any(result.outside or result.source for _, result in calls_of(events))


def recalled_in(events: Sequence[ev.Event]) -> list[ev.Recollection]:
    return [each for event in events if isinstance(event, ev.RuntimeMessage) for each in event.recalled]
