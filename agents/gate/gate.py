import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

from ...tools import Intent, Read, Run, ToolError, Write
from ...tools.contract import Network, Unconfined
from ..config import Config
from ..config.settings import GateMode
from .boundary import Boundary
from .denials import refusal
from .places import Places
from .programs import git_subcommand, has_option, only_reads
from .rules import EDIT, MAX_RULE_CHARACTERS, Rule, Rules, allows, denies, narrowest
from .steps import Reading, Step, read_command

# Setting any other variable can change what an allowed program runs.
_HARMLESS_VARIABLES = frozenset({"CI", "NO_COLOR", "FORCE_COLOR", "LANG", "LC_ALL", "TZ", "COLUMNS", "RUST_BACKTRACE"})
_PLAN_MODE = "Plan mode is on, so nothing may be changed. Describe what you would do; the user can then switch modes."


class Decision(IntEnum):
    """In order of strictness."""

    ALLOW = 0
    ASK = 1
    # Only a person can answer: yolo mode does not.
    INSIST = 2
    DENY = 3


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    reason: str
    # For a question: the rules that would spare it next time, if there are any.
    rules: tuple[str, ...] = ()
    # The files that the call plainly changes, and what else it does that cannot be undone.
    changes: tuple[Path, ...] = ()
    warning: str = ""


class Gate:
    def __init__(self, config: Config, boundary: Boundary) -> None:
        self.mode: GateMode = config.mode
        self.rules = Rules(config)
        # Whether commands run in a sandbox.
        self.confined = False
        self._boundary, self._has_project = boundary, config.has_project
        self._granted = config.granted_secrets

    def judge(self, intents: Sequence[Intent]) -> Verdict:
        """The strictest verdict on any part of `intents`. Blocking: it resolves paths."""
        rules, confined = self.rules.all(), self.confined and Unconfined() not in intents
        try:
            verdicts = [verdict for intent in intents for verdict in self._judge(intent, rules, confined)]
        except ToolError as error:
            return Verdict(Decision.DENY, str(error))
        decision = max((each.decision for each in verdicts), default=Decision.ALLOW)
        changes = tuple(path for each in verdicts for path in each.changes)
        if decision is Decision.ASK and self.mode == "yolo":
            return Verdict(Decision.ALLOW, "--yolo", changes=changes)
        deciding = [each for each in verdicts if each.decision >= min(decision, Decision.ASK)]
        offered = [rule for each in deciding for rule in each.rules] if all(each.rules for each in deciding) else []
        return Verdict(
            decision,
            "; ".join(dict.fromkeys(each.reason for each in deciding if each.reason)) or "changes nothing",
            tuple(dict.fromkeys(offered)),
            changes,
            " ".join(dict.fromkeys(each.warning for each in verdicts if each.warning)),
        )

    def _judge(self, intent: Intent, rules: Sequence[Rule], confined: bool) -> Iterator[Verdict]:
        match intent:
            case Read(path):
                self._boundary.resolve(path)
                yield Verdict(Decision.ALLOW, "reads inside the project")
            case Write(path):
                yield self._judge_write(self._boundary.resolve(path, write=True), rules)
            case Run(command):
                yield from self._judge_command(command, rules, confined)
            case Network(implied):
                if confined:  # Without a sandbox every command has the network, and the question would mislead.
                    yield Verdict(Decision.ALLOW if implied else Decision.ASK, "uses the network")
            case Unconfined():
                if self.confined:
                    yield Verdict(Decision.INSIST, "runs outside the sandbox, with all your rights")
            case _ if self.mode == "plan":
                raise ToolError(_PLAN_MODE)
            case _:
                yield Verdict(Decision.ASK if self._has_project else Decision.INSIST, "has unknown effects")

    def _judge_write(self, path: Path, rules: Sequence[Rule]) -> Verdict:
        name = str(self._boundary.shown(path))
        effects = {rule.effect for rule in rules if rule.names_file(name)}
        if self.mode == "plan" or "deny" in effects:
            raise ToolError(_PLAN_MODE if self.mode == "plan" else f"A rule of the user's forbids changing {name}.")
        if not self._has_project:
            return Verdict(Decision.INSIST, f"writes {name}, and there is no project", changes=(path,))
        if effects or self.mode == "auto-edit":
            return Verdict(Decision.ALLOW, "an allowed file" if effects else "auto-edit mode", changes=(path,))
        return Verdict(Decision.ASK, f"writes {name}", _offer(EDIT + glob.escape(name)), (path,))

    def _judge_command(self, command: str, rules: Sequence[Rule], confined: bool) -> Iterator[Verdict]:
        reading = read_command(command)
        places = check_command(reading, self._boundary, confined, self._granted)
        self._check_forbidden(reading, rules)
        yield from (self._judge_write(path, rules) for path in places.redirected)
        allowing = [rule for rule in rules if rule.effect == "allow"]
        allowed = Verdict(Decision.ALLOW, "an allowed command", changes=tuple(places.changed))
        yield replace(allowed, warning=" ".join(filter(None, map(_beyond_undo, reading.steps))))
        if not (self._has_project or confined):
            yield Verdict(Decision.INSIST, "runs a command with no project and no sandbox")
        if any(rule.text == command.strip() for rule in allowing):  # The user has read this very text.
            return
        if not reading.understood or not reading.steps:
            yield Verdict(Decision.ASK, "runs a command that Aries cannot fully read")
        if places.doubt:
            yield Verdict(Decision.ASK, places.doubt)
        for step in reading.steps:
            if not _HARMLESS_VARIABLES.issuperset(step.assignments):
                yield Verdict(Decision.ASK, "runs a command with variables set")
            elif not _changes_folder(step) and not allows(allowing, step):
                offer = _offer(narrowest(step))
                helps = offer and allows([*allowing, Rule("allow", offer[0], "session")], step)
                yield Verdict(Decision.ASK, "runs a command", offer if helps else ())

    def _check_forbidden(self, reading: Reading, rules: Sequence[Rule]) -> None:
        for rule in rules:
            if rule.effect == "deny" and any(denies(rule, step) for step in reading.steps):
                raise ToolError(f"A rule of the user's forbids `{rule.text}`.")
        if self.mode == "plan" and not (reading.understood and all(map(_only_looks, reading.steps))):
            raise ToolError(_PLAN_MODE)


