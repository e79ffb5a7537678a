"""The user's standing answers: which commands, files, sites and tools need not ask, and which are always refused."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.addresses import Target
from ...tools.common.files import make_private, write_atomically
from ..config import Config
from ..errors import StoreError, UsageError
from .programs import LISTS_OR_CHANGES, could_hide_options, git_subcommand, only_reads, risky_words
from .steps import ProgramStep

Effect = Literal["allow", "deny"]
Scope = Literal["session", "project", "settings"]

MAX_RULE_CHARACTERS = 2000
# A rule that ends in this word covers no further arguments.
END = "$"
EDIT, WEB, TOOL = "edit:", "web:", "tool:"

# The beginnings of commands that are the same kind of act whatever follows.
_FAMILY = re.compile(
    r"(?:(?:uv|poetry) run |npx )?(?:pytest|mypy|pyright|ruff (?:check|format)|eslint|tsc|jest|vitest"
    r"|(?:\S*/)?python[\d.]* (?:-m (?:pytest|unittest|mypy)|[\w./][\w./-]*\.py)|node (?:--test|[\w./][\w./-]*\.m?js)"
    r"|make \w[\w-]*|(?:npm|pnpm|yarn) (?:test|run [\w:-]+)|(?:cargo|go) (?:test|build|check|clippy|vet|fmt)"
    r"|git (?:add|commit|fetch))(?= |$)"
)


@dataclass(frozen=True)
class Rule:
    effect: Effect
    text: str
    scope: Scope

    def __post_init__(self) -> None:
        if len(self.text) > MAX_RULE_CHARACTERS or not self.text.isprintable() or not self.words or self.text == END:
            raise UsageError(f"{self.text[:80]!r} is not the start of a command. Write a rule like 'git status'.")

    @cached_property
    def words(self) -> list[str]:
        try:
            return [self.text] if self.text.startswith((EDIT, WEB, TOOL)) else shlex.split(self.text)
        except ValueError:
            return []

    def names_file(self, name: str) -> bool:
        return self.text.startswith(EDIT) and fnmatchcase(name, self.text.removeprefix(EDIT))

    def names_tool(self, name: str) -> bool:
        return self.text.startswith(TOOL) and fnmatchcase(name, self.text.removeprefix(TOOL).strip())

    def names_site(self, target: Target) -> bool:
        """A denial without a port holds for every port."""
        pattern = re.sub(r"^\w+://|/.*", "", self.text.removeprefix(WEB).strip().lower())
        with suppress(UnicodeError):
            pattern = pattern.encode("idna").decode()
        pattern = pattern.replace("[", "[[]")
        names = [target.site, target.authority, f"{target.host}:{target.port}", f"www.{target.site}"]
        names += [target.host, target.host.removeprefix("www.")] if self.effect == "deny" else []
        return self.text.startswith(WEB) and any(fnmatchcase(name, pattern) for name in names)

    def reach(self, step: ProgramStep, start: int) -> int:
        """Where in the step's words this rule ends if it begins at `start`; 0 if it does not fit there."""
        exact = self.words[-1] == END
        wanted = self.words[:-1] if exact else self.words
        words = [word for word in step.words[start:] if word.text != "--no-pager" or word.text in wanted]
        given = words if exact else words[: len(wanted)]
        if [word.text for word in given] != wanted or any(word.dynamic for word in given):
            return 0
        return next(index for index, word in enumerate(step.words) if word is given[-1]) + 1


