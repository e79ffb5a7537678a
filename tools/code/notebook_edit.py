"""Putting a change to a notebook's text back into its JSON. Whatever did not change keeps its bytes."""

import json
import re
import secrets
from collections.abc import Iterator
from typing import Any

from .notebook import HEADING, OUTPUT, Cell, as_text
from .outcomes import EditRefusedError

_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def editable(cells: list[Cell]) -> str:
    """Outputs are blanked, since a traceback repeats the code. Each line keeps the number that read_file gives it."""
    return as_text([cell._replace(output=[OUTPUT] * len(cell.output)) for cell in cells])


def with_cells(raw: str, cells: list[Cell], edited: str) -> str:
    """`raw`, which has `cells`, with those of `edited` instead. A cell whose heading is gone is gone."""
    before, *found = HEADING.split(edited)
    if before.strip() or not found:
        raise EditRefusedError("markers", "a notebook must begin with a cell's heading: `--- new cell: code ---`.")
    opening, _ = _members(raw, raw.index("{"))["cells"]
    spans = [(start, end) for _, start, end in _values(raw, opening)]
    lead = raw[opening + 1 : spans[0][0]]
    has_ids = "id" in _members(raw, spans[0][0])
    unused = dict(enumerate(zip(cells, spans, strict=True), 1))
    pieces = []
    for number, kind, body in zip(found[::3], found[1::3], found[2::3], strict=True):
        source = "\n".join(line for line in body[1:].removesuffix("\n").split("\n") if line != OUTPUT)
        # A model that adds a cell may well number it, and so two cells claim one number.
        if (old := unused.get(int(number or 0))) and _is_heir(old[0], number, source, found):
            pieces.append(_changed(raw[slice(*old[1])], unused.pop(int(number))[0], kind, source, lead))
        else:
            identity = {"id": secrets.token_hex(4)} if has_ids else {}
            pieces.append(_dumped(_of_kind(identity | {"metadata": {}}, kind, source), lead, lead))
    between = raw[spans[0][1] : spans[1][0]] if spans[1:] else f",{lead}"
    return raw[: spans[0][0]] + between.join(pieces) + raw[spans[-1][1] :]


def _is_heir(old: Cell, number: str, source: str, found: list[str]) -> bool:
    """Whether no other cell of that number has the better claim, by still having the old source."""
    rivals = (body for other, body in zip(found[::3], found[2::3], strict=True) if other == number)
    return source == old.source or not any(body.replace(f"{OUTPUT}\n", "") == f"\n{old.source}\n" for body in rivals)


def _changed(text: str, old: Cell, kind: str, source: str, lead: str) -> str:
    if kind != old.kind:
        return _dumped(_of_kind(json.loads(text), kind, source), lead, lead)
    if source == old.source:
        return text
    start, end = _members(text, 0)["source"]
    value = source if text[start] == '"' else _lines(source)
    return text[:start] + _dumped(value, text[1 : text.index('"')], lead) + text[end:]


def _of_kind(cell: dict[str, Any], kind: str, source: str) -> dict[str, Any]:
    """The format allows outputs only for code, and attachments only for the rest."""
    kept = {key: value for key, value in cell.items() if key not in ("outputs", "execution_count", "attachments")}
    own: dict[str, Any] = {"execution_count": None, "outputs": []} if kind == "code" else {}
    own |= {"attachments": cell["attachments"]} if kind != "code" and "attachments" in cell else {}
    return dict(sorted((kept | own | {"cell_type": kind, "source": _lines(source)}).items()))


def _lines(source: str) -> list[str]:
    return re.findall(r".*\n|.+", source)


def _dumped(value: Any, margin: str, lead: str) -> str:
    """`margin` is the white space that starts its line. `lead` is that of a cell, which is two levels deep."""
    indent = lead.rpartition("\n")[2]
    step = indent[: len(indent) // 2] if "\n" in lead else None
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", margin)


def _members(text: str, opening: int) -> dict[str, tuple[int, int]]:
    """Where each value of the object at `opening` lies."""
    values = _values(text, opening)
    return {key: (start, end) for (key, _, _), (_, start, end) in zip(values, values, strict=True)}


def _values(text: str, opening: int) -> Iterator[tuple[Any, int, int]]:
    """Those of an array, or the keys and values of an object in turn, each with where it lies."""
    end = opening + 1
    while (gap := _GAP.match(text, end)) and text[gap.end()] not in "]}":
        value, end = _DECODER.raw_decode(text, gap.end())
        yield value, gap.end(), end
