import json
import sys
from collections.abc import Sequence
from typing import Any

from ..tools.common.text import strip_controls


def print_json(value: Any) -> None:
    print(json.dumps(value, default=str), flush=True)


def print_text(text: str) -> None:
    """A terminal gets no control codes; a pipe gets the text as it is."""
    print(strip_controls(text) if sys.stdout.isatty() else text, flush=True)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def tell(text: str) -> None:
    print(strip_controls(text), file=sys.stderr, flush=True)
