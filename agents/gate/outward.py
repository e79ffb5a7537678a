"""Judging what leaves the project: addresses, services and foreign tools. It decides, and touches nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...tools import ToolError
from ...tools.common.addresses import Reach, Target, forbidden, target_or_none
from ...tools.common.text import one_line
from ...tools.contract import Send, Service
from ...tools.research.local import InSandbox
from ..config.settings import EDITING_MODES, GateMode
from .exposure import Exposure
from .rules import TOOL, WEB, Rule
from .verdict import BY_RULE, PLAN_MODE, Decision, Verdict, offer


@dataclass(frozen=True)
class Outward:
    """Each method raises ToolError for a denial."""

    rules: Sequence[Rule]
    exposure: Exposure
    mode: GateMode

    def fetch(self, target: Target, reach: Reach, *, again: bool = False) -> Verdict:
        site = target.site
        rules = [rule for rule in self.rules if rule.names_site(target)]
        if reach is Reach.FORBIDDEN:
            raise forbidden(target)
        self._check_site(target)
        # What was opened on loopback may have been the sandbox's page, and not the host's.
        if target.url in self.exposure.opened and (reach is Reach.PUBLIC or (again and not target.is_loopback)):
            return Verdict(Decision.ALLOW, "a page that is open already")
        if site in self.exposure.sites and (reach is Reach.PUBLIC or target.plain_reach):
            return Verdict(Decision.ALLOW, "a site that you have allowed in this session")
        if reach is Reach.PUBLIC:
            if target.url in self.exposure.offered:
                return Verdict(Decision.ALLOW, "an address that the model did not make up")
            return self._unless_allowed(bool(rules), f"opens {site}", WEB + site, site)
        # A rule for the whole web is not meant for the router's settings page.
        named = any("*" not in rule.text.removeprefix(WEB).removesuffix(":*") for rule in rules)
        return self._unless_allowed(named, f"opens {site}, which is on this machine or its network", WEB + site, site)

    def fetch_inside(self, target: Target) -> Verdict:
        """It names no destination, which would clear the host's port as well."""
        self._check_site(target)
        return Verdict(Decision.ALLOW, "a server in the sandbox")

    def service(self, service: Service) -> Verdict:
        effects = {rule.effect for rule in self.rules if rule.names_tool(service.name)}
        if "deny" in effects:
            raise ToolError(f"{BY_RULE} {service.name}.")
        if service.changes and self.mode == "plan":
            raise ToolError(PLAN_MODE)
        if isinstance(service, InSandbox) or not (service.changes or service.destination):
            return Verdict(Decision.ALLOW, service.does)
        if not effects and not service.destination and self.mode in EDITING_MODES:
            return Verdict(Decision.ALLOW, f"{self.mode} mode")
        rule = TOOL + service.name if service.name else ""
        return self._unless_allowed(bool(effects), service.does, rule, service.destination)

    def send(self, send: Send, *, yolo_sends: bool) -> Verdict:
        """No rule covers it."""
        if self.mode == "plan":
            raise ToolError(PLAN_MODE)
        reason = f"writes to {one_line(', '.join(send.recipients), 200)}"
        if self.mode == "yolo" and yolo_sends and not send.doubt:
            return Verdict(Decision.ALLOW, "--yolo and `yolo_sends`")
        return Verdict(Decision.INSIST, reason, warning=send.doubt)

    def command_to(self, destination: str) -> Verdict:
        """A rule for a command does not undo a denial of a site."""
        if target := target_or_none(destination):
            self._check_site(target)
        return self.sending_to(destination)

    def sending_to(self, destination: str) -> Verdict:
        """For what would otherwise run unasked."""
        if not self.exposure.sources or destination in self.exposure.destinations:
            return Verdict(Decision.ALLOW, "", destinations=(destination,))
        reason = (
            f"sends data to a new destination ({one_line(destination, 80)}) after this session has read untrusted "
            f"text from {one_line(', '.join(self.exposure.sources[:3]), 120)}, so no saved rule covers it"
        )
        return Verdict(Decision.ASK, reason, destinations=(destination,))

    def _check_site(self, target: Target) -> None:
        if any(rule.effect == "deny" and rule.names_site(target) for rule in self.rules):
            raise ToolError(f"{BY_RULE} opening {target.site}.")

    def _unless_allowed(self, allowed: bool, does: str, rule: str, destination: str) -> Verdict:
        sending = self.sending_to(destination) if destination else Verdict(Decision.ALLOW, "")
        if not allowed:
            reason = "; ".join(filter(None, [does, sending.reason]))
            return Verdict(Decision.ASK, reason, offer(rule) if rule else (), destinations=sending.destinations)
        return Verdict(sending.decision, sending.reason or f"a rule: {does}", destinations=sending.destinations)
