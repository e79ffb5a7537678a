"""A shell command, read with tree-sitter into the simple commands and redirects that it is made of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from ..code.syntax import parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_SEQUENCES = frozenset({"program", "subshell", "compound_statement"})
_SUBSTITUTIONS = frozenset({"command_substitution", "process_substitution"})
_PUNCTUATION = frozenset({";", "&", "&&", "||", "|", "|&", "!", "(", ")", "{", "}", "$(", "<(", ">(", "`", "comment"})
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
# After one of these, the exit status may not be that of what seems to come last.
_DIVERSIONS = frozenset({"exit", "exec", "trap", "alias", "return", "eval"})
_PIECE = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^'"\\]+)""", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:\w+|[?$#@*!]|\{\w+\})")
# What the grammar and bash read differently: odd white space, a line continued in mid-word, nested backticks.
_TREACHEROUS = re.compile(
    r"[^\S \t\n]|[\x00-\x08\x0e-\x1f\x7f]|\S\\\n|(?:^|\s)\\[ \t]|\n[ \t]*\\|`.*\\|\\.*`", re.DOTALL
)


@dataclass(frozen=True)
class Word:
    """An argument without its quotes."""

    text: str
    # It holds a variable or a substitution, so its value is unknown.
    dynamic: bool = False
    # The shell may expand it into other words: it has an unquoted wildcard or braces.
    pattern: bool = False


@dataclass(frozen=True)
class Part:
    """A simple command."""

    words: tuple[Word, ...]
    assignments: tuple[str, ...] = ()
    # Whether exit 0 from the whole script shows that this part ran and succeeded.
    decisive: bool = False
    # The parts whose output it receives, by a pipe or a substitution.
    fed_by: tuple["Part", ...] = ()
    # A here-document or here-string on its input.
    given: str = ""

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]


@dataclass(frozen=True)
class Redirect:
    """A file that a command reads or writes by `<` or `>`."""

    target: Word
    writes: bool
    # The index of the part that it follows.
    part: int


@dataclass(frozen=True)
class Script:
    """All that one command line runs and redirects."""

    parts: Sequence[Part]
    redirects: Sequence[Redirect]
    # False if it has anything that might run or write more than `parts` and `redirects` show.
    understood: bool


@lru_cache(maxsize=256)
def read_script(command: str) -> Script:
    root = parse("command.sh", command)
    assert root
    reader = _Reader(understood=not root.has_error and not _TREACHEROUS.search(command))
    try:
        reader.statement(root, decisive=not root.has_error)
    except RecursionError:
        reader.understood = False
    if reader.diverts or any(part.argv[:1] and part.argv[0] in _DIVERSIONS for part in reader.parts):
        reader.parts = [replace(part, decisive=False) for part in reader.parts]
    return Script(reader.parts, reader.redirects, reader.understood)


