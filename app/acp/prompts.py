"""An editor's prompt: words, links to files and selections, and text from its buffers. Everything here blocks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from acp import schema

from ...agents.context.attachments import NOT_ATTACHED, shares_of
from ...agents.errors import UsageError
from ...agents.gate.boundary import Boundary
from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.text import clip, fenced, one_line
from ...tools.common.untrusted import marked

MAX_EXCERPTS = 100

# L5, L5:15, L5-15, L5-L15, and with columns L5C2-L15C9 or L5:2-L15:9.
_LINES = re.compile(r"L?(\d{1,9})(?:(?:[C:,]\d+)?-L?(\d{1,9})(?:[C:,]\d+)?|:L?(\d{1,9})|[C,]\d+)?")


@dataclass(frozen=True)
class Excerpt:
    label: str
    text: str
    # The site, if the editor fetched it from one.
    source: str = ""


@dataclass
class Prompt:
    words: list[str] = field(default_factory=list)
    excerpts: list[Excerpt] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def shown(self, room: int) -> Iterator[str]:
        """Each excerpt once, all in about `room` tokens. What a short one does not need goes to the others."""
        excerpts = list(dict.fromkeys(self.excerpts))
        for excerpt, share in zip(excerpts, shares_of([each.text for each in excerpts], room), strict=True):
            text = clip(excerpt.text, max(share, 100))
            quoted = marked(text, excerpt.source) if excerpt.source else fenced(text)
            yield f"The user attached {excerpt.label}:\n{quoted}"


def read_prompt(blocks: Sequence[Any], boundary: Boundary) -> Prompt:
    prompt = Prompt()
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                prompt.words.append(block.text)
            case schema.ResourceContentBlock():
                _add(prompt, block.uri, None, boundary)
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                _add(prompt, resource.uri, resource.text, boundary)
            case schema.EmbeddedResourceContentBlock(resource=resource) if resource.uri.startswith("file:"):
                _add(prompt, resource.uri, None, boundary)
            case _:
                raise UsageError(f"Aries takes text and files from an editor, but no binary {block.type}.")
        if len(prompt.excerpts) > MAX_EXCERPTS:
            raise UsageError(f"A prompt may have {MAX_EXCERPTS} selections and buffers.")
    return prompt


def _add(prompt: Prompt, uri: str, buffer: str | None, boundary: Boundary) -> None:
    try:
        address = urlsplit(uri)
    except ValueError:
        raise UsageError(f"The editor sent a link that cannot be read: {one_line(uri)}") from None
    query = parse_qs(address.query)
    path = {"file": unquote(address.path), "zed": query.get("path", [""])[0]}.get(address.scheme)
    if not path:
        prompt.words.append(uri)
        if buffer is not None:
            site = address.hostname if address.scheme in ("http", "https") else ""
            prompt.excerpts.append(Excerpt(one_line(uri, 500), buffer, site or ""))
        return
    name, lines = str(boundary.shown(Path(path))), _lines_in(address.fragment)
    place = f"{name}:{lines[0]}-{lines[1]}" if lines else name
    try:
        # Zed embeds a folder as the text of all its files, those with secrets too.
        if boundary.real(path).is_dir() or (not lines and _is_saved(path, buffer, boundary)):
            # Aries reads it itself, as it does for any `@path`.
            prompt.words.append(f'@"{name}"' if " " in name else f"@{name}")
            return
        prompt.words += [*query.get("symbol", ()), place]
        prompt.excerpts.append(_excerpt(one_line(place, 500), path, lines, buffer, boundary))
    except (OSError, ToolError) as error:
        reason = f"{name}: {error.strerror}." if isinstance(error, OSError) else str(error)
        prompt.warnings.append(NOT_ATTACHED + one_line(reason, 500))


def _excerpt(place: str, path: str, lines: tuple[int, int] | None, buffer: str | None, boundary: Boundary) -> Excerpt:
    if buffer is None:
        return Excerpt(place, _read(path, lines, boundary))
    if boundary.is_secret(boundary.real(path)):
        raise ToolError(f"{place} holds secrets, which Aries never reads.")
    saved = _saved(path, lines, boundary)
    # A selection may begin and end within a line.
    if lines and saved is not None and buffer.replace("\r\n", "\n").strip() in saved:
        return Excerpt(place, buffer)
    return Excerpt(f"{place} as it is in their editor, which may differ from the file that tools see", buffer)


def _is_saved(path: str, buffer: str | None, boundary: Boundary) -> bool:
    return buffer is None or buffer == _saved(path, None, boundary)


def _saved(path: str, lines: tuple[int, int] | None, boundary: Boundary) -> str | None:
    with suppress(OSError, ToolError):
        return _read(path, lines, boundary)
    return None


def _read(path: str, lines: tuple[int, int] | None, boundary: Boundary) -> str:
    text = TextFile.read(boundary.resolve(path)).text
    if not lines:
        return text
    if not (chosen := text.split("\n")[lines[0] - 1 : lines[1]]):
        raise ToolError(f"{Path(path).name} has no line {lines[0]}. It may not be saved.")
    return "\n".join(chosen)


def _lines_in(fragment: str) -> tuple[int, int] | None:
    """The first and the last, counted from 1."""
    if not (found := _LINES.fullmatch(unquote(fragment))):
        return None
    ends = [max(int(number), 1) for number in found.groups() if number]
    return min(ends), max(ends)
