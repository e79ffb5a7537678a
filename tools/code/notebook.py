"""A Jupyter notebook as text: each cell under a heading, with the start and the end of what it printed."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..common.secret_text import without_private_keys
from ..common.text import strip_controls
from .textfile import plain

MAX_NOTEBOOK_BYTES = 100_000_000
# Of one cell's outputs.
MAX_OUTPUT_LINES = 20
MAX_OUTPUT_WIDTH = 200

HEADING = re.compile(r"^--- (?:cell (\d{1,9})|new cell): (code|markdown|raw) ---$", re.MULTILINE)
OUTPUT = "--- output ---"


class Cell(NamedTuple):
    kind: str
    source: str
    output: list[str]


def is_notebook(name: str) -> bool:
    return name[-6:].lower() == ".ipynb"


def cells_of(text: str) -> list[Cell] | None:
    """None unless it is a notebook of format 4, and no line of a cell could pass for a heading."""
    try:
        cells = [
            Cell(cell["cell_type"], plain("".join(cell["source"])), _output(cell.get("outputs") or []))
            for cell in json.loads(text)["cells"]
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    for kind, source, _ in cells:
        if kind not in ("code", "markdown", "raw") or HEADING.search(source) or OUTPUT in source.split("\n"):
            return None
    return cells or None


def as_text(cells: list[Cell]) -> str:
    return "".join(
        "\n".join([f"--- cell {number}: {cell.kind} ---", cell.source, *cell.output, ""])
        for number, cell in enumerate(cells, 1)
    )


def _output(outputs: list[Any]) -> list[str]:
    if not outputs:
        return []
    text = "\n".join(part.rstrip("\n") for output in outputs for part in _parts(output))
    lines, half = without_private_keys(strip_controls(text)).split("\n"), MAX_OUTPUT_LINES // 2
    if len(lines) > MAX_OUTPUT_LINES + 1:
        lines[half:-half] = [f"[... {len(lines) - 2 * half:,} lines left out ...]"]
    return [OUTPUT, *map(_cut, lines)]


def _cut(line: str) -> str:
    """Between words, since a part of a token could no longer be told and masked."""
    return line if len(line) <= MAX_OUTPUT_WIDTH else re.sub(r"[^\s,]*$", "", line[:MAX_OUTPUT_WIDTH]) + "[...]"


def _parts(output: dict[str, Any]) -> Iterator[str]:
    if "text" in output:
        yield "".join(output["text"])
    if "ename" in output:
        yield "\n".join(output.get("traceback") or [f"{output['ename']}: {output.get('evalue', '')}"])
    data = output.get("data") or {}
    words = next((kind for kind in ("text/markdown", "text/plain") if kind in data), None)
    if words:
        yield "".join(data[words])
    # Other forms of text say the same again.
    yield from (f"[{kind} left out]" for kind in data if not (words and kind.startswith("text/")))