class Rules:
    """A project's rules and a session's denials are in Aries's data, so a repository cannot bring any. Blocking."""

    def __init__(self, config: Config) -> None:
        settings = config.settings
        self._folder = config.home.folder_of(config.main.repository)
        self._project = _RuleFile(self._folder / "rules.txt", "project")
        self._fixed = [Rule("allow", text.strip(), "settings") for text in settings.allow_commands]
        self._fixed += [Rule("deny", text.strip(), "settings") for text in settings.deny_commands]
        if config.users_check:  # So that it may also be piped into `tail`, say.
            with suppress(UsageError):
                self._fixed.append(Rule("allow", f"{config.users_check} {END}", "settings"))
        # The id of the session in hand, if there is one, and of others whose denials hold as well.
        self.session: Callable[[], str] = lambda: ""
        self.bound_by: Sequence[str] = ()
        # What is not kept: above all what the session allows, which ends when it is left.
        self.of_session: list[Rule] = []

    def all(self) -> list[Rule]:
        return [*self._fixed, *self.of_project(), *self.of_session, *self.denials_of(self.session(), *self.bound_by)]

    def of_project(self) -> list[Rule]:
        return self._project.read()

    def denials_of(self, *sessions: str) -> list[Rule]:
        kept = (rule for session in sessions if session for rule in self._file_of(session).read())
        return list(dict.fromkeys(rule for rule in kept if rule.effect == "deny"))

    def add(self, rule: Rule) -> None:
        if rule.scope != "session":
            self._project.add(rule)
        elif rule.effect == "deny" and self.session():
            self._file_of(self.session()).add(rule)
        else:
            self.of_session = list(dict.fromkeys([*self.of_session, rule]))

    def inherit(self, session: str) -> None:
        """Make the denials of `session` those of the one in hand, too."""
        for rule in self.denials_of(session):
            self.add(rule)

    def leave_session(self) -> None:
        self.of_session = []

    def remove(self, effect: Effect, text: str) -> None:
        found = {rule for rule in self.all() if (rule.effect, rule.text) == (effect, text)}
        if not found or any(rule.scope == "settings" for rule in found):
            where = "It comes from a flag or a settings file; remove it there." if found else "There is no such rule."
            raise UsageError(f"Cannot remove `{text}`. {where}")
        self.of_session = [rule for rule in self.of_session if rule not in found]
        self._project.remove(found)
        if self.session():
            self._file_of(self.session()).remove(found)

    def _file_of(self, session: str) -> "_RuleFile":
        return _RuleFile(self._folder / "denials" / f"{session}.txt", "session")


@dataclass(frozen=True)
class _RuleFile:
    path: Path
    scope: Scope

    def read(self) -> list[Rule]:
        try:
            lines = [line.strip() for line in TextFile.read(self.path).text.split("\n")]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (OSError, ToolError) as error:
            raise UsageError(f"Cannot read the rules in {self.path}: {error}") from None
        rules = []
        for line in lines:
            if found := re.fullmatch(r"(allow|deny)\s+(.+)", line, re.IGNORECASE):
                rules.append(Rule("allow" if found[1].lower() == "allow" else "deny", found[2], self.scope))
            elif line and not line.startswith("#"):
                raise UsageError(f"Each line of {self.path} must begin with allow or deny, unlike {line[:80]!r}.")
        return rules

    def add(self, rule: Rule) -> None:
        self._save([*self.read(), rule])

    def remove(self, unwanted: set[Rule]) -> None:
        if unwanted.intersection(rules := self.read()):
            self._save(rule for rule in rules if rule not in unwanted)

    def _save(self, rules: Iterable[Rule]) -> None:
        text = "".join(f"{rule.effect} {rule.text}\n" for rule in dict.fromkeys(rules))
        try:
            make_private(self.path.parent)
            write_atomically(self.path, text.encode(), new_mode=0o600)
        except OSError as error:
            raise StoreError(f"Cannot write {self.path}: {error.strerror}.") from None


def allows(rules: Sequence[Rule], step: ProgramStep) -> bool:
    """A rule must reach the program itself and every risky argument. So must others reach its wrappers."""
    if not step.words or could_hide_options(step):
        return False
    risky = risky_words(step)
    needed = max([step.starts[-1], *(n for n, word in enumerate(step.words) if any(word is each for each in risky))])
    for start in step.starts:
        reach = max((rule.reach(step, start) for rule in rules), default=0)
        if reach > needed:
            return True
        if start in step.opaque and not reach:
            return False
    return False


def denies(rule: Rule, step: ProgramStep) -> bool:
    """More freely than a rule allows: by any path to the program, and with other arguments in between."""
    first, *rest = (word for word in rule.words if word != END)
    for start in step.starts if step.words else ():
        later = iter(word.text for word in step.words[start + 1 :])
        if PurePosixPath(step.words[start].text).name == PurePosixPath(first).name and all(w in later for w in rest):
            return True
    return False


def narrowest(step: ProgramStep) -> str:
    """The rule to offer for `step`: its kind of command if that is well known, and otherwise exactly this one."""
    start = min([*step.opaque, step.starts[-1]])
    whole = shlex.join(word.text for word in step.words[start:])
    if not risky_words(step):
        if only_reads(step) and step.program != "command" and git_subcommand(step)[0] not in LISTS_OR_CHANGES:
            return " ".join(filter(None, [step.program, git_subcommand(step)[0]]))
        if family := _FAMILY.match(whole):
            return family[0]
    return f"{whole} {END}"
