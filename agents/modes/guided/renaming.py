"""Renaming is the same small edit in many places, which Aries makes more surely than a model. It blocks."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from ....tools import ToolError
from ....tools.code.merge import defined_names, top_level_names
from ....tools.code.syntax import parse
from ...repair.patch import Patch, patch_between
from .sources import Sources

MAX_FILES = 50

_OWNER = re.compile(rb"(\w*)\.\Z")


def renaming(sources: Sources, among: Sequence[str], old: str, new: str) -> Patch:
    """In each file that has `old` as an identifier. Strings and comments stay as they are."""
    if not (old.isidentifier() and new.isidentifier()):
        raise ToolError("Only an identifier can be renamed.")
    texts = {name: sources.read(name) or "" for name in sources.mentioning([old], among)}
    if len(texts) > MAX_FILES:
        raise ToolError(f"{old} is in more than {MAX_FILES} files, which is too many to rename.")
    if any(new in defined_names(name, text) | top_level_names(name, text) for name, text in texts.items()):
        raise ToolError(f"The name {new} is taken.")
    homes = [PurePosixPath(name).stem for name, text in texts.items() if old in top_level_names(name, text)]
    renamed = {name: _renamed(name, text, old.encode(), new.encode(), homes) for name, text in texts.items()}
    if patch := tuple(each for name, text in renamed.items() for each in patch_between(name, texts[name], text)):
        return patch
    raise ToolError(f"No code has the name {old}.")


def _renamed(name: str, source: str, old: bytes, new: bytes, homes: Collection[str]) -> str:
    root, data = parse(name, source), source.encode(errors="replace")
    if root is None or data.decode() != source:
        return source
    end = len(data)
    while (start := data.rfind(old, 0, end)) >= 0:
        node = root.descendant_for_byte_range(start, start + len(old))
        # After a dot, a module's function is meant only if that module stands before it.
        owner = _OWNER.search(data[max(start - 100, 0) : start])
        foreign = homes and owner and owner[1].decode() not in (*homes, "exports")
        if node and node.type.endswith(("identifier", "identifier_pattern")) and node.text == old and not foreign:
            data = data[:start] + new + data[start + len(old) :]
        end = start
    return data.decode()
