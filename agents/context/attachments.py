"""`@path` in the user's words puts that file, or that folder's listing, before the model. Everything here blocks."""

import base64
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Literal

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.code.walk import relative_name, walk
from ...tools.common.images import MAX_IMAGE_BYTES, MAX_IMAGES, SIGNATURE_BYTES, media_type_of
from ...tools.common.text import counted, fenced, one_line
from ...tools.common.untrusted import marked
from ...tools.contract import Image
from ...tools.definition import from_project
from .. import events as ev
from ..gate.boundary import Boundary
from ..messages import IMAGE_TOKENS, tokens_in

MAX_ATTACHMENTS = 10
MAX_MENTIONS = 200
MAX_LISTED = 200
NOT_ATTACHED = "Not attached: "
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_MENTION = re.compile(r"""(?<![^\s(\[{"'])@(?:"([^"\n]{1,1000})"|'([^'\n]{1,1000})'|((?:\\ |\S){1,1000}))""")
# What may follow a name in a sentence, one piece at a time.
_TRAILING = re.compile(r"""(?:['\u2019]s|:\d+(?:-\d+)?|[.,;:!?)\]}"'])$""")
_LIKE_A_PATH = re.compile(r"[./ ]\w|\w/")
_WORD = re.compile(r"\w[\w-]*")
_CODE_SPAN = re.compile(r"`[^`\n]+`")


