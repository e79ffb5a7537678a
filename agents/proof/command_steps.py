"""The simple commands of a command line, each with the folder and the surroundings that it runs in."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...tools.code.syntax import parse, text_of
from ...tools.common.patterns import deferred
from ...tools.shell.pipelines import masked_stages
from ...tools.shell.script import read_script

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_COMMAND_CHARS = 20_000

_SEQUENCES = frozenset({"program", "subshell", "compound_statement"})
_SIMPLE = frozenset({"command", "declaration_command", "variable_assignment", "variable_assignments"})
# After one of these, the exit status may not be that of what seems to come last.
_DIVERSIONS = frozenset({"exit", "exec", "trap", "alias", "return", "eval"})
_ACTIVATION = deferred(r"(?:conda|mamba|micromamba|pyenv) activate|nvm use")
_PWD = deferred(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)")


@dataclass(frozen=True)
class Token:
    # Without its quotes, and as it must be typed.
    text: str
    source: str

    @classmethod
    def of(cls, text: str) -> "Token":
        return cls(text, shlex.quote(text))


@dataclass(frozen=True)
class CommandStep:
    """A simple command, with its leading assignments among its words."""

    words: tuple[Token, ...]
    # Relative to the project. None if it is outside, or cannot be told.
    folder: str | None = ""
    # The earlier commands that made its environment: `source`, `export` and the like.
    setup: tuple[tuple[Token, ...], ...] = ()
    # Whether the line's success, which takes in each stage of its last pipeline, shows that it ran and succeeded.
    decisive: bool = False
    # False if, taken out of the line, it might do something else.
    understood: bool = True

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]


@lru_cache(maxsize=256)
def read_steps(command: str, project: Path | None = None) -> tuple[CommandStep, ...]:
    """Absolute paths into `project` are made relative, so that a step also runs in a copy."""
    root = parse("command.sh", command) if len(command) <= MAX_COMMAND_CHARS else None
    if not root or root.has_error:
        return ()
    try:
        reader = _StepReader(project, masked_stages(root))
        reader.statement(root, decisive=True)
    except RecursionError:
        return ()
    return tuple(replace(step, decisive=step.decisive and not reader.diverts) for step in reader.steps)


def enter(folder: str | None, target: str) -> str | None:
    """Where `cd target` leads, if that is in the project."""
    if folder is None or target.startswith(("/", "~", "-")) or "$" in target:
        return None
    path = posixpath.normpath(posixpath.join(folder, target))
    return None if f"{path}/".startswith("../") else "" if path == "." else path


def relative(path: str, folder: str) -> str:
    """A path of the project, as seen from one of its folders."""
    return posixpath.relpath(f"/{path}", f"/{folder}")


def moved(step: CommandStep, target: str) -> CommandStep:
    """The same step, started after `cd target`."""
    folder = enter(step.folder, target)
    if folder is None or step.folder is None:
        return replace(step, folder=None)
    back = relative(step.folder, folder)
    return replace(step, folder=folder, setup=tuple(_rebased(words, back) for words in step.setup))


def _rebased(words: tuple[Token, ...], back: str) -> tuple[Token, ...]:
    if back == ".":
        return words
    if words[0].text in ("source", ".") and not words[1].text.startswith(("/", "~", "$")):
        return (words[0], Token.of(posixpath.normpath(f"{back}/{words[1].text}")), *words[2:])
    return tuple(Token(word.text, _PWD.sub(lambda pwd: f"{pwd[0]}/{back}", word.source)) for word in words)


@dataclass
class _StepReader:
    project: Path | None
    masked: list["Node"]
    # The folder and setup that the next step gets.
    state: CommandStep = field(default_factory=lambda: CommandStep(()))
    steps: list[CommandStep] = field(default_factory=list)
    diverts: bool = False

    def statement(self, node: "Node", *, decisive: bool) -> None:
        children = [child for child in node.named_children if child.type != "comment"]
        before, decisive = self.state, decisive and node not in self.masked
        if node.type in _SIMPLE:
            self._command(node, decisive)
        elif node.type == "redirected_statement":
            self._redirected(children, decisive)
        elif node.type in ("list", "pipeline"):
            # The grammar may hang `a && b` on the left of a pipe, so a `cd` there must outlive it.
            for child in children:
                self.statement(child, decisive=decisive and all(each.type != "||" for each in node.children))
        elif node.type in _SEQUENCES or node.type == "negated_command":
            for child in children:
                is_waited_for = not (child.next_sibling and child.next_sibling.type == "&")
                is_last = child == children[-1] and node.type in _SEQUENCES
                self.statement(child, decisive=decisive and is_last and is_waited_for)
            self.state = before if node.type == "subshell" else self.state
        else:  # Loops, conditions and functions.
            self.diverts |= node.type == "function_definition"
            self.state = replace(before, understood=False)
            for child in children:
                self.statement(child, decisive=False)
            self.state = before if self.state.folder == before.folder else replace(before, folder=None)

    def _redirected(self, children: list["Node"], decisive: bool) -> None:
        redirects = [child for child in children if child.type.endswith("_redirect")]
        # The grammar hangs later arguments on a redirect, and whatever follows a here-document's opening.
        is_plain = all(each.type == "file_redirect" for each in redirects)
        later = [word for each in redirects for word in each.children_by_field_name("destination")[1:]]
        start = len(self.steps)
        for child in children:
            if child not in redirects:
                self.statement(child, decisive=decisive and is_plain)
        if len(self.steps) > start:
            last = self.steps[-1]
            words = (*last.words, *map(self._token, later))
            self.steps[-1] = replace(last, words=words, understood=last.understood and is_plain)

    def _command(self, node: "Node", decisive: bool) -> None:
        children = [node] if node.type == "variable_assignment" else node.children
        words = tuple(self._token(child) for child in children if not child.type.endswith("_redirect"))
        if not words:
            return
        source = _PWD.sub(".", " ".join(word.source for word in words))
        script = read_script(f": {source}")
        is_plain = script.understood and len(script.parts) == 1
        step = replace(self.state, words=words, decisive=decisive, understood=self.state.understood and is_plain)
        self.steps.append(step)
        program, *arguments = step.argv
        self.diverts |= program in _DIVERSIONS or (program == "set" and "+o" in arguments)
        if program in ("cd", "pushd", "popd"):
            self.state = moved(self.state, arguments[-1] if arguments and is_plain else "~")
        elif node.type != "command" or (program in ("source", ".") and arguments) or _ACTIVATION.match(source):
            self.state = replace(self.state, setup=(*self.state.setup, words), understood=step.understood)

    def _token(self, node: "Node") -> Token:
        source = text_of(node)
        if self.project and self.state.folder is not None:
            up = relative("", self.state.folder)
            source = re.sub(rf"""(?:^|(?<=[=:'"])){re.escape(str(self.project))}(?=$|[/:'"])""", up, source)
        parts = read_script(f": {source}").parts
        words = parts[-1].words if parts else ()
        if len(words) != 2 or words[1].dynamic:
            return Token(source, source)
        # A path with escaped blanks does not look like the project's until its quoting is gone.
        text = words[1].text
        if self.project and self.state.folder is not None and f"{text}/".startswith(f"{self.project}/"):
            return Token.of(relative("", self.state.folder) + text.removeprefix(str(self.project)))
        return Token(text, source)
