"""Putting an approval to the person at the terminal, if there is one."""

import asyncio
import os
import sys
from dataclasses import dataclass

import click

from ...agents import events as ev
from ...agents.views import describe
from ...tools.common.text import reveal_controls
from ..output import tell
from ..typeahead import PAUSE_SECONDS, discard_typed

NO_TERMINAL = (
    "There is no terminal to ask the user on. They can allow most things with --allow or --yolo, but not sending."
)


@dataclass(frozen=True)
class TerminalAnswer:
    allow: bool
    words: str = ""
    left_out: tuple[str, ...] = ()
    auto: bool = False


class Terminal:
    def __init__(self) -> None:
        self.available = os.isatty(0) and os.isatty(2)
        self._stopped = self._has_offered = False
        self._ready = asyncio.Event()

    def stop_asking(self) -> None:
        self._stopped = True
        self._ready.set()

    async def wait_for_quiet(self) -> None:
        """Before a question. Otherwise the end of "why" could be taken for a yes."""
        was_typing = False
        while not self._stopped and discard_typed():
            was_typing = True
            await asyncio.sleep(PAUSE_SECONDS)
        if was_typing:
            tell("\nWhat you typed before this question was not taken as an answer.")

    async def ask(
        self, question: ev.ApprovalRequested, hint: str = "y/N, or say what to do instead"
    ) -> TerminalAnswer | None:
        """None if the run was interrupted instead."""
        await self.wait_for_quiet()
        if self._stopped:
            return None
        name, reason = describe.asking(question.name, question.reason)
        tell(reveal_controls(f"\n{name} {reason}:\n{question.preview.text.rstrip()}"))
        if question.warning:
            tell(question.warning)
        files = list(dict.fromkeys(edit.path for edit in question.edits))
        if files[1:]:
            tell(reveal_controls("  ".join(f"{number}: {path}" for number, path in enumerate(files, 1))))
            tell("`y -2` allows all but the second file.")
        if question.offers_auto and not self._has_offered:
            self._has_offered = True
            tell("`auto` allows this, and from now on all edits and sandboxed commands.")
        print(
            "Your answer: " if question.options is not None else f"Allow? [{hint}] ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        loop = asyncio.get_running_loop()
        self._ready.clear()
        loop.add_reader(0, self._ready.set)
        try:
            await self._ready.wait()
        finally:
            loop.remove_reader(0)
        if self._stopped:
            return None
        line = os.read(0, 4096).decode(errors="replace").strip()
        if question.options is not None:
            return TerminalAnswer(bool(line), line)
        if question.offers_auto and line.lower() == "auto":
            return TerminalAnswer(True, auto=True)
        numbered = {f"-{number}": path for number, path in enumerate(files, 1)}
        first, *rest = line.lower().split() or [""]
        if first in ("y", "yes") and rest and all(word in numbered for word in rest):
            return TerminalAnswer(True, left_out=tuple(numbered[word] for word in rest))
        return TerminalAnswer(line.lower() in ("y", "yes"), "" if line.lower() in ("n", "no") else line)


async def confirm(question: str) -> bool:
    await Terminal().wait_for_quiet()
    return click.confirm(question, err=True)
