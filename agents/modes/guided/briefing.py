"""What a guided model is shown unasked. Everything here blocks."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ....tools.code.merge import defined_names, top_level_names
from ....tools.code.roles import is_prose, is_test, language_of
from ....tools.code.syntax import definitions, parse
from ....tools.text import clip, fenced
from .failures import trimmed
from .questions import is_rewritten
from .sources import MAX_SEARCHED_CHARACTERS, Sources, identifiers_in, unique
from .wishes import words_in

MAX_FILES_SUPPLIED = 4
# A longer file is shown as the definitions that matter, where there are any.
MAX_WHOLE_CHARACTERS = 2400
# What the shown code imports comes along if it is this short.
MAX_IMPORTED_CHARACTERS = 600
MAX_TEST_LINES = 15

_LANGUAGES = {".py": "python", ".js": "javascript", ".ts": "typescript", ".rs": "rust"}


@dataclass(frozen=True)
class Briefing:
    sources: Sources
    request: str
    # The files that are worth a search, likeliest first.
    candidates: Sequence[str]
    # The output of the failing check, if the job is about one.
    failure: str = ""

    def subjects(self) -> list[str]:
        """The files that the request names, and those that define something that it names."""
        words, sources = set(words_in(self.request)), self.sources
        code = [name for name in self.candidates if language_of(name) and not is_test(name)]
        # A plain word may name a function by chance, so it counts only where no file is named.
        named = sources.named_in(self.request)
        words = words & {*identifiers_in(self.request), *filter(str.istitle, words)} if named else words
        defining = (name for name in sources.mentioning(words, code) if words & self._names_of(name))
        return unique([*named, *defining])

    def _names_of(self, name: str) -> set[str]:
        text = self.sources.read(name) or ""
        return (
            defined_names(name, text) | top_level_names(name, text) if len(text) <= MAX_SEARCHED_CHARACTERS else set()
        )

    def files(self, *, question: bool, guessing: bool = True) -> list[str]:
        sources, code = self.sources, [name for name in self.candidates if not is_test(name)]
        users = sources.mentioning(identifiers_in(self.request), [name for name in code if not is_prose(name)])
        behind = [name for name in sources.behind(self.failure) if not is_test(name)]
        found = unique([*self.subjects(), *behind, *users])
        if not found:
            found = sources.about(self.request, [name for name in code if question or not is_prose(name)])[:2]
            found += (
                self._all_code_if_short(code) if guessing and (question or not any(map(language_of, found))) else []
            )
        if question or self.failure:
            imports = (other for name in found for other in sources.imports_of(name))
            found += [name for name in imports if len(sources.read(name) or "") <= MAX_IMPORTED_CHARACTERS]
        return unique(found)

    def _all_code_if_short(self, names: Sequence[str]) -> list[str]:
        """A request's words often differ from the code's, and a small model is poor at searching."""
        sizes = {name: len(self.sources.read(name) or "") for name in names if language_of(name)}
        return [name for name, size in sizes.items() if size] if sum(sizes.values()) <= MAX_WHOLE_CHARACTERS else []

    def quote(self, names: Iterable[str], room: int) -> dict[str, str]:
        """As many of the files as fit."""
        quoted: dict[str, str] = {}
        for name in names:
            text = self.sources.read(name)
            if text is not None and len(quoted) < MAX_FILES_SUPPLIED and len(shown := self.excerpt(name, text)) <= room:
                quoted[name] = shown
                room -= len(shown)
        return quoted

    def excerpt(self, name: str, text: str, room: int | None = None) -> str:
        whole = len(text) <= MAX_WHOLE_CHARACTERS or is_rewritten(name, text)
        parts = "" if whole else self._definitions_that_matter(name, text)
        body = re.sub(r"\n{3,}", "\n\n", parts) if parts else text
        return f"{name}{' (in part)' if parts else ''}:\n{_fence(name, clip(body, room or len(body)))}"

    def report(self, command: str) -> str:
        """The failure, with the lines of the test that lead up to it."""
        output = trimmed(self.sources.relative(self.failure))
        for name in filter(is_test, self.sources.named_in(output)):
            place = rf'^(?:File ")?.*?{re.escape(name)}(?:", line |:)(\d+)(?:, in \w+\n.*|:\d+\)?$)'
            output = re.sub(place, lambda at, name=name: self._test_lines(name, int(at[1])), output, flags=re.MULTILINE)  # type: ignore[misc]
        return f"`{command}` fails:\n{output}"

    def _test_lines(self, name: str, number: int) -> str:
        lines = (self.sources.read(name) or "").split("\n")[:number]
        start = next((n for n in reversed(range(len(lines))) if _depth(lines[n]) < _depth(lines[-1])), len(lines) - 2)
        body = [line.strip() for line in lines[start + 1 :][-MAX_TEST_LINES:] if line.strip()]
        return "\n".join(body)

    def _definitions_that_matter(self, name: str, text: str) -> str:
        root, lines = parse(name, text), text.split("\n")
        words = set(re.findall(r"\w+", f"{self.request} {self.failure}"))
        rows = {int(row) - 1 for row in re.findall(rf'{re.escape(name)}(?:", line |:)(\d+)', self.failure)}
        everything = list(definitions(root)) if root else []
        kept: set[int] = set()
        for each in everything:
            if not each.is_class and (each.name in words or any(each.start <= row < each.end for row in rows)):
                kept.update(range(each.outer_start, each.end))
                kept.update(owner.start for owner in everything if owner.is_class and owner.name == each.owner)
        return _with_gaps(lines, kept) if kept else ""


def _with_gaps(lines: Sequence[str], kept: Collection[int]) -> str:
    return "\n".join(("" if row - 1 in kept or not row else "...\n") + lines[row] for row in sorted(kept))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip()) if line.strip() else 1000


def _fence(name: str, text: str) -> str:
    """With the language named, which the model copies: its reply can then be stopped at the closing fence."""
    suffix = PurePosixPath(name).suffix.lower()
    return fenced(text).replace("\n", f"{_LANGUAGES.get(suffix, suffix[1:] if suffix[1:].isalnum() else '')}\n", 1)
