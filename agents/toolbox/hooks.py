"""Running the commands that the user has set as `[[hooks]]`."""

import asyncio
import json
import posixpath
import shlex
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import PurePosixPath

from ...tools.common.patterns import expand_braces
from ...tools.common.text import clip, one_line
from ...tools.sandbox.process import started
from .. import events as ev
from ..config import Config
from ..config.hooks import HookPoint, HookSettings

REFUSES = 2
MAX_TOLD_CHARACTERS = 4000
MAX_ALTERNATIVES = 256


@dataclass
class HookOutcome:
    # What those that exited with 2 said, for the model.
    refusal: str = ""
    # About those that failed in another way, for the user.
    notices: list[ev.Event] = field(default_factory=list)


class UserHooks:
    def __init__(self, config: Config, environment: Mapping[str, str]) -> None:
        self._config, self._environment = config, environment
        self._refusals: dict[tuple[str, int], str] = {}

    def at(self, point: HookPoint, subject: str = "") -> list[HookSettings]:
        """`subject` is the tool's name, or the edited path from the top of the project."""
        hooks = (hook for hook in self._config.settings.hooks if hook.on == point)
        return [hook for hook in hooks if not subject or _matches(subject, hook.match)]

    async def before_tool(self, call: ev.CallMade, folder: str) -> HookOutcome:
        """Once for each call, however often that is looked at. Its paths start at `folder` of the project."""
        if not self.at("before_tool"):
            return HookOutcome()
        if (key := (call.session, call.seq)) in self._refusals:
            return HookOutcome(self._refusals[key])
        outcome = await self.run("before_tool", call := call.unwrapped(), call.name, folder)
        self._refusals[key] = outcome.refusal
        return outcome

    async def run(self, point: HookPoint, event: ev.Event, subject: str = "", folder: str | None = None) -> HookOutcome:
        outcome, start = HookOutcome(), self._config.folder if folder is None else self._config.project / folder
        file = {"ARIES_FILE": str(self._config.project / subject)} if point == "after_edit" else {}
        if isinstance(event, ev.CallMade) and isinstance(path := event.arguments.get("path"), str) and "\0" not in path:
            file = {"ARIES_FILE": posixpath.normpath(self._config.locate(path, start))}
        for hook in self.at(point, subject):
            given = json.dumps(event.model_dump(mode="json") | {"hook": point, "cwd": str(start)})
            code, said = await self._run(hook, given, file)
            if code == REFUSES and point != "after_run":
                outcome.refusal = clip(said, MAX_TOLD_CHARACTERS) or f"`{one_line(hook.command, 200)}` gave no reason."
                break
            if code != 0:
                ending = f"ran over {hook.timeout:g} s" if code is None else f"failed with exit {code}"
                text = f"The {point} hook `{one_line(hook.command, 80)}` {ending}. {one_line(said, 300)}"
                outcome.notices.append(ev.Notice(text=text.rstrip()))
        return outcome

    async def _run(self, hook: HookSettings, given: str, variables: Mapping[str, str]) -> tuple[int | None, str]:
        """Its exit code, which is None if it took too long, and its stderr."""
        with await asyncio.to_thread(lambda: tempfile.NamedTemporaryFile(prefix="aries-hook-", buffering=0)) as file:
            await asyncio.to_thread(file.write, f"{given}\n".encode())
            script = f"exec <{shlex.quote(file.name)} >/dev/null; {hook.command}"
            environment = {**self._environment, "ARIES_PROJECT": str(self._config.project), **variables}
            async with started(["bash", "-c", script], self._config.project, environment) as process:
                finished = await process.wait(hook.timeout)
        return process.exit_code if finished else None, await process.output()


def _matches(subject: str, pattern: str) -> bool:
    """Any ending of a path will do, so `Makefile` and `src/*.py` are found in every folder."""
    parts = PurePosixPath(subject).parts
    patterns = list(islice(expand_braces(pattern.removeprefix("./").replace("**/", "*")), MAX_ALTERNATIVES))
    return any(fnmatchcase("/".join(parts[start:]), each) for start in range(len(parts)) for each in patterns)
