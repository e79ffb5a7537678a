"""`@path` in the user's words puts that file, or that folder's listing, before the model. Everything here blocks."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from threading import Event

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.code.walk import relative_name, walk
from ...tools.text import counted, fenced, one_line
from .. import events as ev
from ..gate.boundary import Boundary
from ..messages import IMAGE_TOKENS, tokens_in
from .images import image_message, image_type

MAX_ATTACHMENTS, MAX_IMAGES = 10, 5
MAX_MENTIONS = 200
MAX_LISTED = 200
NOT_ATTACHED = "Not attached: "

_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_MENTION = re.compile(r"""(?<![^\s(\[{"'])@(?:"([^"\n]{1,1000})"|'([^'\n]{1,1000})'|((?:\\ |\S){1,1000}))""")
# What may follow a name in a sentence, one piece at a time.
_TRAILING = re.compile(r"""(?:['\u2019]s|:\d+(?:-\d+)?|[.,;:!?)\]}"'])$""")


def mentions(text: str) -> Iterator[list[str]]:
    """For each `@` outside code blocks, the paths that it may mean, longest first."""
    for found in islice(_MENTION.finditer(_FENCED.sub("", text)), MAX_MENTIONS):
        if quoted := found[1] or found[2]:
            yield [quoted]
            continue
        readings = [found[3].replace("\\ ", " ")]
        while len(readings) < 6 and (shorter := _TRAILING.sub("", readings[-1])) not in ("", readings[-1]):
            readings.append(shorter)
        yield readings


def attach(texts: Sequence[str], boundary: Boundary, room: int, stop: Event, *, sees: bool = False) -> list[ev.Event]:
    """A message for each thing that `texts` name, all in about `room` tokens, and a notice for each refusal."""
    events: list[ev.Event] = []
    named = _named(texts, boundary)
    if len(named) > MAX_ATTACHMENTS:
        rest = counted(len(named) - MAX_ATTACHMENTS, "more file")
        events.append(ev.Notice(text=f"{NOT_ATTACHED}{rest}. The limit is {MAX_ATTACHMENTS} a message."))
    contents: dict[Path, str] = {}
    digests: dict[Path, str] = {}
    images = 0
    for name in named[:MAX_ATTACHMENTS]:
        try:
            path = boundary.resolve(name)
            if path.is_dir():
                contents[path] = _listing(path, boundary, stop)
            elif media_type := image_type(path):
                if images and (images >= MAX_IMAGES or room < IMAGE_TOKENS):
                    raise ToolError(f"{name}: there is no room for another image in this message.")
                events.append(image_message(path, relative_name(path, boundary.project), media_type, sees=sees))
                images, room = images + 1, max(room - IMAGE_TOKENS, 0)
            else:
                file = TextFile.read(path)
                contents[path], digests[path] = file.text, file.digest
                events += [ev.Notice(text=f"{one_line(name, 500)} {file.doubt}.")] if file.doubt else []
        except (OSError, ToolError) as error:
            reason = f"{name}: {error.strerror}." if isinstance(error, OSError) else str(error)
            events.append(ev.Notice(text=NOT_ATTACHED + one_line(reason, 500)))
    shares, costs = {}, {path: tokens_in(text) + 1 for path, text in contents.items()}
    for left, path in zip(range(len(contents), 0, -1), sorted(costs, key=costs.__getitem__), strict=True):
        tokens = min(costs[path], room // left)  # What a short file does not need goes to the others.
        shares[path], room = len(contents[path]) * tokens // costs[path], room - tokens
    for path, text in contents.items():
        events.append(_message(path, boundary.project, text, shares[path], digests.get(path, "")))
    return events


def _named(texts: Sequence[str], boundary: Boundary) -> list[str]:
    found: dict[Path, str] = {}
    for readings in (each for text in texts for each in mentions(text)):
        for name in readings:
            try:
                # A lone "@." or "@/" is punctuation.
                if name not in (".", "..", "/", "~") and os.path.exists(real := boundary.real(name)):  # noqa: PTH110
                    found.setdefault(real, name)
                    break
            except (ToolError, ValueError):
                break
    return list(found.values())


def _listing(folder: Path, boundary: Boundary, stop: Event) -> str:
    if boundary.user_folder.is_relative_to(folder):
        raise ToolError(f"{folder} is too much to list. Name a folder inside it.")
    names = list(islice(walk(folder, stop, project=boundary.project), MAX_LISTED + 1))
    shown = [name for name in names[:MAX_LISTED] if name.isprintable() and _is_open(folder / name, boundary)]
    return "\n".join([*shown, *["(and more)"] * (len(names) > MAX_LISTED)])


def _is_open(path: Path, boundary: Boundary) -> bool:
    try:
        boundary.resolve(str(path))
    except ToolError:
        return False
    return True


def _message(path: Path, project: Path, text: str, room: int, digest: str) -> ev.RuntimeMessage:
    name, is_folder = relative_name(path, project), path.is_dir()
    label = one_line(f"the listing of {name}/" if is_folder else name, 500)
    extent = counted(len(text.removesuffix("\n").split("\n")) if text else 0, "line")
    note = ""
    if len(text) > room:
        text = text[:room].rpartition("\n")[0] or text[:room]
        shown = text.count("\n") + 1
        extent = f"cut to fit, at line {shown:,} of {extent.partition(' ')[0]}"
        note = f"\n[The rest is left out: {extent}.]"
    return ev.RuntimeMessage(
        text=f"The user attached {label}:\n{fenced(text)}{note}",
        purpose="attachment",
        summary=f"Attached {label} ({extent})",
        files=() if is_folder else (name,),
        leads=True,
        digest=digest,
    )
