"""From a reply with code in it to the patches that it may mean. It blocks."""

import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....tools import ToolError
from ....tools.code.faults import new_faults
from ....tools.code.merge import (
    defined_names,
    import_line,
    imported,
    is_script,
    merge_definitions,
    top_level_names,
    unbound_in_python,
)
from ....tools.code.roles import is_prose, is_test
from ....tools.code.syntax import definitions, parse
from ...redaction import MASK
from ...repair.corrections import MAX_EXTRA, nearest_first
from ...repair.docstrings import with_docstrings
from ...repair.patch import Patch, digest_of, patch_between, without
from ...repair.placing import Placer
from ...repair.sites import line_of, with_correction
from .progress import CandidateDraft, EditTarget
from .schemas import read_object
from .sources import Sources, unique

# Past this, a small model that rewrites a file loses parts of it.
MAX_REWRITTEN_LINES, MAX_REWRITTEN_CHARACTERS = 120, 4000
MAX_PLACED_ROWS = 600
MAX_CANDIDATES = 4
# As a share of the old lines. Anything shorter is taken for an excerpt.
SMALLEST_REWRITE = 0.8
# Where no function was asked for, loose lines may be only an example, so they must be very like the old ones.
LOOSE_LIKENESS = 0.65
# What follows the code is an explanation that nobody asked for, and takes as long as the code.
END_OF_CODE = "\n```\n"

_FENCE = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n(.*?)^[ \t]*\1[ \t]*$", re.DOTALL | re.MULTILINE)
_INLINE = re.compile(r"(?<!`)`([^`\n]*[^\w`.\n][^`\n]*)`(?!`)")


def closed(reply: str) -> str:
    """A reply that was stopped at its closing fence lacks that."""
    return f"{reply}\n```" if len(re.findall(r"^[ \t]*```", reply, re.MULTILINE)) % 2 else reply


def is_rewritten(path: str, source: str) -> bool:
    """Whether it is written whole, since it has no names to merge code by."""
    return _is_short(source) and (not defined_names(path, source) or is_script(path, source))


def takes_two_fences(path: str, source: str) -> bool:
    return not _is_short(source) and not defined_names(path, source)


