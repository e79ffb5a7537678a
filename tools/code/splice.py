"""The edit engine: find a text in a file whatever its line endings, and replace that and nothing else."""

import re
from dataclasses import replace

from ..contract import ToolError
from .textfile import LINE_END, TextFile, with_line_ending

_ANY_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"


def splice(file: TextFile, search: str, replacement: str, *, everywhere: bool = False) -> TextFile:
    if not search:
        raise ToolError("`search` is empty. Quote the text to replace, or use write_file for a new file.")
    if with_line_ending(search, "\n") == with_line_ending(replacement, "\n"):
        raise ToolError("`search` and `replace` are the same, so nothing would change.")
    pattern = re.compile(_ANY_LINE_END.join(re.escape(line) for line in LINE_END.split(search)))
    first = pattern.search(file.raw)
    if not first and replacement.strip() and file.text.count(with_line_ending(replacement, "\n")) == 1:
        raise ToolError("`search` is not in the file, but `replace` is: this edit seems to be already applied.")
    if not first:
        raise ToolError("`search` is not in the file. Read the file, then quote its text exactly, indentation too.")
    if not everywhere and (lines := _rival_lines(pattern, file.raw, first)):
        raise ToolError(f"`search` matches more than once (lines {lines}). Quote more of the text, or set `all`.")
    spliced = pattern.sub(lambda found: with_line_ending(replacement, file.line_ending(found.start())), file.raw)
    return replace(file, raw=spliced)


def rewrite(file: TextFile, content: str) -> TextFile:
    """Whole new content in the file's own encoding and line ending."""
    keeps_ending = "\r" not in content and file.line_ending() != "\n"
    content = content.removeprefix("\ufeff") if file.mark else content
    return replace(file, raw=with_line_ending(content, file.line_ending()) if keeps_ending else content)


def _rival_lines(pattern: re.Pattern[str], text: str, first: re.Match[str]) -> str:
    """The lines of the first few matches, overlapping ones included, if there is more than one."""
    starts = [first.start()]
    while len(starts) < 10 and (found := pattern.search(text, starts[-1] + 1)):
        starts.append(found.start())
    return ", ".join(str(len(LINE_END.findall(text, 0, start)) + 1) for start in starts) if starts[1:] else ""
