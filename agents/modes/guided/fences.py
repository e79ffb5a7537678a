"""From code in a plain fence to the tool call that puts it in its file."""

import re
import sys
from dataclasses import dataclass
from difflib import get_close_matches

from ....tools import ToolError
from ....tools.code.bindings import import_line, imported, unbound_in_python
from ....tools.code.faults import new_faults
from ....tools.code.merge import defined_names, merge_definitions, top_level_names
from ....tools.code.roles import is_prose, is_test
from ....tools.code.syntax import parse
from ...messages import Call
from . import wishes
from .questions import is_rewritten
from .sources import Sources

# As a share of the old lines. Anything shorter is taken for an excerpt.
SMALLEST_REWRITE = 0.8
# How like an old line a new one must be to take its place.
LIKENESS = 0.7

_FENCE = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n(.*?)^[ \t]*\1[ \t]*$", re.DOTALL | re.MULTILINE)
_RAISES = re.compile(r"\b(?:raise [A-Z]|throw new )")
_WANTS_AN_ERROR = re.compile(r"rais|throw|reject|refus|invalid|validat|an error|expected exception", re.IGNORECASE)
_SHOULD_BE = re.compile(r"\b(?:be|to|with|is)(?: instead)?:?\s+(?:```\w*\n\s*|`)([^`\n]{1,200}?)\s*`")


def closed(reply: str) -> str:
    """A reply that was stopped at its closing fence lacks that."""
    return f"{reply}\n```" if len(re.findall(r"^[ \t]*```", reply, re.MULTILINE)) % 2 else reply


@dataclass(frozen=True)
class Splicer:
    sources: Sources
    request: str
    # The other files that the model has been shown.
    neighbours: tuple[str, ...] = ()
    # The output of the failing check that the job is about.
    failure: str = ""

    def call_for(self, reply: str, path: str) -> Call:
        """Raises ToolError, with advice for the model, if the reply holds no usable change."""
        source = self.sources.read(path)
        blocks = [_without_title(block, path, source) for block in _blocks(reply, path, source or "")]
        described = _with_described_line(reply, source) if source and parse(path, source) else []
        if not blocks and not described:
            raise ToolError("There was no complete code fence in that, so nothing changed.")
        if not source or not source.strip():
            content = self._sound(path, "", blocks[0])
            return Call(id="", name="write_file", arguments={"path": path, "content": content})
        readings = [*self._readings(blocks, path, source), *described]
        changed = next((new for new in readings if _substance(new) != _substance(source)), None)
        if changed is None:
            raise ToolError(f"That code changes nothing in {path}.")
        self._refuse_a_new_error(source, changed)
        return edit_call(path, source, self._sound(path, source, changed))

    def _refuse_a_new_error(self, source: str, changed: str) -> None:
        """A small model likes to refuse input that worked before, and tests of the repair seldom notice."""
        is_new = len(_RAISES.findall(changed)) > len(_RAISES.findall(source))
        if self.failure and is_new and not _WANTS_AN_ERROR.search(f"{self.request}\n{self.failure}"):
            raise ToolError("That raises an error which nobody asked for, so nothing changed.")

    def _readings(self, blocks: list[str], path: str, source: str) -> list[str]:
        """What the file could become, likeliest first."""
        own = defined_names(path, source) | top_level_names(path, source)
        unwanted = wishes.unwanted(self.request) & own
        if not defined_names(path, source) and len(blocks) > 1 and blocks[0].strip() and source.count(blocks[0]) == 1:
            return [source.replace(blocks[0], blocks[1])]
        readings = []
        for block in blocks:
            kept = defined_names(path, block) | top_level_names(path, block) | unwanted
            only_imports = bool(imported(block.strip())) and not kept - unwanted
            if is_rewritten(path, source) and own <= kept and not only_imports:
                self._refuse_a_fragment(path, source, block)
                readings.append(block)
            elif parse(path, source):
                foreign, movable = self._foreign(path, block), wishes.words_in(self.request)
                readings.append(
                    merge_definitions(path, source, block, ignore=foreign, remove=unwanted, movable=movable)
                )
        return readings

    def _refuse_a_fragment(self, path: str, source: str, block: str) -> None:
        if len(_substance(block)) < SMALLEST_REWRITE * len(_substance(source)) and not wishes.may_shorten(self.request):
            raise ToolError(f"That is only a part of {path}, so nothing changed. Write all of it.")

    def _foreign(self, path: str, code: str) -> set[str]:
        """What a reply repeats from other files, and tests that come with it unasked."""
        names = {name for other in self._homes(path).values() for name in other}
        names -= set(wishes.moved(self.request)[0])
        own = defined_names(path, source := self.sources.read(path) or "") | top_level_names(path, source)
        tests = {name for name in defined_names(path, code) if re.match(r"[Tt]est(?![a-z])", name)}
        return (names | (set() if is_test(path) else tests)) - own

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
                return import_line(name, home, path, "")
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


def _with_described_line(reply: str, source: str) -> list[str]:
    """A small model often says what a line should be, and then copies the old code or stops."""
    lines = source.split("\n")
    for new in reversed(_SHOULD_BE.findall(reply)):
        bare = [line.strip() for line in lines]
        alike = [line for line in bare if line.split()[:1] == new.split()[:1]]
        if new not in bare and (old := get_close_matches(new, alike, 1, LIKENESS)) and bare.count(old[0]) == 1:
            return ["\n".join(line.replace(old[0], new) if line.strip() == old[0] else line for line in lines)]
    return []


def _occurs_once(part: str, text: str) -> bool:
    return bool(part.strip()) and text.find(part) == text.rfind(part)


def _substance(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _blocks(reply: str, path: str, source: str) -> list[str]:
    """A Markdown file may hold fences of its own, so its block reaches to the last one."""
    outer = re.search(r"^(`{3,})[^`\n]*\n(.*)^\1[ \t]*$", reply, re.DOTALL | re.MULTILINE) if is_prose(path) else None
    blocks = [found[2] for found in _FENCE.finditer(reply)]
    return [outer[2]] if outer and ("```" in source or re.search(r"^```\w", outer[2], re.MULTILINE)) else blocks


def _without_title(block: str, path: str, source: str | None) -> str:
    first, _, rest = block.partition("\n")
    is_title = re.fullmatch(rf"\s*(#|//)\s*{re.escape(path)}:?\s*", first) and first not in (source or "")
    return rest.lstrip("\n") if is_title and not is_prose(path) else block