@dataclass(frozen=True)
class ReplyReader:
    # With what has been written so far.
    sources: Sources
    target: EditTarget
    # The other files that the model has been shown.
    neighbours: Sequence[str] = ()
    may_shorten: bool = False
    # The project's own tests judge, so a part of a correction may stand for all of it.
    splits: bool = False

    def draft(self, reply: str) -> CandidateDraft:
        most = MAX_CANDIDATES + MAX_EXTRA * bool(self.target.site)
        try:
            return CandidateDraft(candidates=tuple(self._candidates(reply))[:most])
        except ToolError as error:
            return CandidateDraft(problem=str(error))

    def _candidates(self, reply: str) -> list[Patch]:
        path, source = self.target.path, self.sources.read(self.target.path)
        if digest_of(source) != self.target.digest:
            raise ToolError(f"{path} has changed meanwhile")
        blocks = [_without_title(block, path, source) for block in _blocks(reply, path, source or "")]
        if source and source.strip():
            read = self._of_site if self.target.site else self._of_function if self.target.function else self._of_file
            versions = [each for each in read(reply, blocks, source) if _substance(each) != _substance(source)]
        else:
            versions = blocks[:1]
        if not versions:
            raise ToolError(
                "That changes nothing" if blocks or self.target.site or _INLINE.search(reply) else "That has no code"
            )
        sound = [each for each in versions if not new_faults(path, source or "", each)]
        if not sound:
            raise ToolError(f"That has a syntax error at {new_faults(path, source or '', versions[0])[0]}")
        if not (sound := [each for each in sound if each.count(MASK) <= (source or "").count(MASK)]):
            raise ToolError(f"That would write {MASK} over a secret")
        others, saved = without(self.target.patch, [path]), self.sources.saved(path)
        if path.endswith(".py") and not self.may_shorten:
            sound = [with_docstrings(source or "", each) for each in sound]
        whole = unique(self._with_imports(source or "", each) for each in sound)
        return [others + patch_between(path, saved, each) for each in whole]

    def _of_site(self, reply: str, blocks: list[str], source: str) -> Iterator[str]:
        """The nearest to the old line first."""
        path, site, lines = self.target.path, self.target.site, read_object(reply).get("lines")
        assert site
        if not isinstance(lines, list):  # Its server holds it to no schema.
            yield from self._of_function(reply, blocks, source)
            return
        nearest = nearest_first(
            line_of(path, source, site), [str(each) for each in lines[:MAX_CANDIDATES]], splits=self.splits
        )
        yield from (with_correction(path, source, site, each) for each in nearest)

    def _of_function(self, reply: str, blocks: list[str], source: str) -> Iterator[str]:
        path, name = self.target.path, self.target.function.rpartition(".")[2]
        placer = Placer(path, source, self.target.rows)
        parts = [_definition_in(path, block, name) or block for block in blocks]
        # It may have brought a helper, a constant or an import along.
        fuller = [
            each for each, part in zip(blocks, parts, strict=True) if textwrap.dedent(each).split() != part.split()
        ]
        yield from placer.versions([side for part in parts for side in _sides(part)])
        yield from (merge_definitions(path, source, each, ignore=self._foreign(each)) for each in fuller)
        # It often says what a line should be, and then copies the old code or stops.
        yield from placer.versions(_INLINE.findall(_FENCE.sub("", reply)))

    def _of_file(self, reply: str, blocks: list[str], source: str) -> Iterator[str]:
        path, unwanted = self.target.path, set(self.target.unwanted)
        own = defined_names(path, source) | top_level_names(path, source)
        if not defined_names(path, source) and len(blocks) > 1 and blocks[0].strip() and source.count(blocks[0]) == 1:
            yield source.replace(blocks[0], blocks[1])
            return
        for block in blocks:
            kept = defined_names(path, block) | top_level_names(path, block) | unwanted
            only_imports = bool(imported(block.strip())) and not kept - unwanted
            if is_rewritten(path, source) and own <= kept and not only_imports:
                if self.may_shorten or len(_substance(block)) >= SMALLEST_REWRITE * len(_substance(source)):
                    yield block
            elif parse(path, source):
                foreign = self._foreign(block)
                yield merge_definitions(
                    path, source, block, ignore=foreign, remove=unwanted, movable=self.target.moving
                )
        if (rows := source.count("\n") + 1) <= MAX_PLACED_ROWS and not is_prose(path):
            placer = Placer(path, source, range(rows), likeness=LOOSE_LIKENESS)
            loose = [block for block in blocks if not defined_names(path, block)]
            yield from placer.versions(loose or _INLINE.findall(_FENCE.sub("", reply)))[:1]

    def _foreign(self, code: str) -> set[str]:
        """What a reply repeats from other files, and tests that come with it unasked."""
        path = self.target.path
        names = {name for other in self._homes().values() for name in other} - set(self.target.moving)
        own = defined_names(path, source := self.sources.read(path) or "") | top_level_names(path, source)
        tests = {name for name in defined_names(path, code) if re.match(r"[Tt]est(?![a-z])", name)}
        return (names | (set() if is_test(path) else tests)) - own

    def _homes(self) -> dict[str, set[str]]:
        others = (name for name in self.neighbours if name != self.target.path)
        return {name: top_level_names(name, self.sources.read(name) or "") for name in others}

    def _with_imports(self, source: str, changed: str) -> str:
        """Those that it plainly lacks."""
        path = self.target.path
        unbound = unbound_in_python(changed) - unbound_in_python(source) if path.endswith(".py") else set()
        imports = [statement for name in sorted(unbound) if (statement := self._import_for(name))]
        return merge_definitions(path, changed, "\n".join(imports)) if imports else changed

    def _import_for(self, name: str) -> str:
        for home, names in self._homes().items():
            if name in names and home.endswith(".py") and not is_test(home):
                return import_line(name, home, self.target.path, "")
        return f"import {name}" if name in sys.stdlib_module_names else ""


def _is_short(source: str) -> bool:
    return source.count("\n") <= MAX_REWRITTEN_LINES and len(source) <= MAX_REWRITTEN_CHARACTERS


def _substance(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _definition_in(path: str, block: str, name: str) -> str:
    root = parse(path, code := textwrap.dedent(block))
    found = next((each for each in definitions(root) if each.name == name), None) if root else None
    return "\n".join(code.split("\n")[found.outer_start : found.end]) if found else ""


def _sides(block: str) -> list[str]:
    """A diff is the old lines and the new."""
    lines = [line for line in block.split("\n") if not line.startswith(("---", "+++", "@@"))]
    if not any(line.startswith("+") for line in lines) or any(line[:1] not in " +-" for line in lines):
        return [block]
    return ["\n".join(line[1:] for line in lines if not line.startswith(sign)) for sign in "+-"]


def _blocks(reply: str, path: str, source: str) -> list[str]:
    """A Markdown file may hold fences of its own, so its block reaches to the last one."""
    outer = re.search(r"^(`{3,})[^`\n]*\n(.*)^\1[ \t]*$", reply, re.DOTALL | re.MULTILINE) if is_prose(path) else None
    blocks = [found[2] for found in _FENCE.finditer(reply)]
    return [outer[2]] if outer and ("```" in source or re.search(r"^```\w", outer[2], re.MULTILINE)) else blocks


def _without_title(block: str, path: str, source: str | None) -> str:
    first, _, rest = block.partition("\n")
    is_title = re.fullmatch(rf"\s*(#|//)\s*{re.escape(path)}:?\s*", first) and first not in (source or "")
    return rest.lstrip("\n") if is_title and not is_prose(path) else block
