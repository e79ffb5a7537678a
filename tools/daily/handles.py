"""Short ids. A server's own are too long for a model to copy, and a message's changes when it moves."""

import asyncio
import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Annotated

from pydantic import Field
from sqlalchemy import Connection, delete, insert, select
from sqlmodel import col

from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import ToolContext
from .tables import HandleRow

Handle = Annotated[str, Field(min_length=1, max_length=40)]
# The account or calendar, and then whatever it needs to find the thing.
Place = tuple[str, ...]

# Before a handle, it names the row that has that thing's traits.
_TRAITS = "t"
_KINDS = {"m": ("message", "email_search"), "e": ("event", "calendar_list_events")}


async def handles_for(context: ToolContext, kind: str, places: Sequence[Place]) -> list[str]:
    keys = [json.dumps([kind, *place]) for place in places]

    def register(connection: Connection) -> list[str]:
        known = {row.place: row.id for row in _rows(connection, "place", keys)}
        new = {key: kind + hashlib.sha256(key.encode()).hexdigest()[:7] for key in keys if key not in known}
        taken = {row.id for row in _rows(connection, "id", list(new.values()))}
        for key, handle in new.items():
            known[key] = kind + secrets.token_hex(6) if handle in taken else handle
            taken.add(handle)
        if new:
            connection.execute(insert(HandleRow), [{"id": known[key], "place": key} for key in new])
        return [known[key] for key in keys]

    return await context.transact(register) if keys else []


async def place_of(context: ToolContext, kind: str, handle: str) -> Place:
    wanted = handle.strip(" []#").lower()
    rows = await context.transact(lambda connection: _rows(connection, "id", [wanted]))
    if not rows or not wanted.startswith(kind):
        noun, lister = _KINDS[kind]
        raise ToolError(f"There is no {noun} with the id {one_line(handle)!r}. {lister} gives ids.")
    return tuple(json.loads(rows[0].place)[1:])


async def note_moves(context: ToolContext, kind: str, places: Mapping[str, Place]) -> None:
    def move(connection: Connection) -> None:
        for handle, place in places.items():
            connection.execute(delete(HandleRow).where(col(HandleRow.id) == handle))
            connection.execute(insert(HandleRow), {"id": handle, "place": json.dumps([kind, *place])})

    await asyncio.shield(context.transact(move))


async def note_traits(context: ToolContext, traits: Mapping[str, Place]) -> None:
    """What each can be known by once another program has moved it. The first note stands."""

    def note(connection: Connection) -> None:
        rows = {_TRAITS + handle: json.dumps([_TRAITS, *each]) for handle, each in traits.items()}
        if new := rows.keys() - {row.id for row in _rows(connection, "id", list(rows))}:
            connection.execute(insert(HandleRow), [{"id": name, "place": rows[name]} for name in new])

    if traits:
        await context.transact(note)


async def traits_of(context: ToolContext, handle: str) -> Place:
    rows = await context.transact(lambda connection: _rows(connection, "id", [_TRAITS + handle]))
    return tuple(json.loads(rows[0].place)[1:]) if rows else ()


def _rows(connection: Connection, column: str, values: Sequence[str]) -> list[HandleRow]:
    rows, waiting = [], iter(values)
    while batch := list(islice(waiting, 500)):
        found = connection.execute(select(HandleRow).where(col(getattr(HandleRow, column)).in_(batch)))
        rows += [HandleRow(id=row.id, place=row.place) for row in found]
    return rows
