import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

from pathspec import PathSpec
from pydantic import Field

from ..common.errors import ToolError
from ..common.patterns import expand_braces
from ..common.secret_files import is_secret
from ..common.secret_text import MASK, without_tokens
from ..common.threads import in_thread
from ..contract import Evidence, Read, ToolContext, ToolResult
from ..definition import tool
from .read import lines_of
from .walk import relative_name, walk

if TYPE_CHECKING:
    import regex

MAX_MATCHES = 200
MAX_MATCH_CHARACTERS = 300
MAX_TOKEN_CHARACTERS = 2000
MAX_SEARCH_SECONDS = 30
MAX_LINE_SECONDS = 1
MAX_ALTERNATIVES = 256

Pattern = Annotated[str, Field(min_length=1, max_length=2000)]


@tool(namespace="code", intents=lambda path: [Read(path)])
async def grep(context: ToolContext, pattern: Pattern, path: str = ".") -> ToolResult:
    """Search the content of files with a regular expression."""
    root = context.resolve(path)
    found = await in_thread(
        lambda stop: _listing(_matching_lines(context, root, pattern, stop), context.output_limit, "No line matches.")
    )
    return replace(found, evidence=[Evidence(kind="search", target=relative_name(root, context.project))])


@tool(namespace="code", intents=lambda path: [Read(path)])
async def glob(context: ToolContext, pattern: Pattern, path: str = ".") -> ToolResult:
    """List files by name, such as `*.py` or `src/**`."""
    root = context.resolve(path)
    return await in_thread(
        lambda stop: _listing(_matching_names(context, root, pattern, stop), context.output_limit, "No file matches.")
    )


def _listing(matches: Iterator[str], room: int, if_none: str) -> ToolResult:
    found: list[str] = []
    for match in matches:
        room -= len(match) + 1
        if len(found) == MAX_MATCHES or room < 100:
            return ToolResult(
                "\n".join([*found, f"[Only the first {len(found)} are shown. Narrow the search.]"]), data=found
            )
        found.append(match)
    return ToolResult("\n".join(found) or if_none, data=found)


def _files(context: ToolContext, root: Path, stop: Event, deadline: float) -> Iterator[str]:
    root.stat()  # A missing path is an error, not an empty result.
    if root.is_file() and is_secret(str(root)):
        raise ToolError(f"{root.name} holds secrets, so it is not searched.")
    for name in walk(root, stop, project=context.project) if root.is_dir() else [""]:
        _keep_to(deadline)
        if not is_secret(f"{root}/{name}"):
            yield name


def _keep_to(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise ToolError(f"The search took over {MAX_SEARCH_SECONDS} s. Give a narrower `path`.")


def _readable(context: ToolContext, path: Path) -> Path | None:
    """Where `path` leads, unless that is out of bounds or a secret."""
    try:
        real = context.resolve(str(path))
    except ToolError:
        return None
    return None if is_secret(str(real)) else real


def _matching_names(context: ToolContext, root: Path, pattern: str, stop: Event) -> Iterator[str]:
    pattern = pattern.removeprefix(f"{root}/").removeprefix("./")
    if pattern.startswith("/") or ".." in pattern.split("/"):
        raise ToolError("The pattern must be relative to `path`, and stay inside it.")
    try:
        spec = PathSpec.from_lines("gitignore", islice(expand_braces(pattern), MAX_ALTERNATIVES))
    except ValueError as error:
        raise ToolError(f"The pattern is not valid: {error}") from None
    for name in _files(context, root, stop, time.monotonic() + MAX_SEARCH_SECONDS):
        if spec.match_file(name or root.name) and _readable(context, root / name):
            yield relative_name(root / name, context.project)


def _matching_lines(context: ToolContext, root: Path, pattern: str, stop: Event) -> Iterator[str]:
    import regex  # Unlike `re`, it can give up on a pattern that backtracks without end.

    try:
        expression = regex.compile(pattern)
    except regex.error as error:
        raise ToolError(f"The pattern is not a valid regular expression: {error}.") from None
    deadline = time.monotonic() + MAX_SEARCH_SECONDS
    for name in _files(context, root, stop, deadline):
        try:
            lines = lines_of(real, stop) if (real := _readable(context, root / name)) else ()
        except (OSError, ToolError):
            if not name:
                raise
            continue
        for number, line in enumerate(lines, 1):
            if stop.is_set():
                return
            _keep_to(deadline)
            try:
                found = expression.search(line, timeout=MAX_LINE_SECONDS)
            except TimeoutError:
                raise ToolError("The pattern takes too long to match. Use a simpler one.") from None
            if found:
                yield f"{relative_name(root / name, context.project)}:{number}: {_excerpt(line, found)}"


def _excerpt(line: str, found: "regex.Match[str]") -> str:
    """Tokens are masked first, since a part of one could no longer be told."""
    if len(line) <= MAX_MATCH_CHARACTERS:
        return line
    around = without_tokens(line[max(found.start() - MAX_TOKEN_CHARACTERS, 0) : found.start() + MAX_TOKEN_CHARACTERS])
    match = around.find(found[0][:MAX_MATCH_CHARACTERS])
    start = max((match if match >= 0 else around.find(MASK)) - 80, 0)
    return around[start : start + MAX_MATCH_CHARACTERS]
