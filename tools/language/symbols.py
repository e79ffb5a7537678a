"""The tools that look a symbol up, and finding the one that a model means by a file and a name."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from pydantic import BaseModel, Field

from ..code.walk import relative_name
from ..common.errors import ToolError
from ..common.secret_text import without_tokens
from ..common.text import one_line
from ..common.threads import in_thread
from ..contract import Evidence, Read, ToolContext, ToolResult
from ..definition import tool
from .pool import Pool
from .servers import place_of
from .sources import Spot, index_in, mentioning, occurrences, read, texts_of, units

if TYPE_CHECKING:
    from .client import Client

T = TypeVar("T")

MAX_OCCURRENCES = 50
MAX_OPEN_FILES = 200
MAX_LISTED = 100

Name = Annotated[str, Field(min_length=1, max_length=200)]
Line = Annotated[int, Field(ge=0, description="A line that it is on, if the file has several of that name")]


class _Settings(BaseModel):
    language_servers: bool


@dataclass(frozen=True)
class Symbol:
    name: str
    spot: Spot
    definitions: Sequence[Spot]

    def declaration(self, texts: Mapping[Path, str]) -> Spot | None:
        """The first definition at which one of `texts` has the name."""
        for spot in self.definitions:
            line = "".join(texts.get(spot.path, "").split("\n")[spot.line : spot.line + 1])
            if index_in(line, spot.column) in (each.start() for each in occurrences(self.name, line)):
                return spot
        return None


async def with_symbol(
    context: ToolContext, path: str, name: str, line: int, work: Callable[["Client", Symbol], Awaitable[T]]
) -> T:
    if not context.settings(_Settings).language_servers:
        raise ToolError("Language servers are switched off (`language_servers`). Use grep.")
    file = await asyncio.to_thread(context.resolve, path)
    if not (place := await asyncio.to_thread(place_of, file, context.project)):
        raise ToolError(f"No language server is known for {context.shown(file)}. Use grep.")
    name = name.rpartition(".")[2] or name

    async def find_and_work(client: "Client") -> T:
        text, spots = await asyncio.to_thread(_occurrences, context, file, name, line)
        client.show({file: text})
        symbols = await _symbols(client, name, spots)
        return await work(client, await asyncio.to_thread(_meant, context, name, symbols, line))

    return await context.shared(Pool).ask(context, place, find_and_work)


async def open_users(context: ToolContext, client: "Client", symbol: Symbol) -> dict[Path, str]:
    """Open the files that have the name in them. Outside a configured project, a server sees no others."""
    near = symbol.spot.path
    paths = await in_thread(lambda stop: mentioning(symbol.name, client.files, near, stop))
    client.show(texts := await asyncio.to_thread(texts_of, context, [near, *paths[:MAX_OPEN_FILES]]))
    return texts


def _occurrences(context: ToolContext, path: Path, name: str, line: int) -> tuple[str, list[Spot]]:
    text = read(context, path).text
    lines = [(number, each) for number, each in enumerate(text.split("\n")) if name in each]
    everywhere = (Spot(path, n, units(each[: found.start()])) for n, each in lines for found in occurrences(name, each))
    if spots := list(islice((spot for spot in everywhere if line in (0, spot.line + 1)), MAX_OCCURRENCES)):
        return text, spots
    others = ", ".join(islice((str(n + 1) for n, each in lines if any(occurrences(name, each))), 10))
    where = f"on line {line} of {context.shown(path)}, but on {others}" if others else f"in {context.shown(path)}"
    raise ToolError(f"{name!r} is not {where}.")


async def _symbols(client: "Client", name: str, spots: Sequence[Spot]) -> list[Symbol]:
    """The server tells a symbol from the same word in a comment, and two of one name from each other."""
    symbols: list[Symbol] = []
    known: set[Spot] = set()
    for spot in spots:
        if definitions := await client.definitions(spot):
            if known.isdisjoint([spot, *definitions]):
                symbols.append(Symbol(name, spot, definitions))
            known.update([spot, *definitions])
    return symbols


def _meant(context: ToolContext, name: str, symbols: Sequence[Symbol], line: int) -> Symbol:
    """One that is declared by that name goes before a module, as in `from .parse import parse`."""
    texts = texts_of(context, {spot.path for each in symbols for spot in each.definitions})
    symbols = [each for each in symbols if each.declaration(texts)] or symbols
    if not symbols:
        raise ToolError(f"The language server knows no definition of {name!r} there. Use grep.")
    if len(symbols) > 1 and not line:
        lines = ", ".join(str(each.spot.line + 1) for each in symbols[:10])
        raise ToolError(f"Different things are called {name!r} there, on lines {lines}. Give `line`.")
    return symbols[0]


def _listing(context: ToolContext, asked: str, spots: Sequence[Spot]) -> ToolResult:
    """A file that is out of bounds, such as a library's, is named and not quoted."""
    places = list(dict.fromkeys(spot[:2] for spot in spots))
    texts = texts_of(context, {path for path, _ in places[:MAX_LISTED]})
    lines = {path: dict(enumerate(text.split("\n"))) for path, text in texts.items()}
    rows, data = [], []
    for path, line in places[:MAX_LISTED]:
        source = one_line(without_tokens(lines.get(path, {}).get(line, "")), 200)
        rows.append(f"{one_line(context.shown(path), 500)}:{line + 1}{source and f': {source}'}")
        data.append({"path": relative_name(path, context.project), "line": line + 1})
    if len(places) > MAX_LISTED:
        rows.append(f"[Only the first {MAX_LISTED} of {len(places):,} are shown.]")
    evidence = Evidence(kind="search", target=relative_name(context.resolve(asked), context.project))
    return ToolResult("\n".join(rows) or "None found.", data=data, evidence=[evidence])


@tool(namespace="code", intents=lambda path: [Read(path)])
async def symbol_definition(context: ToolContext, path: str, symbol: Name, line: Line = 0) -> ToolResult:
    """Go to the definition of a function, class or variable that is used in a file, by the language server."""

    async def definitions(client: "Client", found: Symbol) -> Sequence[Spot]:
        return found.definitions

    spots = await with_symbol(context, path, symbol, line, definitions)
    return await asyncio.to_thread(_listing, context, path, spots)


@tool(namespace="code", intents=lambda path: [Read(path)])
async def symbol_references(context: ToolContext, path: str, symbol: Name, line: Line = 0) -> ToolResult:
    """All references to a function, class or variable in a file (its callers and usages), by the language server."""

    async def references(client: "Client", found: Symbol) -> Sequence[Spot]:
        await open_users(context, client, found)
        return await client.references(found.spot)

    spots = await with_symbol(context, path, symbol, line, references)
    return await asyncio.to_thread(_listing, context, path, spots)
