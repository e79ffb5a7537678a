"""Renaming is the same small edit in many places, which Aries makes more surely than a model. It blocks."""

from collections.abc import Sequence

from ....tools.code.syntax import parse
from ...messages import Call
from .fences import edit_call
from .sources import Sources


def renaming(sources: Sources, among: Sequence[str], old: str, new: str) -> list[Call]:
    """An edit for each file that has `old` as an identifier. Strings and comments stay as they are."""
    calls = []
    for name in sources.mentioning([old], among):
        source = sources.read(name) or ""
        if (renamed := _renamed(name, source, old.encode(), new.encode())) != source:
            calls.append(edit_call(name, source, renamed))
    return calls


def _renamed(name: str, source: str, old: bytes, new: bytes) -> str:
    root, data = parse(name, source), source.encode(errors="replace")
    if root is None or data.decode() != source:
        return source
    end = len(data)
    while (start := data.rfind(old, 0, end)) >= 0:
        node = root.descendant_for_byte_range(start, start + len(old))
        if node and node.type.endswith(("identifier", "identifier_pattern")) and node.text == old:
            data = data[:start] + new + data[start + len(old) :]
        end = start
    return data.decode()
