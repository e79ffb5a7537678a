"""From code in a plain fence to the tool call that puts it in its file."""

import re
import sys
from dataclasses import dataclass
from pathlib import PurePosixPath

from ....tools import ToolError
from ....tools.code.bindings import unbound_in_python
from ....tools.code.faults import new_faults
from ....tools.code.merge import defined_names, merge_definitions, top_level_names
from ....tools.code.roles import is_prose, is_test
from ...messages import Call
from .sources import Sources

# Past this, a small model that rewrites a file loses parts of it.
MAX_REWRITTEN_LINES = 120
# What follows the code is an explanation that nobody asked for, and takes as long as the code.
END_OF_CODE = "\n```\n\n"

_FENCE = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n(.*?)^[ \t]*\1[ \t]*$", re.DOTALL | re.MULTILINE)
_TAKES_AWAY = re.compile(r"\b(?:remove|delete|drop|get rid of)\b((?:(?!\b(?:from|in|of|to|so)\b)[^.;,]){0,80})", re.I)
_MOVES = re.compile(r"\b(?:move|extract|relocate|copy)\b", re.IGNORECASE)


def what_to_write(path: str, source: str | None, *, explain: bool) -> str:
    if source is None:
        return f"What should {path} contain? Reply with only its content, in one code fence."
    first = "Say in one sentence what is wrong. Then write" if explain else "Write"
    if defined_names(path, source):
        return f"{first} only the changed or new functions of {path}, complete, in one code fence."
    if source.count("\n") <= MAX_REWRITTEN_LINES:
        return f"{first} the whole new {path} in one code fence."
    return f"Write the lines of {path} that must change in one code fence, then the new lines in a second one."


def stop_for(path: str, source: str | None) -> str | None:
    two_fences = source and source.count("\n") > MAX_REWRITTEN_LINES and not defined_names(path, source)
    return None if two_fences or is_prose(path) else END_OF_CODE


def closed(reply: str) -> str:
    """A reply that was stopped at END_OF_CODE lacks it."""
    return f"{reply}\n```" if len(re.findall(r"^[ \t]*```", reply, re.MULTILINE)) % 2 else reply


@dataclass(frozen=True)
class Splicer:
    sources: Sources
    request: str
    # The other files that the model has been shown.
    neighbours: tuple[str, ...] = ()

    def call_for(self, reply: str, path: str) -> Call:
        """Raises ToolError, with advice for the model, if the reply holds no usable change."""
        source = self.sources.read(path)
        blocks = [_without_title(block, path, source) for block in _blocks(reply, path)]
        if not blocks:
            raise ToolError("There was no complete code fence in that, so nothing changed.")
        if not source or not source.strip():
            content = self._sound(path, "", blocks[0])
            return Call(id="", name="write_file", arguments={"path": path, "content": content})
        readings = self._readings(blocks, path, source)
        changed = next((new for new in readings if _substance(new) != _substance(source)), None)
        if changed is None:
            raise ToolError(f"That code changes nothing in {path}.")
        return edit_call(path, source, self._sound(path, source, changed))

    def _readings(self, blocks: list[str], path: str, source: str) -> list[str]:
        """What the file could become, likeliest first."""
        if own := defined_names(path, source):
            unwanted = {word for phrase in _TAKES_AWAY.findall(self.request) for word in re.findall(r"\w+", phrase)}
            return [
                merge_definitions(path, source, each, ignore=self._foreign(path, each) - own, remove=unwanted & own)
                for each in blocks
            ]
        if len(blocks) > 1 and blocks[0].strip() and source.count(blocks[0]) == 1:
            return [source.replace(blocks[0], blocks[1])]
        return blocks[:1] if source.count("\n") <= MAX_REWRITTEN_LINES else []

    def _foreign(self, path: str, code: str) -> set[str]:
        """What a reply repeats from other files, and tests that come with it unasked."""
        names = {name for other in self._homes(path).values() for name in other}
        names -= set(re.findall(r"\w+", self.request)) if _MOVES.search(self.request) else set()
        tests = {name for name in defined_names(path, code) if re.match(r"[Tt]est(?![a-z])", name)}
        return (names | (set() if is_test(path) else tests)) - top_level_names(path, self.sources.read(path) or "")

    def _homes(self, path: str) -> dict[str, set[str]]:
        others = (name for name in self.neighbours if name != path)
        return {name: top_level_names(name, self.sources.read(name) or "") for name in others}

    def _sound(self, path: str, source: str, changed: str) -> str:
        """`changed` with the imports that it plainly lacks. Raises ToolError if it could not run."""
        if faults := new_faults(path, source, changed):
            raise ToolError(f"That code has a syntax error at {faults[0]}")
        unbound = unbound_in_python(changed) - unbound_in_python(source) if path.endswith(".py") else set()
        imports = [statement for name in sorted(unbound) if (statement := self._import_for(name, path))]
        return merge_definitions(path, changed, "\n".join(imports)) if imports else changed

    def _import_for(self, name: str, path: str) -> str:
        for home, names in self._homes(path).items():
            if name in names and home.endswith(".py") and not is_test(home):
                module = PurePosixPath(home.removeprefix("src/")).with_suffix("")
                return f"from {'.'.join(module.parts)} import {name}"
        return f"import {name}" if name in sys.stdlib_module_names else ""


def edit_call(path: str, before: str, after: str) -> Call:
    """The changed lines, with as many around them as it takes to occur only once, also for taking them back."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    tail = next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)
    while True:
        search, replace = "".join(old[head : len(old) - tail]), "".join(new[head : len(new) - tail])
        if (_occurs_once(search, before) and _occurs_once(replace, after)) or not (head or tail):
            return Call(id="", name="edit_file", arguments={"path": path, "search": search, "replace": replace})
        head, tail = max(head - 1, 0), max(tail - 1, 0)


def _occurs_once(part: str, text: str) -> bool:
    return bool(part.strip()) and text.find(part) == text.rfind(part)


def _substance(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _blocks(reply: str, path: str) -> list[str]:
    """A Markdown file may hold fences of its own, so its block reaches to the last one."""
    outer = re.search(r"^(`{3,})[^`\n]*\n(.*)^\1[ \t]*$", reply, re.DOTALL | re.MULTILINE) if is_prose(path) else None
    blocks = [found[2] for found in _FENCE.finditer(reply)]
    return [outer[2]] if outer and re.search(r"^```\w", outer[2], re.MULTILINE) else blocks


def _without_title(block: str, path: str, source: str | None) -> str:
    first, _, rest = block.partition("\n")
    is_title = re.fullmatch(rf"\s*(#|//)\s*{re.escape(path)}:?\s*", first) and first not in (source or "")
    return rest.lstrip("\n") if is_title and not is_prose(path) else block
