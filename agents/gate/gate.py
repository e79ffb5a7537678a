import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from ...tools import Intent, Read, Run, ToolError, Write
from ..config import Config
from ..errors import UsageError
from .boundary import Boundary
from .commands import plain_commands

MAX_FOLDERS_FOLLOWED = 64


class Decision(IntEnum):
    """In order of strictness."""

    ALLOW = 0
    ASK = 1
    DENY = 2


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    reason: str


class Gate:
    def __init__(self, config: Config, boundary: Boundary) -> None:
        self._boundary = boundary
        self._yolo = config.yolo
        self._prefixes = [_words(rule) for rule in config.settings.allow_commands]

    def judge(self, intents: Sequence[Intent]) -> Verdict:
        """The strictest verdict on any of `intents`. Blocking: it resolves paths."""
        verdicts = (self._judge(intent) for intent in intents)
        verdict = max(verdicts, key=lambda each: each.decision, default=Verdict(Decision.ALLOW, "changes nothing"))
        return Verdict(Decision.ALLOW, "--yolo") if verdict.decision is Decision.ASK and self._yolo else verdict

    def _judge(self, intent: Intent) -> Verdict:
        try:
            match intent:
                case Read(path):
                    self._boundary.resolve(path)
                    return Verdict(Decision.ALLOW, "reads inside the project")
                case Write(path):
                    return Verdict(Decision.ASK, f"writes {self._shown(self._boundary.resolve(path, write=True))}")
                case Run(command) if self._is_covered(command):
                    return Verdict(Decision.ALLOW, "an allowed command")
                case Run():
                    return Verdict(Decision.ASK, "runs a command")
                case _:
                    return Verdict(Decision.ASK, "has unknown effects")
        except ToolError as error:
            return Verdict(Decision.DENY, str(error))

    def _shown(self, path: Path) -> Path:
        return path.relative_to(self._boundary.project) if path.is_relative_to(self._boundary.project) else path

    def _is_covered(self, command: str) -> bool:
        parts = plain_commands(command)
        # A `cd` may fail or be skipped, so the shell could be in any folder that came before.
        folders = {self._boundary.project}
        for words in parts or []:
            if words[0] == "cd":
                if len(words) != 2 or words[1].startswith(("-", "~")) or set(words[1]) & set("*?[{"):
                    return False
                folders |= {(folder / words[1]).resolve() for folder in folders}
                inside = all(folder.is_relative_to(self._boundary.project) for folder in folders)
                if not inside or len(folders) > MAX_FOLDERS_FOLLOWED:
                    return False
            elif not any(words[: len(prefix)] == prefix for prefix in self._prefixes):
                return False
        return bool(parts)


def _words(rule: str) -> list[str]:
    try:
        if words := shlex.split(rule):
            return words
    except ValueError:
        pass
    raise UsageError(f"{rule!r} is not the start of a command. Write an allowed one like 'git status'.")
