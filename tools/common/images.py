"""Which images a model can be sent."""

import re

# Five megabytes in Base64, the least that any provider takes.
MAX_IMAGE_BYTES = 3_750_000
# In one message or result.
MAX_IMAGES = 5
SIGNATURE_BYTES = 12

_SIGNATURES = {"png": rb"\x89PNG\r\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF....WEBP"}


def media_type_of(content: bytes) -> str | None:
    """By its content, since a provider refuses a type that a name or a label got wrong."""
    return next((f"image/{kind}" for kind, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)