def check_command(
    reading: Reading, boundary: Boundary, confined: bool, granted: frozenset[Path] = frozenset()
) -> Places:
    """Raises ToolError if a hard denial applies."""
    for step in reading.steps:
        if why := refusal(step):
            raise ToolError(why)
    places = Places(boundary, private_tmp=confined, granted=granted)
    places.follow(reading)
    return places


def _changes_folder(step: Step) -> bool:
    return bool(step.words) and step.words[0].text == "cd"


def _only_looks(step: Step) -> bool:
    return only_reads(step) and _HARMLESS_VARIABLES.issuperset(step.assignments)


def _offer(rule: str) -> tuple[str, ...]:
    return (rule,) if rule.isprintable() and len(rule) <= MAX_RULE_CHARACTERS and rule[0] != " " else ()


def _beyond_undo(step: Step) -> str:
    subcommand, rest = git_subcommand(step)
    if subcommand == "clean" and has_option(rest, "-x -X"):
        return "Undo cannot restore the ignored files that this deletes."
    if subcommand == "clean" or (step.program == "find" and {"-delete", "rm"} & set(step.texts)):
        return "Undo cannot restore any ignored, secret or very large file among those that this deletes."
    drops = (subcommand == "stash" and {"drop", "clear"} & set(rest)) or (subcommand == "branch" and "-D" in rest)
    if drops or subcommand in ("push", "reset", "rebase"):
        return "Undo cannot restore git's history, index or stash."
    return ""
