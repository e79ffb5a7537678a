"""What a server sends, as the text and the images that a model can be given. It blocks."""

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from mcp import types

from ..common.images import MAX_IMAGE_BYTES, MAX_IMAGES, media_type_of
from ..common.text import one_line
from ..contract import Image
from .variables import Mask


@dataclass
class Content:
    """What the blocks of one answer come to."""

    texts: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)

    @classmethod
    def of(cls, blocks: Iterable[Any], mask: Mask, structured: Any = None) -> "Content":
        content = cls()
        for block in blocks:
            content._add(block)
        if structured is not None and not _holds(content.texts, structured):
            content.texts.append(json.dumps(structured, ensure_ascii=False))
        content.texts = list(map(mask.text, content.texts))  # Those that came in Base64 have not been masked yet.
        return content

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    def _add(self, block: Any) -> None:
        match block:
            case types.TextContent(text=text) | types.TextResourceContents(text=text):
                self.texts.append(text)
            case types.EmbeddedResource():
                self._add(block.resource)
            case types.ResourceLink():
                self.texts.append(f"{block.name}: {block.uri}")
            case types.ImageContent(data=data) | types.BlobResourceContents(blob=data):
                self._add_binary(data, one_line(block.mime_type or "binary", 60))
            case _:
                self.texts.append(f"[{block.type} content, which is not shown]")

    def _add_binary(self, encoded: str, label: str) -> None:
        try:
            data = base64.b64decode(encoded.rpartition(",")[2])  # Some send a whole data: URL.
        except ValueError:
            self.texts.append(f"[{label} content, which is not valid Base64]")
            return
        if not (media_type := media_type_of(data)):
            is_text = label.startswith(("text/", "application/json"))
            unshown = f"[{label} content of {len(data):,} bytes, not shown: it is no text, PNG, JPEG, GIF or WebP]"
            self.texts.append(data.decode(errors="replace") if is_text else unshown)
        elif len(data) > MAX_IMAGE_BYTES:
            self.texts.append(f"[An image of {len(data):,} bytes, not shown: the limit is {MAX_IMAGE_BYTES:,}]")
        elif len(self.images) >= MAX_IMAGES:
            self.texts.append(f"[Another image, not shown: the limit is {MAX_IMAGES}]")
        else:
            self.images.append(Image(media_type=media_type, data=base64.b64encode(data).decode()))
            self.texts.append(f"[Image {len(self.images)}: {media_type}]")


def _holds(texts: list[str], structured: Any) -> bool:
    """Servers are advised to repeat it as text. The SDKs put a bare value under one key, and a list in many blocks."""
    parsed = list(map(_parsed, texts))
    said = set(map(_canonical, [*texts, *parsed, texts, parsed]))
    is_wrapped = isinstance(structured, dict) and len(structured) == 1 and bool(texts)
    if not said.isdisjoint(map(_canonical, [structured, *(structured.values() if is_wrapped else ())])):
        return True
    return "".join(json.dumps(structured, ensure_ascii=False).split()) in "".join("".join(texts).split())


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
