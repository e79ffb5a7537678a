"""How the stages of a command's pipelines ended, which a plain bash keeps to itself.

The shell writes lines to a file of ours:

    last 1 0      the statuses of the last pipeline that ran
    earlier 1 0   those of any other
    reader 1 0    a stage has ended: its index, and what the stage before it was then doing
    unseen        the last pipeline cannot be watched
"""

import fcntl
import os
import re
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..code.syntax import parse, text_of
from ..common.text import one_line
from .pipelines import groups_in, last_pipeline
from .script import read_script

# Above those that scripts use, and those that bash picks.
FIRST_DESCRIPTOR = 100
MAX_RECORD_BYTES = 1_000_000
# Linux takes at most 128 KiB in one argument.
MAX_SCRIPT_BYTES = 130_000

_SIGPIPE = 128 + signal.SIGPIPE
# What `read` returns when it gets a character, and at the end of its input.
_WRITING, _ENDED = 0, 1
_EPIPE = re.compile(r"\b(?:EPIPE|BrokenPipe(?:Error)?|Broken pipe)\b")
_NEEDS_WATCHING = re.compile(r"\||\btrap\b")

# Python and node outlive SIGPIPE and exit with 1, as they do for any error. To tell the two apart, a stage that has
# ended takes what is left in its pipe, and then sees whether more is still being written.
_READER = (
    '__aries_reader() { { command -v -- "$2"; } &>/dev/null || '
    '{ echo "$0: line $BASH_LINENO: $2: command not found" >&2; return 127; }; '
    '"${@:2}"; { local __aries_status=$? __aries_rest LC_ALL=C; set +ex; [[ -p /dev/stdin ]] && '
    '{ read -rt .2 -N 65536 __aries_rest; read -rt .2 -N 1 __aries_rest; }; echo "reader $1 $?" >&FD; '
    "return $__aries_status; } 2>/dev/null; }"
)
# An assignment clears `$_`, so the last command puts it back.
_BEFORE_EACH = (
    '{ __aries_p=("${PIPESTATUS[@]}") __aries_word=$_; [[ -z ${__aries_p[1]-} || $BASH_COMMAND == __aries_s=* ]] || '
    'echo earlier "${__aries_p[@]}" >&FD || :; : "$__aries_word"; } 2>/dev/null'
)
_ENDING = (
    '{ __aries_s=("${PIPESTATUS[@]}") __aries_status=$?; echo KIND "${__aries_s[@]}" >&FD || :; set +x; } 2>/dev/null; '
    'exit "$__aries_status"'
)
# Bash itself says whether the text is complete. Otherwise our ending could land in an open here-document.
_RUN = (
    'if [[ $(LC_ALL=C "$BASH" -O extglob -n -c -- "$__aries_text" 2>&1) ]]; then echo unseen >&FD; '
    "else __aries_text+=$__aries_ending; fi"
)


@dataclass(frozen=True)
class Stages:
    """What the exit status leaves out."""

    # The stages of the last pipeline that failed, in words.
    failed: tuple[str, ...] = ()
    # Whether a stage of any pipeline was ended by a closed pipe, and whether the exit status says no more than that.
    cut_off: bool = False
    excuses_exit: bool = False
    # Why a success proves nothing.
    doubt: str = ""


@contextmanager
def record_file() -> Iterator[int]:
    """A descriptor for a shell to inherit."""
    with tempfile.TemporaryFile("a+b") as file:
        descriptor = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


