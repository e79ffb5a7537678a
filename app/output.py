import json
import sys
from collections.abc import Sequence
from typing import Any

from ..tools.common.text import aligned, strip_controls


def print_json(value: Any) -> None:
    print(json.dumps(value, default=str), flush=True)


def print_text(text: str) -> None:
    """A terminal gets no control codes; a pipe gets the text as it is."""
    print(strip_controls(text) if sys.stdout.isatty() else text, flush=True)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print(aligned(rows))


def tell(text: str) -> None:
    print(strip_controls(text), file=sys.stderr, flush=True)
