"""Events as rows. A long string is stored once, by its hash, however many events hold it."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from ..errors import StoreError
from ..events import EVENT_TYPES, Event, ModelReply, RunStarted, UserMessage

LONG_STRING = 2000
MAX_PASSAGE_CHARACTERS = 20_000

Place = list[str | int]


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


def decode(body: str, places: str, blobs: Mapping[str, bytes]) -> Event:
    data = json.loads(body)
    for digest, (*parents, last) in json.loads(places or "[]"):
        holder = data
        for key in parents:
            holder = holder[key]
        holder[last] = blobs[digest].decode()
    kind = EVENT_TYPES.get(data["type"])
    if kind is None or data["version"] > kind.model_fields["version"].default:
        raise StoreError("This session was written by a newer Aries. Upgrade Aries to open it.")
    return kind.model_validate(data)