class Watch:
    """A `script` that runs a command as it is, and records its stages. All of it blocks."""

    def __init__(self, command: str, descriptor: int) -> None:
        self.script, self.descriptor = command, descriptor
        # Of the pipeline that stands last.
        self._names: list[str] = []
        self._is_negated = self._ends_in_background = False
        if _NEEDS_WATCHING.search(command):
            script = "; ".join(self._statements(command))
            if len(os.fsencode(script)) <= MAX_SCRIPT_BYTES:
                self.script = script
            else:
                os.write(descriptor, b"unseen\n")

    def stages(self, exit_code: int, output: str) -> Stages:
        start = max(os.fstat(self.descriptor).st_size - MAX_RECORD_BYTES, 0)
        text = os.pread(self.descriptor, MAX_RECORD_BYTES, start).decode(errors="replace")
        found = re.findall(r"^(last|earlier|reader)((?: \d{1,3}){2,})$", text, re.MULTILINE)
        lines = [(kind, [int(each) for each in numbers.split()]) for kind, numbers in found]
        writers = {numbers[0] - 1: numbers[1] for kind, numbers in lines if kind == "reader"}
        # Where the last stage failed, the shell has acted on that: it was a condition, or it is the exit status.
        earlier = {each for kind, numbers in lines if kind == "earlier" and not numbers[-1] for each in numbers}
        last = next((numbers for kind, numbers in reversed(lines) if kind == "last"), [0])
        if self._ends_in_background or (last[-1] and not exit_code):
            earlier, last = earlier | set(() if last[-1] else last), [0]

        def is_cut_off(index: int) -> bool:
            writer = writers.get(index, _ENDED)
            return last[index] == _SIGPIPE or writer == _WRITING or (writer > 128 and bool(_EPIPE.search(output)))

        bad = [index for index, status in enumerate(last[:-1]) if status]
        failed = tuple(self._failure(index, last, writers) for index in bad if not is_cut_off(index))
        # Only the command's own `set -o pipefail` makes a closed pipe its exit status.
        is_passed_on = bool(writers and bad) and not (last[-1] or self._is_negated) and exit_code == last[bad[-1]]
        doubt = "a stage of an earlier pipeline failed" if earlier - {0, _SIGPIPE} else ""
        if start or "unseen" in text:
            doubt = "its pipelines could not be watched"
        return Stages(failed, len(failed) < len(bad) or _SIGPIPE in earlier, is_passed_on and not failed, doubt)

    def _failure(self, index: int, statuses: list[int], writers: dict[int, int]) -> str:
        # The pipeline that stands last may not be the last that ran, unless its readers have reported.
        name = f" (`{self._names[index]}`)" if writers and len(self._names) == len(statuses) else ""
        maybe = ", perhaps because the next had stopped reading" * (writers.get(index, _ENDED) > 128)
        return f"stage {index + 1} of the pipeline{name} failed with exit {statuses[index]}{maybe}"

    def _statements(self, command: str) -> Iterator[str]:
        """All on one line, so that the command's line numbers hold."""
        source, root = os.fsencode(command), parse("command.sh", command)
        assert root
        last = last_pipeline(root)
        self._names = [one_line(text_of(stage), 60) for stage in last]
        self._ends_in_background = not (last or root.has_error)
        self._is_negated = bool(last) and source[: last[0].start_byte].rstrip().endswith(b"!")
        programs = enumerate(stage.child_by_field_name("name") if stage.type == "command" else None for stage in last)
        additions = {name.start_byte: f"__aries_reader {index} " for index, name in programs if index and name}
        # A subshell's statuses end with it.
        subshells = [each for each in groups_in(root) if each.type == "subshell" and "|" in text_of(each)]
        for subshell in subshells:
            kind = "last" if last and last_pipeline(subshell) == last else "earlier"
            additions[subshell.end_byte - 1] = "\n" + self._filled(_ENDING, kind)
        # Nothing is put into a text that the grammar may have misread.
        if root.has_error or ("<<" in command and not read_script(command).understood):
            additions = {}
            yield from [self._filled("echo unseen >&FD")] * bool(subshells)
        for place in sorted(additions, reverse=True):
            source = source[:place] + additions[place].encode() + source[place:]
        ending = "\n\n" + self._filled(_ENDING, "last")
        yield f"__aries_text={_quoted(os.fsdecode(source))} __aries_ending={_quoted(ending)}"
        yield from map(self._filled, (_READER, _RUN, f"set -T; trap {_quoted(_BEFORE_EACH)} DEBUG"))
        yield 'eval -- "$__aries_text"'

    def _filled(self, code: str, kind: str = "") -> str:
        return code.replace("&FD", f"&{self.descriptor}").replace("KIND", kind)


def _quoted(text: str) -> str:
    return "$'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"
