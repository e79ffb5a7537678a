"""Events as rows. A long string is stored once, by its hash, however many events hold it.

Only here are older forms of an event read.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ...tools.code.outcomes import REFUSALS
from ..errors import StoreError
from ..events import EVENT_TYPES, CallMade, Event, ModelReply, RunStarted, UserMessage
from ..messages import Json

LONG_STRING = 2000
MAX_PASSAGE_CHARACTERS = 20_000

Place = list[str | int]

# How a call was judged before its result had `outside`. These stay as they are, whatever becomes of the tools.
_OLD_INSIDE_TOOLS = frozenset(
    "read_file write_file edit_file bash grep glob plan blocked find_tools recall remember calculate use_skill".split()  # noqa: SIM905
)
_OLD_FETCHES = re.compile(r"\b(?:curl|wget|gh|glab|lynx|w3m|mutt|notmuch)\b|://|\.(?:eml|mbox|html?)\b")


def encode(event: Event) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The event's row, and its long strings by hash."""
    blobs: dict[str, bytes] = {}
    places: list[tuple[str, Place]] = []

    def lighten(value: Any, place: Place) -> Any:
        if isinstance(value, dict):
            return {key: lighten(item, [*place, key]) for key, item in value.items()}
        if isinstance(value, list):
            return [lighten(item, [*place, index]) for index, item in enumerate(value)]
        if isinstance(value, str) and len(value) > LONG_STRING:
            digest = hashlib.sha256(content := value.encode()).hexdigest()
            blobs[digest] = content
            places.append((digest, place))
            return None
        return value

    body = json.dumps(lighten(event.model_dump(mode="json"), []), ensure_ascii=False, separators=(",", ":"))
    row = {"session": event.session, "seq": event.seq, "type": event.type, "body": body}
    return row | {"blobs": json.dumps(places) if places else ""}, blobs


def passage_of(event: Event) -> dict[str, Any] | None:
    match event:
        case RunStarted(prompt=text) | UserMessage(text=text) | ModelReply(text=text, kind="answer" | "work"):
            row = {"session": event.session, "seq": event.seq, "by_user": not isinstance(event, ModelReply)}
            text = text[:MAX_PASSAGE_CHARACTERS].replace("\0", "").strip()
            return row | {"text": text} if text else None
    return None


def digests_in(places: str) -> list[str]:
    return [digest for digest, _ in json.loads(places or "[]")]


def unpacked(body: str, places: str, blobs: Mapping[str, bytes]) -> Json:
    """A row's event as JSON, with its long strings."""
    data: Json = json.loads(body)
    for digest, (*parents, last) in json.loads(places or "[]"):
        holder = data
        for key in parents:
            holder = holder[key]
        holder[last] = blobs[digest].decode()
    kind = EVENT_TYPES.get(data["type"])
    if kind is None or data["version"] > kind.model_fields["version"].default:
        raise StoreError("This session was written by a newer Aries. Upgrade Aries to open it.")
    return data


def decode(log: Iterable[Json]) -> list[Event]:
    """One session's events, in order. Raises ValueError, LookupError or TypeError if they are no log."""
    events: list[Event] = []
    calls: dict[str, CallMade] = {}
    for data in log:
        events.append(event := EVENT_TYPES[data["type"]].model_validate(upgraded(data, calls)))
        if isinstance(event, CallMade):
            calls[event.call_id] = event
    return events


def upgraded(data: Json, calls: Mapping[str, CallMade]) -> Json:
    """With the fields for what an older Aries said only in words. `calls` are those that came before it, by id."""
    match data:
        case {"type": "approval", "by": "user", "decision": "denied", "reason": str(reason)}:
            return {"words": reason.partition(": ")[2]} | data
        case {"type": "notice", "text": str(text)}:
            return {"not_attached": text.startswith("Not attached: ")} | data
        case {"type": "tool_result" | "check_result"} if "outside" not in data:
            output, has_run = data["output"], data.get("outcome", "ran") == "ran"
            cause = "no_such_tool" if "There is no tool called" in output[:1000] else ""
            cause = "abandoned" if output.startswith("Not run: ") else cause
            outside = has_run and _was_outside(calls.get(data["call_id"]))
            refusal = next((kind for kind, heading in REFUSALS.items() if output.startswith(f"{heading}: ")), "")
            return {"cause": "" if data["ok"] else refusal or cause * (not has_run), "outside": outside} | data
        case {"type": "subagent_event"}:
            return data | {"event": upgraded(data["event"], {})}
    return data


def _was_outside(made: CallMade | None) -> bool:
    """Also if the call is not known, as when a log is read from its middle."""
    if not made or ((call := made.unwrapped()).type == "tool_call" and call.name not in _OLD_INSIDE_TOOLS):
        return True
    return bool(call.arguments.get("network") or _OLD_FETCHES.search(call.command or str(call.arguments.get("path"))))
