import glob
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...tools import Intent, Read, Run, ToolError, Write
from ...tools.common import addresses
from ...tools.common.addresses import Reach, Route, Target
from ...tools.common.text import in_folder
from ...tools.contract import Delegate, Fetch, Network, Send, Service, Unconfined
from ..config import Config
from ..config.settings import EDITING_MODES, GateMode
from .boundary import Boundary
from .denials import refusal
from .exposure import Exposure
from .outward import Outward
from .places import Places
from .programs import git_subcommand, only_reads
from .rules import EDIT, Rule, Rules, allows, denies, narrowest
from .steps import ProgramStep, Reading, read_command
from .verdict import BY_RULE, PLAN_MODE, Decision, Verdict, offer

# Setting any other variable can change what an allowed program runs.
_HARMLESS_VARIABLES = frozenset({"CI", "NO_COLOR", "FORCE_COLOR", "LANG", "LC_ALL", "TZ", "COLUMNS", "RUST_BACKTRACE"})


class Gate:
    def __init__(self, config: Config, boundary: Boundary) -> None:
        self.mode: GateMode = config.mode
        self.rules = Rules(config)
        # Whether commands run in a sandbox.
        self.confined = False
        # Whether an address means a server in that sandbox, and the ports for which it has ever been so. It blocks.
        self.is_inside: Callable[[Target], bool] = lambda _: False
        self._inner_ports: set[int] = set()
        self.exposure = Exposure()
        # The names that have turned out to be private.
        self._private: set[str] = set()
        self._boundary, self._has_project = boundary, config.has_project
        self._granted, self._yolo_sends = config.granted_secrets, config.settings.yolo_sends
        self._users_check = config.users_check

    def judge(self, intents: Sequence[Intent]) -> Verdict:
        """The strictest verdict on any part of `intents`. Blocking: it resolves paths and names."""
        rules, confined = self.rules.all(), self.confined and Unconfined() not in intents
        offline = not any(isinstance(intent, Network) for intent in intents)
        try:
            verdicts = [verdict for intent in intents for verdict in self._judge(intent, rules, confined, offline)]
        except ToolError as error:
            return Verdict(Decision.DENY, str(error))
        decision = max((each.decision for each in verdicts), default=Decision.ALLOW)
        destinations = tuple(place for each in verdicts for place in each.destinations)
        if decision is Decision.ASK and self.mode == "yolo":
            return Verdict(Decision.ALLOW, "--yolo", destinations=destinations)
        if decision is Decision.ASK and self._is_users_check(intents):
            return Verdict(Decision.ALLOW, "the user's own check", destinations=destinations)
        deciding = [each for each in verdicts if each.decision >= min(decision, Decision.ASK)]
        offered = [rule for each in deciding for rule in each.rules] if all(each.rules for each in deciding) else []
        return Verdict(
            decision,
            "; ".join(dict.fromkeys(each.reason for each in deciding if each.reason)) or "changes nothing",
            tuple(dict.fromkeys(offered)),
            " ".join(dict.fromkeys(each.warning for each in verdicts if each.warning)),
            destinations,
        )

    def admitting(self, intents: Sequence[Intent]) -> Callable[[Target], Route]:
        """The judge of each address that a cleared call goes on to, by a redirect or a click. It blocks."""
        sites = {Target.of(each.url).site for each in intents if isinstance(each, Fetch)}
        sites |= {each.destination for each in intents if isinstance(each, Service)}
        judged_private = set(self._private)

        def admit(target: Target) -> Route:
            if self._leads_inside(target):
                self._require(target, inside=True)
                return Route(target, (), Reach.PRIVATE, inside=True)
            # The call may have been cleared for a server in the sandbox that has since died, and not for the host's.
            if target.site not in sites or (target.is_loopback and target.port in self._inner_ports):
                self._require(target)
            route = addresses.route_to(target)
            if route.reach is Reach.PRIVATE and not target.plain_reach and target.host not in judged_private:
                self._private.add(target.host)
                self._require(target)
            return route

        return admit

    def _is_users_check(self, intents: Sequence[Intent]) -> bool:
        def is_part(intent: Intent) -> bool:
            if isinstance(intent, Run):
                return in_folder(intent.folder, intent.command.strip()) == self._users_check
            return isinstance(intent, Network) and intent.implied

        return bool(self._users_check) and any(isinstance(each, Run) for each in intents) and all(map(is_part, intents))

    def _leads_inside(self, target: Target) -> bool:
        if inside := self.is_inside(target):
            self._inner_ports.add(target.port)
        return inside

    def _require(self, target: Target, *, inside: bool = False) -> None:
        """Raises ToolError unless it may be opened unasked."""
        outward = Outward(self.rules.all(), self.exposure, self.mode)
        try:
            verdict = outward.fetch_inside(target) if inside else outward.fetch(target, self._reach(target, outward))
        except ToolError as error:
            raise ToolError(f"Denied: {error}") from None
        if verdict.decision is not Decision.ALLOW and self.mode != "yolo":
            raise ToolError(f"That {verdict.reason}. Call again with that address, and the user will be asked.")

    def _judge(self, intent: Intent, rules: Sequence[Rule], confined: bool, offline: bool) -> Iterator[Verdict]:
        match intent:
            case Read(path):
                self._boundary.resolve(path)
                yield Verdict(Decision.ALLOW, "reads inside the project")
            case Write(path):
                yield self._judge_write(self._boundary.resolve(path, write=True), rules)
            case Run():
                yield from self._judge_command(intent, rules, confined, offline)
            case Unconfined():
                if self.confined:
                    yield Verdict(Decision.INSIST, "runs outside the sandbox, with all your rights")
            case Delegate():
                yield Verdict(Decision.ALLOW, "each of the subagent's calls is judged")
            case _:
                yield from self._judge_outward(intent, Outward(rules, self.exposure, self.mode), confined)

    def _judge_outward(self, intent: Intent, outward: Outward, confined: bool) -> Iterator[Verdict]:
        match intent:
            case Network(implied, destinations):
                if confined:  # Without a sandbox every command has the network, and the question would mislead.
                    yield Verdict(Decision.ALLOW if implied else Decision.ASK, "uses the network")
                yield from map(outward.command_to, destinations)
            case Fetch(url) if self._leads_inside(Target.of(url)):
                yield outward.fetch_inside(Target.of(url))
            case Fetch(url, again):
                target = Target.of(url)
                yield outward.fetch(target, self._reach(target, outward), again=again)
            case Send():
                yield outward.send(intent, yolo_sends=self._yolo_sends)
            case Service():
                yield outward.service(intent)
            case _:
                name = getattr(intent, "name", "")
                verdict = outward.service(Service(name, "has unknown effects", f"the tool {name}"))
                yield verdict if self._has_project else replace(verdict, decision=Decision.INSIST, rules=())

    def _reach(self, target: Target, outward: Outward) -> Reach:
        """A name can carry data to whoever runs its name server, so it is looked up only if it may be opened."""
        if (plain := target.plain_reach) is not None or target.host in self._private:
            return Reach.PRIVATE if plain is None else plain
        if outward.fetch(target, Reach.PUBLIC).decision is not Decision.ALLOW:
            return Reach.PUBLIC
        if (reach := addresses.reach_of(addresses.look_up(target.host))) is Reach.PRIVATE:
            self._private.add(target.host)
        return reach

    def _judge_write(self, path: Path, rules: Sequence[Rule]) -> Verdict:
        name = str(self._boundary.shown(path))
        effects = {rule.effect for rule in rules if rule.names_file(name)}
        if self.mode == "plan" or "deny" in effects:
            raise ToolError(PLAN_MODE if self.mode == "plan" else f"{BY_RULE} changing {name}.")
        if not self._has_project:
            return Verdict(Decision.INSIST, f"writes {name}, and there is no project")
        if effects or self.mode in EDITING_MODES:
            return Verdict(Decision.ALLOW, "an allowed file" if effects else f"{self.mode} mode")
        return Verdict(Decision.ASK, f"writes {name}", offer(EDIT + glob.escape(name)))

    def _judge_command(self, run: Run, rules: Sequence[Rule], confined: bool, offline: bool) -> Iterator[Verdict]:
        reading = read_command(run.command, run.folder)
        places = check_command(reading, self._boundary, confined, self._granted)
        self._check_forbidden(reading, rules)
        yield from (self._judge_write(path, rules) for path in places.redirected)
        allowing = [rule for rule in rules if rule.effect == "allow"]
        warning = "Undo cannot restore git's history, index or stash." * any(map(_rewrites_history, reading.steps))
        is_contained = confined and offline
        if is_contained and self.mode == "auto" and not any(map(_drops_work, reading.steps)):
            yield Verdict(Decision.ALLOW, "auto mode", warning=warning)
            return
        # A variable may hold a secret.
        may_look = (
            is_contained
            and not places.strays
            and not any(word.dynamic for step in reading.steps for word in step.words)
        )
        looks = may_look and all(map(_only_looks, reading.steps))
        yield Verdict(Decision.ALLOW, "only looks, in the sandbox" if looks else "an allowed command", warning=warning)
        if not (self._has_project or confined):
            yield Verdict(Decision.INSIST, "runs a command with no project and no sandbox")
        if any(rule.text == run.command.strip() for rule in allowing):  # The user has read this very text.
            return
        if not reading.understood or not reading.steps:
            yield Verdict(Decision.ASK, "runs a command that Aries cannot fully read")
        if places.doubt:
            yield Verdict(Decision.ASK, places.doubt)
        for step in reading.steps:
            if not _HARMLESS_VARIABLES.issuperset(step.assignments):
                yield Verdict(Decision.ASK, "runs a command with variables set")
            elif not (_changes_folder(step) or (may_look and _only_looks(step)) or allows(allowing, step)):
                rule = offer(narrowest(step))
                helps = rule and allows([*allowing, Rule("allow", rule[0], "session")], step)
                yield Verdict(Decision.ASK, "runs a command", rule if helps else ())

    def _check_forbidden(self, reading: Reading, rules: Sequence[Rule]) -> None:
        for rule in rules:
            if rule.effect == "deny" and any(denies(rule, step) for step in reading.steps):
                raise ToolError(f"{BY_RULE} `{rule.text}`.")
        if self.mode == "plan" and not (reading.understood and all(map(_only_looks, reading.steps))):
            raise ToolError(PLAN_MODE)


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


def _changes_folder(step: ProgramStep) -> bool:
    return bool(step.words) and step.words[0].text == "cd"


def _only_looks(step: ProgramStep) -> bool:
    return only_reads(step) and _HARMLESS_VARIABLES.issuperset(step.assignments)


def _drops_work(step: ProgramStep) -> bool:
    """No checkpoint has it, and git keeps no log of it."""
    subcommand, rest = git_subcommand(step)
    return bool(subcommand == "stash" and {"drop", "clear"} & set(rest)) or (subcommand == "branch" and "-D" in rest)


def _rewrites_history(step: ProgramStep) -> bool:
    return _drops_work(step) or git_subcommand(step)[0] in ("push", "reset", "rebase")
