"""The App composes the screen and routes keys and messages. The work is the controller's."""

import asyncio
import signal
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType

from ...agents.config import Config
from ...agents.errors import AriesError
from ...themes import DARK, STYLESHEET
from ...widgets.approvals import ApprovalsPane
from ...widgets.composer import Composer
from ...widgets.deck import PANES, Deck
from ...widgets.history import HistoryPane
from ...widgets.memory import MemoryPane
from ...widgets.plan import PlanPane
from ...widgets.status import StatusLine
from ...widgets.trace import TracePane
from . import permissions, slash
from .controller import Controller


class AriesApp(App[AriesError | None]):
    TITLE = "Aries"
    CSS_PATH = STYLESHEET
    AUTO_FOCUS = "Composer"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+y", "answer(True)", priority=True),
        Binding("ctrl+n", "answer(False)", priority=True),
        Binding("ctrl+t", "deny_with_draft", priority=True),
        Binding("ctrl+s", "skip_check", priority=True),
        Binding("ctrl+c", "interrupt", priority=True),
        Binding("escape", "escape"),
        Binding("f1", "help", priority=True),
        *(Binding(pane.KEY, f"go_to('{pane.TITLE}')", priority=True) for pane in PANES),
    ]

    def __init__(self, config: Config, prompt: str | None = None, resume: str | None = None) -> None:
        super().__init__()
        self.register_theme(DARK)
        self.theme = DARK.name
        self.deck, self.composer = Deck(), Composer()
        self.status = StatusLine(config.settings.model, config.mode)
        self.controller = Controller(self, config)
        self._resume = resume
        if prompt:
            self.controller.do(partial(self.controller.send, prompt))

    def compose(self) -> ComposeResult:
        yield self.deck
        yield self.composer
        yield self.status

    def on_mount(self) -> None:
        self.call_after_refresh(self.run_worker, partial(self.controller.serve, self._resume))
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    async def on_unmount(self) -> None:
        await self.controller.close()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste | events.MouseDown) and not event.is_forwarded:
            self.controller.sleep.stir()
        await super().on_event(event)

    def on_composer_submitted(self, message: Composer.Submitted) -> None:
        self.deck.go_to(self.deck.conversation.TITLE, focus=False)
        self.controller.do(slash.action_for(message.text, self.controller))

    def on_composer_closed(self) -> None:
        self.exit()

    def on_approvals_pane_answered(self, message: ApprovalsPane.Answered) -> None:
        self.controller.do(partial(self.controller.answer, message.question, message.allow, message.words))

    def on_approvals_pane_rule_wanted(self, message: ApprovalsPane.RuleWanted) -> None:
        self.controller.do(partial(permissions.offer_rules, self.controller, message.question))

    def on_history_pane_chosen(self, message: HistoryPane.Chosen) -> None:
        self.controller.do(partial(self.controller.resume if message.resume else self.controller.view, message.session))
        if message.resume or not self.deck.conversation.display:
            self._go_back()

    def on_memory_pane_acted(self, message: MemoryPane.Acted) -> None:
        self.controller.do(partial(self.controller.memory.act, message.act, message.node))

    def on_plan_pane_proof_wanted(self, message: PlanPane.ProofWanted) -> None:
        if self.deck.trace.select_call(message.call_id):
            self.deck.go_to(self.deck.trace.TITLE)
        else:
            self.notify("That call is too far back for this pane; `aries trace` has it.")

    def on_plan_pane_waived(self, message: PlanPane.Waived) -> None:
        self.controller.do(partial(self.controller.proof.waive, message.requirement.kind, message.requirement.target))

    def on_plan_pane_addition_wanted(self) -> None:
        self.controller.do(self.controller.proof.ask_for_requirement)

    def on_trace_pane_opened(self, message: TracePane.Opened) -> None:
        self.controller.do(partial(self.controller.proof.show_details, message.span))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Keys do not reach the panes behind a dialog."""
        return not self.screen.is_modal or action not in ("answer", "deny_with_draft", "skip_check", "help", "go_to")

    def action_skip_check(self) -> None:
        self.controller.do(self.controller.proof.skip_check)

    def action_answer(self, allow: bool) -> None:
        self.deck.approvals.answer(allow=allow)

    def action_deny_with_draft(self) -> None:
        if self.deck.approvals.answer(allow=False, words=self.composer.text):
            self.composer.clear()

    def action_interrupt(self) -> None:
        if self.controller.busy:
            self.controller.interrupt()
        elif selected := self.screen.get_selected_text() or self.composer.selected_text:
            self.copy_to_clipboard(selected)
        else:
            self.notify("Ctrl+D or /quit leaves Aries.")

    def action_escape(self) -> None:
        self.controller.interrupt()
        self.controller.do(self.controller.leave_replay)
        self._go_back()

    def action_help(self) -> None:
        self._go_back()
        self.controller.do(slash.action_for("/help", self.controller))

    def action_go_to(self, title: str) -> None:
        """A pane's key leads to it, and from there back to the composer."""
        if self.deck.query_one(f"#{title.lower()}").has_focus_within:
            self._go_back()
        else:
            self.deck.go_to(title)

    def _go_back(self) -> None:
        self.set_focus(self.composer)
        self.deck.go_to(self.deck.conversation.TITLE, focus=False)


def run_app(config: Config, prompt: str | None, resume: str | None) -> int:
    app = AriesApp(config, prompt, resume)
    if failure := app.run():
        raise failure
    return app.return_code or 0
