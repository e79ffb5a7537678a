"""Asking for code. A small model copies a file back unchanged unless it is told which part to write. It blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ....tools.code.bindings import import_line
from ....tools.code.merge import defined_names, is_script, top_level_names
from ....tools.code.roles import is_prose
from ....tools.code.syntax import definitions, parse
from ...messages import Message
from . import wishes
from .sources import Sources, unique

# Past this, a small model that rewrites a file loses parts of it.
MAX_REWRITTEN_LINES, MAX_REWRITTEN_CHARACTERS = 120, 4000
MAX_NAMES_IN_FOCUS = 3
MAX_REPEATED_CHARACTERS = 300
# What follows the code is an explanation that nobody asked for, and takes as long as the code.
END_OF_CODE = "\n```\n"

_WHICH_LINE = (
    "Which line of {part} is wrong, and what should it be instead? "
    "Answer in one sentence, then write the corrected {unit} in one code fence."
)
_WHAT_IS_EXPECTED = (
    "Say in one sentence what the test expects of {part} and does not get. "
    "Then write the corrected {unit} in one code fence."
)
_FIX = "Fix the bug in {part}, so that it does what the user expects. Write only the fixed {unit}, in one code fence."
# Attempts take these in turn.
_FOR_A_FAULT = (_WHICH_LINE, _WHAT_IS_EXPECTED, _FIX)


@dataclass(frozen=True)
class Questions:
    sources: Sources
    request: str
    # The files that the model has been shown.
    neighbours: Sequence[str] = ()
    # The failing check, as the model was told of it.
    failure: str = ""
    failed_attempts: int = 0

    def about(self, path: str) -> str:
        source = self.sources.read(path)
        if move := self._about_a_move(path, source):
            return move
        if source is None:
            return f"What should {path} contain? Reply with only its content, in one code fence."
        if _takes_two_fences(path, source):
            return f"Write the lines of {path} that must change in one code fence, then the new lines in a second one."
        whole, adds = is_rewritten(path, source), self._adds_a_definition()
        names = [] if whole or adds else self._focus(path, source)
        part = f"{' and '.join(f'`{name}`' for name in names)} in {path}" if names else path
        # A request that only tells what is wrong reads like any other, until the model copies the code back.
        if not adds and (self.failure or self.failed_attempts % 3):
            wordings = _FOR_A_FAULT if self.failure else (_FIX, _FIX, _WHICH_LINE)
            is_constant = bool(names) and all(map(str.isupper, names))
            question = wordings[self.failed_attempts % len(wordings)]
            unit = "file, whole," if whole else "line" if is_constant else "function"
            again = "" if self.failure or len(self.request) > MAX_REPEATED_CHARACTERS else f"{self.request}\n"
            return again + question.format(part=part, unit=unit)
        if whole:
            return f"Write the whole new {path}, as the user asked, in one code fence."
        if names:
            return f"Write the new version of {part}, as the user asked. Only what changes, in one code fence."
        return f"Write only the new or changed functions of {path}, as the user asked, in one code fence."

    def first_of(self, paths: Sequence[str]) -> str:
        """What moves is written in its new place while it still stands in the old."""
        destination = self._moving()[1]
        return next((path for path in paths if destination and f"/{path}".endswith(f"/{destination}")), paths[0])

    def _moving(self) -> tuple[str, str]:
        """The definition that the request wants moved, and where to."""
        words, destination = wishes.moved(self.request)
        known = {name for each in self.neighbours for name in top_level_names(each, self.sources.read(each) or "")}
        return next(((word, destination) for word in words if word in known), ("", ""))

    def _about_a_move(self, path: str, source: str | None) -> str:
        name, destination = self._moving()
        if name and f"/{path}".endswith(f"/{destination}"):
            return f"`{name}` moves to {path}. Write its definition, and any import that it needs, in one code fence."
        if name and source and not self.failure:
            home = next(iter(self.sources.named_in(destination)), destination)
            like = f", like `{line}`" if (line := import_line(name, home, path, source)) else ""
            return f"`{name}` is now in {home}. Write only the line that imports it into {path}{like}, in a code fence."
        return ""

    def _adds_a_definition(self) -> bool:
        texts = "\n".join(self.sources.read(name) or "" for name in self.neighbours)
        called = re.findall(r"(?<![\w.])([A-Za-z_]\w*)\(", self.request[:20_000])
        return wishes.adds_a_definition(self.request) or any(name not in texts for name in called)

    def _focus(self, path: str, source: str) -> list[str]:
        own = defined_names(path, source) | top_level_names(path, source)
        asked = [word for word in wishes.words_in(self.request) if word in own]
        crashed = re.findall(rf'{re.escape(path)}", line \d+, in (\w+)', self.failure)[-1:]
        tested = [name for line in self.failure.split("\n") if "assert" in line for name in re.findall(r"\w+", line)]
        blamed = [name for name in crashed or tested if name in own]
        names = unique(asked or blamed)[:MAX_NAMES_IN_FOCUS]
        if not self.failed_attempts or not (self.failure or wishes.reports_a_fault(self.request)):
            return names
        # The fault may lie in what these use, so later attempts take turns at that, and at the whole file.
        turns = [names, *([name] for name in _used_by(names, path, source)), []]
        return turns[self.failed_attempts // 2 % len(turns)]


def _used_by(names: Sequence[str], path: str, source: str) -> list[str]:
    """The file's other functions and constants that these functions lead to, nearest first."""
    root, lines, own = (
        parse(path, source),
        source.split("\n"),
        defined_names(path, source) | top_level_names(path, source),
    )
    functions = {each.name: each for each in definitions(root) if not each.is_class} if root else {}
    reached = list(names)
    for name in reached:
        if function := functions.get(name):
            words = re.findall(r"\w+", "\n".join(lines[function.start : function.end]))
            reached += [
                word
                for word in unique(words)
                if word in own and word not in reached and (word in functions or word.isupper())
            ]
    return reached[len(names) :]


def is_rewritten(path: str, source: str) -> bool:
    """Whether the model writes all of the file, since it has no parts to put in by name."""
    return _is_short(source) and (not defined_names(path, source) or is_script(path, source))


def would_write_blind(path: str, source: str | None, conversation: Sequence[Message]) -> bool:
    """Whether a rewrite would lose what the model has not seen, such as a change that the user has just saved."""
    text = (source or "").strip()
    return all(text not in each.text for each in conversation) and is_rewritten(path, text)


def stop_for(path: str, source: str | None) -> str | None:
    return None if is_prose(path) or _takes_two_fences(path, source or "") else END_OF_CODE


def _takes_two_fences(path: str, source: str) -> bool:
    return not _is_short(source) and not defined_names(path, source)


def _is_short(source: str) -> bool:
    return source.count("\n") <= MAX_REWRITTEN_LINES and len(source) <= MAX_REWRITTEN_CHARACTERS
