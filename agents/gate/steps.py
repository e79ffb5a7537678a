"""A shell command as the programs that it starts, seen through wrappers and nested shells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from ...tools.shell.script import Part, Redirect, Word, read_script

MAX_DEPTH = 8
SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "ash", "fish"})

_UNKNOWN_ARGUMENTS = Word("${_}", dynamic=True)
_ASSIGNMENT = re.compile(r"(\w+)=")


@dataclass(frozen=True)
class _Wrapper:
    # Options that take the next word, and options that take none. Any other is not understood.
    valued: str = ""
    plain: str = ""
    operands: int = 0
    # It does nothing but run its command, so it needs no rule of its own.
    transparent: bool = False


_WRAPPERS = {
    "env": _Wrapper("-u|--unset", "-i|-", transparent=True),
    "time": _Wrapper("", "-p", transparent=True),
    "timeout": _Wrapper("-k|-s|--kill-after|--signal", "--foreground|--preserve-status", 1, transparent=True),
    "nice": _Wrapper("-n", r"-n?\d+", transparent=True),
    "stdbuf": _Wrapper("-[ioe]", r"-[ioe]\w+", transparent=True),
    "command": _Wrapper("", "-p", transparent=True),
    "builtin": _Wrapper(transparent=True),
    "xargs": _Wrapper("-[nPLIdE]", r"-[0rt]+|-[nPLI]\S+|--null|--no-run-if-empty"),
    "watch": _Wrapper("-n", r"-n[\d.]+"),
    "ionice": _Wrapper("-[cn]", r"-[cn]\d"),
    **dict.fromkeys(("flock", "taskset", "chrt", "chroot"), _Wrapper(operands=1)),
    **dict.fromkeys(("exec", "nohup", "setsid", "busybox", "strace", "unshare", "parallel", "coproc"), _Wrapper()),
    **dict.fromkeys(("uv run", "uvx", "npx", "npm exec", "pnpm exec"), _Wrapper("", "-q|--quiet|--frozen|--locked")),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "pipx run", "bundle exec"), _Wrapper()),
}


@dataclass(frozen=True)
class ProgramStep:
    """One program that will run."""

    words: tuple[Word, ...]
    # Where in `words` each wrapper begins, and last the program itself.
    starts: tuple[int, ...] = (0,)
    # The wrappers that need a rule of their own, by where they begin.
    opaque: frozenset[int] = frozenset()
    assignments: tuple[str, ...] = ()
    # The programs whose output it receives.
    fed_by: tuple[str, ...] = ()
    # It is sure to have succeeded, in the main shell, before whatever follows it runs.
    certain: bool = False

    @property
    def program(self) -> str:
        return _program(self.words[self.starts[-1] :])

    @property
    def arguments(self) -> tuple[Word, ...]:
        return self.words[self.starts[-1] + 1 :]

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.arguments]


@dataclass
class Reading:
    """A command's steps and redirects, in order."""

    items: list[ProgramStep | Redirect] = field(default_factory=list)
    # False if it might do more than they show.
    understood: bool = True
    # Where it starts, relative to the project.
    folder: str = ""

    @property
    def steps(self) -> list[ProgramStep]:
        return [item for item in self.items if isinstance(item, ProgramStep)]


def read_command(command: str, folder: str = "") -> Reading:
    reading = Reading(folder=folder)
    _read(command, reading, 0)
    return reading


def _read(command: str, reading: Reading, depth: int) -> None:
    script = read_script(command)
    reading.understood &= script.understood and depth < MAX_DEPTH
    if depth >= MAX_DEPTH:
        return
    grouped = depth > 0 or bool(re.search(r"(?<![$<>])\(|\{\s", command))
    reading.items += [redirect for redirect in script.redirects if redirect.part < 0 or grouped]
    for index, part in enumerate(script.parts):
        reading.items += [redirect for redirect in script.redirects if redirect.part == index]
        fed_by = tuple(_unwrapped(ProgramStep(each.words), Reading()).program for each in part.fed_by)
        step = ProgramStep(
            part.words, assignments=part.assignments, fed_by=fed_by, certain=part.decisive and not grouped
        )
        _add(step, part, reading, depth)


