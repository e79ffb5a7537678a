"""An attached image. It blocks."""

import base64
from pathlib import Path

from ...tools import ToolError
from ...tools.common.images import MAX_IMAGE_BYTES, SIGNATURE_BYTES, media_type_of
from ...tools.common.text import one_line
from ...tools.contract import Image
from .. import events as ev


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
