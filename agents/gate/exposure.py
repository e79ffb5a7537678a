"""What a session has read from outside and where it has sent things, as a fold over its events."""

import re
from collections.abc import Iterable

from ...tools.common.addresses import target_or_none, targets_in
from ...tools.contract import Intent, Network, Read, Run, Unconfined, Write
from .. import events as ev
from ..messages import Json

MAX_SOURCES = 20

# Programs that fetch pages or mail, and files that hold them.
_FETCHED = re.compile(r"\b(?:curl|wget|gh|glab|lynx|w3m|mutt|notmuch)\b|://|\.(?:eml|mbox|html?)\b")


def reach_outside(intents: Iterable[Intent]) -> bool:
    """Whether the call may show the model text from the web, mail or a tool that Aries cannot vouch for."""
    return any(map(_reaches_outside, intents))


def _reaches_outside(intent: Intent) -> bool:
    match intent:
        case Read(text) | Write(text) | Run(text):
            return bool(_FETCHED.search(text))
        case Network(implied=True) | Unconfined():  # The command itself is judged.
            return False
    return True


class Exposure:
    def __init__(self) -> None:
        # Whose untrusted text it has read.
        self.sources: tuple[str, ...] = ()
        # Those that the user has named, and those that a call has been cleared for.
        self.destinations: set[str] = set()
        # Addresses that the model did not make up: the user's, a search's, and a page's links within its site.
        self.offered: set[str] = set()
        self.opened: set[str] = set()
        # Those that the user was asked about, and allowed.
        self.sites: set[str] = set()
        self._allowed_call = ""

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted(delegated=True):
                pass
            case ev.RunStarted(prompt=text) | ev.UserMessage(text=text):
                for target in targets_in(text, loosely=True) if "/" in text or "www." in text else ():
                    self.offered.add(target.url)
                    self.destinations.add(target.site)
            case ev.EpochStarted():
                self._read(*event.untrusted)
                self.destinations.update(event.destinations)
                self.sites.update(event.sites)
            case ev.Approval(by="user", decision="allowed"):
                self._allowed_call = event.call_id.rpartition(".")[2]  # A subagent's has its parent's id before it.
            case ev.CallStarted():
                self.destinations.update(event.destinations)
                self.sites.update(event.destinations if event.call_id == self._allowed_call else ())
            case ev.CallEnded():
                self._read(event.source)
                for each in event.evidence:
                    self.offered.update(each.facts.get("offers", ()))
                    if each.kind == "url" and each.ok and (page := target_or_none(each.target)):
                        self.opened.add(page.url)
            case ev.RuntimeMessage():
                self._read(event.source)
            # A subagent's prompt is a model's words, so it names nothing.
            case ev.SubagentEvent(event=ev.CallStarted() | ev.CallEnded() as inner):
                self.apply(inner)

    def carried(self) -> Json:
        """What a resume must know although it does not read back that far."""
        places = {"destinations": tuple(sorted(self.destinations)), "sites": tuple(sorted(self.sites))}
        return places | {"untrusted": self.sources}

    def _read(self, *sources: str) -> None:
        self.sources = tuple(dict.fromkeys(filter(None, (*self.sources, *sources))))[:MAX_SOURCES]