def _add(outer: ProgramStep, part: Part, reading: Reading, depth: int) -> None:
    step = _unwrapped(outer, reading)
    reading.items.append(step)
    for code in _shell_code(step, part):
        reading.understood &= not code.dynamic
        _read(code.text, reading, depth + 1)
    if step.program in ("find", "fd") and depth < MAX_DEPTH:
        for words in _run_for_each_file(step.arguments):
            _add(ProgramStep(words), Part(words), reading, depth + 1)


def _unwrapped(step: ProgramStep, reading: Reading) -> ProgramStep:
    while True:
        start = step.starts[-1]
        name = next(
            (each for each in (" ".join([step.program, *step.texts[:1]]), step.program) if each in _WRAPPERS), ""
        )
        if not name or (name == "command" and step.texts[:1] in (["-v"], ["-V"])):
            return step
        wrapper = _WRAPPERS[name]
        inner, assigned = _skip_options(step.words, start + len(name.split()), wrapper, reading)
        if inner >= len(step.words):
            return step
        # A program called `env` in the project's own folder could do anything.
        transparent = wrapper.transparent and step.words[start].text == name
        step = replace(
            step,
            words=(*step.words, _UNKNOWN_ARGUMENTS) if name in ("xargs", "parallel") else step.words,
            starts=(*step.starts, inner),
            opaque=step.opaque if transparent else step.opaque | {start},
            assignments=(*step.assignments, *assigned),
            certain=False,
        )
        reading.understood &= name not in ("watch", "parallel")  # They hand their words to a shell.


def _skip_options(words: Sequence[Word], start: int, wrapper: _Wrapper, reading: Reading) -> tuple[int, list[str]]:
    """Where the wrapped command begins, and the variables that are set for it."""
    index, operands, assigned = start, wrapper.operands, []
    while index < len(words):
        text = words[index].text
        if text.startswith("-"):
            index += bool(re.fullmatch(wrapper.valued, text))
            reading.understood &= bool(re.fullmatch(f"{wrapper.valued}|{wrapper.plain}|--", text))
        elif assignment := _ASSIGNMENT.match(text):
            assigned.append(assignment[1])
        elif operands:
            operands -= 1
        else:
            break
        index += 1
    reading.understood &= not any(word.dynamic or word.pattern for word in words[start:index])
    return index, assigned


def _shell_code(step: ProgramStep, part: Part) -> Iterator[Word]:
    """The text that `step` runs as shell commands."""
    if step.program in ("eval", "trap") or (" " in step.program and len(step.starts) > 1):
        words = step.arguments if step.program in ("eval", "trap") else step.words[step.starts[-1] :]
        yield Word(" ".join(word.text for word in words), dynamic=True)
    elif step.program in SHELLS:
        option = next((n for n, text in enumerate(step.texts) if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", text)), None)
        if option is not None:
            code = next((word for word in step.arguments[option:] if not word.text.startswith("-")), Word(""))
            plain = step.program in ("sh", "bash") and option == 0 and len(step.arguments) == 2
            yield replace(code, dynamic=code.dynamic or code.pattern or not plain)
        elif reads_code_from_input(step):
            yield Word(part.given, dynamic=True)


def reads_code_from_input(step: ProgramStep) -> bool:
    operands = [text for text in step.texts if text == "-" or not text.startswith("-")]
    return not operands or operands[0] in ("-", "/dev/stdin") or (step.program in SHELLS and "-s" in step.texts)


def _run_for_each_file(arguments: Sequence[Word]) -> Iterator[tuple[Word, ...]]:
    for index, word in enumerate(arguments):
        if word.text in ("-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch"):
            rest = arguments[index + 1 :]
            end = next((n for n, each in enumerate(rest) if each.text in (";", "+")), len(rest))
            yield tuple(replace(each, dynamic=True) if "{}" in each.text else each for each in rest[:end])


def _program(words: Sequence[Word]) -> str:
    text = words[0].text if words else ""
    return text if " " in text or text == "." else PurePosixPath(text).name
