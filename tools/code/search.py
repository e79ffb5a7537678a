"""The tools that find lines and files."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Annotated

from pydantic import Field

from ..common.errors import ToolError
from ..common.secret_files import could_be_secret, is_secret
from ..common.threads import in_thread
from ..contract import Evidence, Read, ToolContext, ToolResult
from ..definition import tool
from .globs import name_matcher
from .missing import located, readable, showing_names
from .ripgrep import File, find_ripgrep, sifted
from .scanning import Line, blocks_of, matching_lines
from .textfile import not_text, size_of_file
from .walk import relative_name, stopping_after, walk

MAX_MATCHES = 200
MAX_CONTEXT_LINES = 50
MAX_SEARCH_SECONDS = 30
MAX_SLOW_FILES = 3
FOOTER_CHARACTERS = 300

Pattern = Annotated[str, Field(min_length=1, max_length=2000)]


@tool(namespace="code", intents=lambda path: [Read(path)])
async def grep(
    host: ToolContext,
    pattern: Pattern,
    path: str = ".",
    glob: Annotated[str, Field(max_length=2000)] = "",
    context: Annotated[int, Field(ge=0)] = 0,
    ignore_case: bool = False,
    files_only: bool = False,
) -> ToolResult:
    """Search files with a regular expression."""

    def work(stop: Event) -> ToolResult:
        with stopping_after(MAX_SEARCH_SECONDS, stop), showing_names(host):
            search = _Search(host, *located(host, path), stop)
            search.find_lines(pattern, glob, min(context, MAX_CONTEXT_LINES), ignore_case, files_only)
            evidence = Evidence(kind="search", target=relative_name(search.root, host.project))
            return replace(search.result("No line matches."), evidence=[evidence])

    return await in_thread(work)


@tool(namespace="code", intents=lambda path: [Read(path)])
async def glob(context: ToolContext, pattern: Pattern, path: str = ".") -> ToolResult:
    """List files by name, such as `*.py` or `src/**`."""

    def work(stop: Event) -> ToolResult:
        with stopping_after(MAX_SEARCH_SECONDS, stop), showing_names(context):
            search = _Search(context, *located(context, path), stop)
            search.find_names(pattern)
            return search.result("No file matches.")

    return await in_thread(work)


@dataclass
class _Search:
    context: ToolContext
    root: Path
    remark: str
    stop: Event
    lines: list[str] = field(default_factory=list)
    matches: list[str] = field(default_factory=list)
    too_slow: list[str] = field(default_factory=list)
    characters: int = 0
    is_full: bool = False

    def find_names(self, pattern: str) -> None:
        for path in map(Path, self._paths(pattern)):
            if readable(self.context, path) and not self._add(path):
                return

    def find_lines(self, pattern: str, glob: str, around: int, ignore_case: bool, files_only: bool) -> None:
        from .expression import Expression

        expression = Expression(pattern, ignore_case=ignore_case)
        files: Iterable[File]
        if is_folder := self.root.is_dir():
            files = filter(None, map(self._file, self._paths(glob)))
            if (program := find_ripgrep(self.context)) and expression.for_bytes:
                files = sifted(program, expression.for_bytes, files, self.stop)
        else:
            size = size_of_file(self.root, self.context.shown(self.root))
            files = [File(str(self.root), str(self.root), size)]
        for file in files:
            if self.is_full or len(self.too_slow) == MAX_SLOW_FILES or self.stop.is_set():
                return
            try:
                lines = matching_lines(blocks_of(file, self.stop), expression, 0 if files_only else around, self.stop)
                self._add_lines(file, lines, separated=around > 0, files_only=files_only)
            except TimeoutError:
                if readable(self.context, Path(file.path)):
                    self.too_slow.append(self.context.shown(Path(file.path)))
            except ToolError:
                if not is_folder:
                    raise not_text(self.root, self.context.shown(self.root)) from None
            except OSError:
                if not is_folder:
                    raise

    def result(self, if_none: str) -> ToolResult:
        notes = [self.remark]
        if self.is_full:
            notes.append(f"[Only the first {len(self.matches)} are shown. Narrow the search.]")
        elif self.stop.is_set():
            notes.append(f"[Stopped after {MAX_SEARCH_SECONDS} s, with files left to search. Give a narrower `path`.]")
            if_none = "No match so far."
        elif not self.lines and self.root == self.context.folder != self.context.project:
            top = self.context.shown(self.context.project)
            notes.append(f'[Only the current folder was searched. path="{top}" is the whole project.]')
        if self.too_slow:
            rest = ", so the search was given up" if len(self.too_slow) == MAX_SLOW_FILES else ""
            notes.append(f"[The pattern takes too long to match in {', '.join(self.too_slow)}{rest}. Simplify it.]")
        output = "\n".join([*(self.lines or [if_none]), *filter(None, notes)])
        return ToolResult(output, ok=bool(self.lines) or not self.too_slow, data=self.matches)

    def _paths(self, pattern: str) -> Iterator[str]:
        """As strings, since making a Path costs as much as searching a small file."""
        is_folder = self.root.is_dir()
        folder = self.root if is_folder else self.root.parent
        wanted = name_matcher(pattern, folder, self.context.shown(folder)) if pattern else None
        start = f"{str(folder).rstrip('/')}/"
        for name in walk(folder, self.stop, project=self.context.project) if is_folder else [self.root.name]:
            if self.stop.is_set():
                return
            if (not wanted or wanted(name)) and not (could_be_secret(start + name) and is_secret(start + name)):
                yield start + name

    def _file(self, path: str) -> File | None:
        with suppress(OSError):
            status, real = os.lstat(path), path
            if stat.S_ISLNK(status.st_mode):
                if not (target := readable(self.context, Path(path))):
                    return None
                status, real = target.stat(), str(target)
            return File(path, real, status.st_size) if stat.S_ISREG(status.st_mode) else None
        return None

    def _add_lines(self, file: File, lines: Iterator[Line], *, separated: bool, files_only: bool) -> None:
        last = -1
        for number, text, is_match in lines:
            path = Path(file.path)
            # The host's own test is too slow for every file, so it is put to those that would be shown.
            if last < 0 and not readable(self.context, path):
                return
            if files_only:
                self._add(path)
                return
            rest = f":{number}: {text}" if is_match else f"-{number}- {text}"
            if not self._add(path, rest, is_match=is_match, apart=separated and number != last + 1):
                return
            last = number

    def _add(self, path: Path, rest: str = "", *, is_match: bool = True, apart: bool = False) -> bool:
        """Whether there was room."""
        lines = [*["--"] * (apart and bool(self.lines)), self.context.shown(path) + rest]
        self.characters += sum(map(len, lines)) + len(lines)
        has_all = len(self.matches) == MAX_MATCHES and (is_match or apart)
        self.is_full = has_all or self.characters > self.context.output_limit - FOOTER_CHARACTERS - len(self.remark)
        if not self.is_full:
            self.lines += lines
            self.matches += [relative_name(path, self.context.project) + rest] * is_match
        return not self.is_full