@dataclass
class _Reader:
    understood: bool
    diverts: bool = False
    parts: list[Part] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)

    def statement(self, node: "Node", *, decisive: bool = False) -> None:
        children = [child for child in node.children if child.type not in _PUNCTUATION]
        if node.type in ("command", "variable_assignment", "variable_assignments"):
            self._command(node, decisive)
        elif node.type == "redirected_statement":
            self._redirected(children, decisive)
        elif node.type == "pipeline":
            start = len(self.parts)
            for child in children:
                self._piped(child, start)
        elif node.type == "list":
            for child in children:
                self.statement(child, decisive=decisive and all(each.type != "||" for each in node.children))
        elif node.type in _SEQUENCES or node.type in _SUBSTITUTIONS or node.type == "negated_command":
            last = children[-1] if children and node.type in _SEQUENCES else None
            waited_for = last is not None and not (last.next_sibling and last.next_sibling.type == "&")
            for child in children:
                self.statement(child, decisive=decisive and waited_for and child == last)
        else:  # Loops, conditions and functions: what runs in them is still worth knowing.
            self.understood = False
            self.diverts |= node.type == "function_definition"
            for child in node.named_children:
                read = self._redirect if child.type in _REDIRECTS else self.statement
                read(child)

    def _piped(self, node: "Node", start: int) -> None:
        own = len(self.parts)
        self.statement(node)
        upstream = tuple(self.parts[start:own])
        self.parts[own:] = [replace(part, fed_by=part.fed_by + upstream) for part in self.parts[own:]]

    def _redirected(self, children: list["Node"], decisive: bool) -> None:
        # The grammar hangs whatever follows a here-document's opening on that redirect.
        continued = any(each.type in ("pipeline", "||") for child in children[1:] for each in child.children)
        for child in children:
            if child.type in _REDIRECTS:
                self._redirect(child)
            else:
                self.statement(child, decisive=decisive and not continued)

    def _command(self, node: "Node", decisive: bool) -> None:
        start, words, assignments, redirects = len(self.parts), [], [], []
        children = [node] if node.type == "variable_assignment" else node.children
        for child in children:
            if child.type == "variable_assignment":
                assignments.append(text_of(child.child_by_field_name("name")))
                self._word(child)
            elif child.type in _REDIRECTS:
                redirects.append(child)
            else:
                words.append(self._word(child))
        self._check_gaps(node)
        self.parts.append(Part(tuple(words), tuple(assignments), decisive, tuple(self.parts[start:])))
        for redirect in redirects:
            self._redirect(redirect)

    def _redirect(self, node: "Node") -> None:
        owner = len(self.parts) - 1
        if node.type == "heredoc_redirect":
            self._here_document(node, owner)
            return
        self._check_gaps(node)
        operator = next((child.type for child in node.children if not child.is_named), "")
        words = [self._word(child) for child in node.named_children if child.type != "file_descriptor"]
        if node.type == "herestring_redirect":
            self._amend(owner, given=words[0].text if words else "", more=words[1:])
        elif words and operator in ("<", ">", ">>", ">|", "&>", "&>>", ">&", "<&"):
            if not (operator.endswith("&") and re.fullmatch(r"\d+|-", words[0].text)):
                self.redirects.append(Redirect(words[0], not operator.startswith("<"), owner))
            self._amend(owner, more=words[1:])  # The grammar takes later arguments for further targets.
        else:
            self.understood = False

    def _here_document(self, node: "Node", owner: int) -> None:
        quoted = False
        for child in node.named_children:
            text = text_of(child)
            if child.type == "heredoc_start":
                quoted = text[0] in "'\""
                self.understood &= bool(re.fullmatch(r"""(['"]?)\w+\1""", text))
                ending = text.strip("'\"")
            elif child.type == "heredoc_body":
                self._amend(owner, given=text)
                self._substitutions(child)
                self.understood &= quoted or not re.search(r"[`\\]|\$[(\[{]", _VARIABLE.sub("", text))
            elif child.type == "heredoc_end":
                # Bash ends the document at the first line that is exactly its delimiter, and nowhere else.
                lines = [
                    line.lstrip("\t") if "<<-" in text_of(node)[:8] else line for line in text_of(node).split("\n")
                ]
                self.understood &= text == ending and ending in lines and lines.index(ending) == len(lines) - 1
            elif child.type in _REDIRECTS:
                self._redirect(child)
            elif child.type == "pipeline":
                self._piped(child, max(owner, 0))
            else:
                self.statement(child)

    def _amend(self, index: int, *, given: str = "", more: Sequence[Word] = ()) -> None:
        if index >= 0:
            part = self.parts[index]
            self.parts[index] = replace(part, words=(*part.words, *more), given=given or part.given)

    def _word(self, node: "Node") -> Word:
        source, masked = text_of(node), node.text or b""
        for inner in reversed(self._substitutions(node)):
            begin, end = inner.start_byte - node.start_byte, inner.end_byte - node.start_byte
            padding = len(inner.text or b"") - len((inner.text or b"").lstrip())
            masked = masked[: begin + padding] + b"${_}" + masked[end:]
        text, dynamic, pattern, length = "", False, False, 0
        for piece in _PIECE.finditer(masked.decode()):
            single, double, escaped, bare = piece.groups()
            length += len(piece[0])
            active = bare or re.sub(r"\\.", "", double or "", flags=re.DOTALL)
            rest = _VARIABLE.sub("", active)
            dynamic |= rest != active or bool(re.search(r"`|\$[({\[]", rest)) or (bool(bare) and "$" in rest)
            pattern |= bool(bare and re.search(r"[*?\[]|\{(?!\})", rest))
            self.understood &= not re.search(r"[`$;&|<>()\s]" if bare else r"`|\$[({\[]", rest)
            text += single or escaped or bare or re.sub(r'\\([$`"\\])|\\\n', r"\1", double or "")
        self.understood &= length == len(masked.decode()) and not source.startswith("#")
        return Word(text, dynamic, pattern)

    def _substitutions(self, node: "Node") -> list["Node"]:
        """Read the substitutions inside `node`, and return them."""
        if node.type in _SUBSTITUTIONS:
            self.statement(node)
            return [node]
        return [found for child in node.named_children for found in self._substitutions(child)]

    def _check_gaps(self, node: "Node") -> None:
        """Words must be parted by blanks: not by a line end, and not by nothing."""
        source = node.text or b""
        for left, right in zip(node.children, node.children[1:], strict=False):
            gap = source[left.end_byte - node.start_byte : right.start_byte - node.start_byte]
            touches = not gap and (not left.is_named or not right.is_named or right.type in _REDIRECTS)
            self.understood &= touches or bool(re.fullmatch(rb"[ \t](?:[ \t]|\\\n)*", gap))
