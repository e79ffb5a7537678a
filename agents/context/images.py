"""An attached image. It blocks."""

import base64
import re
from pathlib import Path

from ...tools import ToolError
from ...tools.contract import Image
from ...tools.text import one_line
from .. import events as ev

# Five megabytes in Base64, the least that any provider takes.
MAX_BYTES = 3_750_000

_SIGNATURES = {"png": rb"\x89PNG\r\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF....WEBP"}


def image_type(path: Path) -> str | None:
    """By its content, since a provider refuses a type that the name got wrong."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(12)
    return next((f"image/{kind}" for kind, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def image_message(path: Path, name: str, media_type: str, *, sees: bool) -> ev.RuntimeMessage:
    """Raises ToolError."""
    if not sees:
        raise ToolError(f"{name} is an image, and this model cannot see.")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ToolError(f"{name} has {size:,} bytes; the limit for an image is {MAX_BYTES:,}.")
    image, label = Image(media_type=media_type, data=base64.b64encode(path.read_bytes()).decode()), one_line(name, 500)
    text, summary = f"The user attached the image {label}:", f"Attached the image {label}"
    return ev.RuntimeMessage(text=text, purpose="attachment", summary=summary, leads=True, images=(image,))
