"""The rows of a function that a model is shown. Every one costs it time. It blocks."""

import re
import textwrap
from collections.abc import Sequence
from itertools import pairwise

from ...tools.code.syntax import parse
from ...tools.common.text import one_line
from ..locating.model import Suspect
from ..proof.syntax import descendants

# Of a longer function, only what lies around the suspicious rows is shown.
MAX_ROWS = 30
MAX_MARKED_ROWS = 8
MAX_PURPOSE_CHARACTERS = 200
MAX_HEADING_ROWS = 8
GAP = "..."

_DOCSTRING = re.compile(r"""^[ \t]*[ru]?(\"{3}|'{3})(.*?)\1""", re.DOTALL | re.MULTILINE)


def bare_lines(path: str, text: str) -> list[str]:
    """Each line without its comments. Those of a docstring are empty."""
    data, root = bytearray(text.encode(errors="replace")), parse(path, text)
    for node in descendants(root) if root else ():
        is_docstring = (
            path.endswith(".py") and node.type == "expression_statement" and node.children[0].type == "string"
        )
        if node.type.endswith("comment") or (is_docstring and node.text and node.text.endswith((b'"""', b"'''"))):
            data[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", data[node.start_byte : node.end_byte])
    return [line.rstrip() for line in data.decode(errors="replace").split("\n")]


def rows_to_show(source: str, suspect: Suspect) -> list[int]:
    bare = bare_lines(suspect.path, source)
    code = [row for row in range(suspect.start, min(suspect.end, len(bare))) if bare[row]]
    if len(code) > MAX_ROWS:
        heading = next((n for n, row in enumerate(code[:MAX_HEADING_ROWS]) if bare[row].endswith((":", "{"))), 0) + 1
        marked = [n for n, row in enumerate(code) if row in suspect.rows[:MAX_MARKED_ROWS]] or [0]
        nearest = sorted(range(heading, len(code)), key=lambda n: min(abs(n - each) for each in marked))
        code = [*code[:heading], *(code[n] for n in sorted(nearest[: MAX_ROWS - heading]))]
    return code


def purpose_of(source: str, suspect: Suspect) -> str:
    """The start of its docstring. Inside the code a model would copy that, and comments would double the reading."""
    body = "\n".join(source.split("\n")[suspect.start : suspect.end])
    docstring = _DOCSTRING.search(body) if suspect.path.endswith(".py") else None
    return one_line(re.split(r"\n\s*\n", docstring[2].strip())[0], MAX_PURPOSE_CHARACTERS) if docstring else ""


def rendered(path: str, source: str, rows: Sequence[int]) -> str:
    """With a mark wherever code is left out."""
    lines = bare_lines(path, source)
    shown = [lines[row] for row in rows[:1]]
    for before, row in pairwise(rows):
        if any(lines[before + 1 : row]):
            shown.append(lines[row][: len(lines[row]) - len(lines[row].lstrip())] + GAP)
        shown.append(lines[row])
    return textwrap.dedent("\n".join(shown))
