"""From a key, a draft or a pane's request to the action that it stands for."""

from functools import partial
from typing import TYPE_CHECKING

from ...widgets.approvals import ApprovalsPane
from ...widgets.conversation import ConversationPane
from ...widgets.history import HistoryPane
from ...widgets.memory import MemoryPane
from ...widgets.pane import Pane
from ...widgets.pane_layout import TITLES
from ...widgets.plan import PlanPane
from ...widgets.trace import TracePane
from . import copying, drafting, finding, permissions, slash

if TYPE_CHECKING:
    from .controller import Action, Controller


class Router:
    def __init__(self, controller: "Controller") -> None:
        self._controller, self._app, self._panes = controller, controller.app, controller.panes

    def submit(self, text: str) -> None:
        self._app.deck.go_to("Conversation", focus=False)
        self._panes.conversation.follow_the_end()
        self._controller.do(slash.action_for(text, self._controller))

    def copy(self, text: str) -> None:
        self._controller.do(partial(copying.copy, self._controller, text))

    def go_back(self) -> None:
        self._app.composer.screen.set_focus(self._app.composer)
        self._app.deck.go_to("Conversation", focus=False)

    async def open_at_once(self, action: str) -> None:
        """Not as a queued action: the very next key is already meant for the dialog."""
        opening = finding.open_palette if action == "palette" else drafting.search_prompts
        await self._controller.attempt(partial(opening, self._controller))
        self._app.screen.set_focus(next(iter(self._app.screen.query("Input")), self._app.focused))

    def press(self, action: str) -> None:
        """`action` is one of those that have a key."""
        controller, approvals, composer = self._controller, self._panes.approvals, self._app.composer
        errands: dict[str, Action] = {
            "skip_check": controller.proof.skip_check,
            "help": partial(finding.show_manual, controller),
            "palette": partial(finding.open_palette, controller),
            "search_prompts": partial(drafting.search_prompts, controller),
            "editor": partial(drafting.edit_draft, controller),
        }
        if action in errands:
            controller.do(errands[action])
        elif action == "allow" and controller.completer.menu.display:  # It may be covering the preview.
            controller.completer.close()
        elif action in ("allow", "deny"):
            approvals.answer(allow=action == "allow")
        elif action == "deny_with_draft":
            if approvals.answer(allow=False, words=composer.text):
                composer.clear()
        elif action == "zoom":
            self._app.deck.zoom()
        elif action == "collapse":
            self._app.deck.collapse()
            self.go_back()
        elif action == "escape":
            self._escape()
        elif self._app.deck.query_one(f"#{action}").has_focus_within:  # A pane's key also leads back from it.
            self.go_back()
        else:
            self._app.deck.go_to(next(title for title in TITLES if title.lower() == action))

    def route(self, request: Pane.Request) -> None:
        controller, do = self._controller, self._controller.do
        match request:
            case ApprovalsPane.Changed(asking=asking):
                self._app.deck.show_asking(asking)
            case ApprovalsPane.Answered():
                self.go_back()
                answer = controller.goals.answer if controller.goals.is_asking(request.question) else controller.answer
                do(partial(answer, request.question, request.allow, request.words))
            case ApprovalsPane.RuleWanted():
                do(partial(permissions.offer_rules, controller, request.question))
            case PlanPane.Waived(requirement=requirement):
                do(partial(controller.proof.waive, requirement.kind, requirement.target))
            case PlanPane.GoalActed():
                do(partial(controller.goals.act, request.verb, request.goal))
            case PlanPane.AdditionWanted():
                do(controller.proof.ask_for_requirement)
            case TracePane.Opened():
                do(partial(controller.proof.show_details, request.span))
            case MemoryPane.Acted():
                do(partial(controller.memory.act, request.act, request.node))
            case HistoryPane.Acted(act="fork", session=session) if session:
                do(partial(controller.fork, session.id))
                self.go_back()
            case HistoryPane.Acted():
                do(partial(controller.archive.act, request.act, request.session))
                if request.session and (
                    request.act == "resume" or (request.act == "preview" and not self._panes.conversation.display)
                ):
                    self.go_back()
            case _:
                self._follow_link(request)

    def _follow_link(self, request: Pane.Request) -> None:
        panes = self._panes
        match request:
            case PlanPane.ProofWanted():
                self._lead_to(panes.trace, found=panes.trace.select_call(request.call_id))
            case TracePane.Located():
                self._lead_to(panes.conversation, found=panes.conversation.select_call(request.seq))
            case ConversationPane.Acted(act="trace", entry=entry):
                self._lead_to(panes.trace, found=panes.trace.select_step(entry.seq))
            case ConversationPane.Acted(act="memories", entry=entry) if entry.recalled:
                self._controller.memory.light(entry.recalled)
                self._lead_to(panes.memory, found=True)
            case ConversationPane.Acted(act="memories"):
                self._app.notify("Nothing was recalled for that turn.")
            case ConversationPane.Acted(act="copy", entry=entry):
                self.copy(entry.words)
            case ConversationPane.Acted(entry=entry):
                self._controller.do(partial(copying.copy_code, self._controller, entry.words))

    def _lead_to(self, pane: Pane, *, found: bool) -> None:
        if found:
            self._app.deck.go_to(pane.TITLE)
        else:
            self._app.notify(f"{pane.TITLE} has nothing for that. It may be too far back; `aries trace` has all.")

    def _escape(self) -> None:
        if self._controller.completer.menu.display:
            self._controller.completer.close()
            return
        self._controller.interrupt()
        self._controller.do(self._controller.leave_replay)
        self.go_back()
