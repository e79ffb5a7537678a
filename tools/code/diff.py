import difflib
import re
from collections.abc import Iterator

from ..common.text import shared_start

# Comparing is quadratic at worst; a longer changed stretch is shown as removed and added whole.
MAX_COMPARED_LINES = 3000
CONTEXT_LINES = 3

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")


def unified_diff(name: str, before: str, after: str, context: int = CONTEXT_LINES) -> str:
    old, new = _lines(before), _lines(after)
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    if max(len(old), len(new)) - head - tail > MAX_COMPARED_LINES:
        removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
        body = [f"@@ -{head + 1},{len(removed)} +{head + 1},{len(added)} @@\n"]
        body += [f"-{line}" for line in removed] + [f"+{line}" for line in added]
    else:
        skip, drop = max(head - context, 0), max(tail - context, 0)
        hunks = difflib.unified_diff(old[skip : len(old) - drop], new[skip : len(new) - drop], n=context)
        body = [_renumber(line, skip) if line.startswith("@@") else line for line in list(hunks)[2:]]
    ended = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in body)
    return f"--- {name}\n+++ {name}\n{''.join(ended)}"


def diff_stat(diff: str) -> str:
    signs = [line[:1] for _, lines in files_in(diff) for line in lines]
    return f"+{signs.count('+')} -{signs.count('-')}"


def files_in(diff: str) -> list[tuple[str, list[str]]]:
    """Each file's name, and its lines without the two of the heading. The hunks' counts tell a heading from content."""
    files: list[tuple[str, list[str]]] = []
    lines, left = iter(diff.removesuffix("\n").split("\n")), 0
    for line in lines:
        if not files or (left <= 0 and line.startswith("--- ")):
            files.append((next(lines, line)[4:], []))
            continue
        files[-1][1].append(line)
        if hunk := _HUNK.match(line):
            left = int(hunk[1] or 1) + int(hunk[2] or 1)
        else:
            left -= {" ": 2, "-": 1, "+": 1}.get(line[:1], 0)
    return files


def stretches(old: list[str], new: list[str]) -> Iterator[tuple[bool, range, range]]:
    """Both lists cut into stretches that correspond, each with whether its two sides are equal."""
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    yield True, range(head), range(head)
    if max(old_end, new_end) - head > MAX_COMPARED_LINES:
        yield False, range(head, old_end), range(head, new_end)
    else:
        for kind, a, b, c, d in difflib.SequenceMatcher(None, old[head:old_end], new[head:new_end]).get_opcodes():
            yield kind == "equal", range(head + a, head + b), range(head + c, head + d)
    yield True, range(old_end, len(old)), range(new_end, len(new))


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _renumber(header: str, skipped: int) -> str:
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skipped), header)
