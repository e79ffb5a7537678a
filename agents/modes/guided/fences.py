"""From code in a plain fence to the tool call that puts it in its file."""

import re

from ....tools import ToolError
from ....tools.code.merge import has_definitions, merge_definitions
from ...messages import Call

# Past this, a small model that rewrites a file loses parts of it.
MAX_REWRITTEN_LINES = 120

_FENCE = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n(.*?)^[ \t]*\1[ \t]*$", re.DOTALL | re.MULTILINE)


def what_to_write(path: str, source: str | None) -> str:
    if source is None:
        return f"What should {path} contain? Reply with only its content, in one code fence."
    if has_definitions(path, source):
        return (
            f"Say in one sentence what must change in {path}. "
            "Then write only the changed or new functions, complete, in one code fence."
        )
    if source.count("\n") <= MAX_REWRITTEN_LINES:
        return f"Say in one sentence what must change in {path}. Then write the whole new file in one code fence."
    return f"Write the lines of {path} that must change in one code fence, then the new lines in a second one."


def call_for(reply: str, path: str, source: str | None) -> Call:
    """Raises ToolError, with advice for the model, if the reply holds no usable change."""
    blocks = [_without_title(found[2], path, source) for found in _FENCE.finditer(reply)]
    if not blocks:
        raise ToolError("There was no complete code fence in that, so nothing changed.")
    if not source or not source.strip():
        return Call(id="", name="write_file", arguments={"path": path, "content": blocks[0]})
    changed = next((new for new in _readings(blocks, path, source) if new.split() != source.split()), None)
    if changed is None:
        raise ToolError(f"That code changes nothing in {path}. Look again, and write something different.")
    search, replace = _smallest_edit(source, changed)
    return Call(id="", name="edit_file", arguments={"path": path, "search": search, "replace": replace})


def _readings(blocks: list[str], path: str, source: str) -> list[str]:
    """What the file could become, likeliest first."""
    if has_definitions(path, source):
        return [merge_definitions(path, source, block) for block in blocks]
    if len(blocks) > 1 and blocks[0].strip() and source.count(blocks[0]) == 1:
        return [source.replace(blocks[0], blocks[1])]
    return blocks[:1] if source.count("\n") <= MAX_REWRITTEN_LINES else []


def _without_title(block: str, path: str, source: str | None) -> str:
    first, _, rest = block.partition("\n")
    is_title = re.fullmatch(rf"\s*(#|//)\s*{re.escape(path)}:?\s*", first) and first not in (source or "")
    return rest.lstrip("\n") if is_title else block


def _smallest_edit(before: str, after: str) -> tuple[str, str]:
    """The changed lines, with as many around them as it takes to occur only once."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    tail = next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)
    while True:
        search = "".join(old[head : len(old) - tail])
        if (search.strip() and before.find(search) == before.rfind(search)) or not (head or tail):
            return search, "".join(new[head : len(new) - tail])
        head, tail = max(head - 1, 0), max(tail - 1, 0)