def image_type(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return media_type_of(file.read(SIGNATURE_BYTES))


def image_message(path: Path, name: str, media_type: str, *, sees: bool) -> ev.RuntimeMessage:
    """Raises ToolError."""
    if not sees:
        raise ToolError(f"{name} is an image, and this model cannot see.")
    if (size := path.stat().st_size) > MAX_IMAGE_BYTES:
        raise ToolError(f"{name} has {size:,} bytes; the limit for an image is {MAX_IMAGE_BYTES:,}.")
    image, label = Image(media_type=media_type, data=base64.b64encode(path.read_bytes()).decode()), one_line(name, 500)
    text, summary = f"The user attached the image {label}:", f"Attached the image {label}"
    return ev.RuntimeMessage(text=text, purpose="attachment", summary=summary, leads=True, images=(image,))


@dataclass(frozen=True)
class Served:
    """What an MCP server gave for `name`, or else why it gave nothing."""

    name: str
    source: str = ""
    text: str = ""
    images: tuple[Image, ...] = ()
    fault: str = ""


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


def attach(
    texts: Sequence[str],
    boundary: Boundary,
    room: int,
    stop: Event,
    *,
    sees: bool = False,
    served: Sequence[Served] = (),
) -> list[ev.Event]:
    """A message for each thing that is named or served, all in about `room` tokens, and a notice for each refusal."""
    events: list[ev.Event] = []
    named, absent = _named(texts, boundary)
    absent = [name for name in absent if not any(each.name and name.startswith(each.name) for each in served)]
    if absent:
        # A bare word may as well be a decorator or a person, so it is no cause for a warning.
        level: Literal["info", "warning"] = "warning" if any(map(_LIKE_A_PATH.search, absent)) else "info"
        events.append(_not_attached(f"there is no {one_line(', '.join(absent), 500)}.", level))
    if len(named) > MAX_ATTACHMENTS:
        rest = counted(len(named) - MAX_ATTACHMENTS, "more file")
        events.append(_not_attached(f"{rest}. The limit is {MAX_ATTACHMENTS} a message."))
    contents: dict[Path, str] = {}
    digests: dict[Path, str] = {}
    images = 0
    for name in named[:MAX_ATTACHMENTS]:
        try:
            path = boundary.resolve(from_project(boundary.subfolder, name))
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
            events.append(_not_attached(one_line(reason, 500)))
    fitted = []
    for each in served:
        kept = each.images[: MAX_IMAGES - images]
        if len(kept) < len(each.images):
            events.append(_not_attached(f"{each.name}: there is no room for all of its images."))
        fitted.append(replace(each, images=kept))
        images, room = images + len(kept), max(room - IMAGE_TOKENS * len(kept) * sees, 0)
    shares = shares_of([*contents.values(), *(each.text for each in fitted)], room)
    for (path, text), share in zip(contents.items(), shares, strict=False):
        events.append(_message(path, boundary, text, share, digests.get(path, "")))
    for each, share in zip(fitted, shares[len(contents) :], strict=True):
        events += served_events(each, share, sees=sees)
    return events


def served_events(
    served: Served, room: int, *, sees: bool, purpose: Literal["attachment", "shell"] = "attachment"
) -> list[ev.Event]:
    """Its text is marked as data, and cut to `room` characters."""
    if served.fault:
        return [_not_attached(one_line(served.fault, 500))]
    text, extent, note = _cut(served.text, room)
    message = ev.RuntimeMessage(
        text=f"The user attached {served.name}:\n{marked(text, served.source)}{note}",
        purpose=purpose,
        summary=f"Attached {served.name} ({extent})",
        leads=True,
        images=served.images if sees else (),
        source=served.source,
    )
    unseen = ev.Notice(text=f"This model cannot see, so the images of {served.name} are left out.")
    return [message, unseen] if served.images and not sees else [message]


def shares_of(texts: Sequence[str], room: int) -> list[int]:
    """How many characters of each fit into `room` tokens. What a short one does not need goes to the others."""
    shares, costs = [0] * len(texts), [tokens_in(text) + 1 for text in texts]
    for done, place in enumerate(sorted(range(len(texts)), key=costs.__getitem__)):
        tokens = min(costs[place], room // (len(texts) - done))
        shares[place], room = len(texts[place]) * tokens // costs[place], room - tokens
    return shares


def _cut(text: str, room: int) -> tuple[str, str, str]:
    """What fits, its extent in words, and the note that tells the model of a cut."""
    extent = counted(len(text.removesuffix("\n").split("\n")) if text else 0, "line")
    if len(text) <= room:
        return text, extent, ""
    text = text[:room].rpartition("\n")[0] or text[:room]
    shown = text.count("\n") + 1
    extent = f"cut to fit, at line {shown:,} of {extent.partition(' ')[0]}"
    return text, extent, f"\n[The rest is left out: {extent}.]"


def _named(texts: Sequence[str], boundary: Boundary) -> tuple[list[str], list[str]]:
    """The paths that are there, and those that are not. In code quotes, a name that is not there is just code."""
    found: dict[Path, str] = {}
    absent: dict[str, None] = {}
    folder = boundary.project / boundary.subfolder
    in_prose = {each[-1] for text in texts for each in mentions(_CODE_SPAN.sub("", _FENCED.sub("", text)))}
    for readings in (each for text in texts for each in mentions(text)):
        for name in readings:
            try:
                # A lone "@." or "@/" is punctuation.
                if name not in (".", "..", "/", "~") and os.path.exists(real := boundary.real(name, folder)):  # noqa: PTH110
                    found.setdefault(real, name)
                    break
            except (ToolError, ValueError):
                break
        else:
            if name in in_prose and "://" not in name and (_LIKE_A_PATH.search(name) or _WORD.fullmatch(name)):
                absent[name] = None
    return list(found.values()), list(absent)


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


def _message(path: Path, boundary: Boundary, text: str, room: int, digest: str) -> ev.RuntimeMessage:
    name, is_folder = relative_name(path, boundary.project), path.is_dir()
    shown = name if name.startswith("/") else os.path.relpath(path, boundary.project / boundary.subfolder)
    label = one_line(f"the listing of {shown}/" if is_folder else shown, 500)
    text, extent, note = _cut(text, room)
    return ev.RuntimeMessage(
        text=f"The user attached {label}:\n{fenced(text)}{note}",
        purpose="attachment",
        summary=f"Attached {label} ({extent})",
        files=() if is_folder else (name,),
        leads=True,
        digest=digest,
    )


def _not_attached(why: str, level: Literal["info", "warning"] = "warning") -> ev.Notice:
    return ev.Notice(text=NOT_ATTACHED + why, level=level, not_attached=True)
