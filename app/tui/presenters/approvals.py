"""Answers from the Approvals pane, and the rules that an answer can save."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from ....agents import events as ev
from ....agents.config.settings import MODES
from ....agents.errors import UsageError
from ....widgets.approvals import ApprovalsPane
from ....widgets.pane import Pane
from ..context import Action, Presenter, TuiContext

if TYPE_CHECKING:
    from ....agents.gate.rules import Scope

RULE_HELP = (
    "A rule is the start of a command; one that ends in $ takes no more arguments. "
    "edit:GLOB names files, web:HOST sites and tool:NAME tools."
)


class ApprovalsPresenter(Presenter):
    def handle(self, request: Pane.Request) -> None:
        ui = self._ui
        match request:
            case ApprovalsPane.Changed(asking=asking):
                ui.layout.show_asking(asking)
            case ApprovalsPane.Answered():
                ui.go_back()
                if request.question.session:  # A goal's approval is no event of any session.
                    ui.do(partial(_answer, ui, request))
            case ApprovalsPane.ChoiceWanted():
                ui.do(partial(_offer_options if request.question.options else _offer_files, ui, request.question))
            case ApprovalsPane.DraftWanted():
                if ui.panes.approvals.answer(allow=False, words=ui.composer.text):
                    ui.composer.clear()
            case ApprovalsPane.RuleWanted() if request.question.session:
                ui.do(partial(_offer_rules, ui, request.question))


async def _answer(ui: TuiContext, given: ApprovalsPane.Answered) -> None:
    if given.auto:
        ui.agent.set_mode("auto")
        ui.status.show_mode("auto")
        await ui.say(f"In auto mode Aries {MODES['auto']}. `/mode ask` goes back.")
    await ui.runs.answer(given.question, given.allow, given.words, None, given.left_out)


async def _offer_options(ui: TuiContext, question: ev.ApprovalRequested) -> None:
    async def chosen(option: str) -> None:
        ui.go_back()
        await ui.runs.answer(question, True, option, None)

    await ui.pick("Your answer", [(option, "") for option in question.options or ()], "", chosen)


async def _offer_files(ui: TuiContext, question: ev.ApprovalRequested) -> None:
    pane = ui.panes.approvals

    async def chosen(path: str) -> None:
        if pane.question is question:
            pane.toggle(path)

    files = [(path, "left out; choose it to put it back" * (path in pane.left_out)) for path in pane.files]
    await ui.pick("Leave out", files, "Nothing is answered yet.", chosen)


async def _offer_rules(ui: TuiContext, question: ev.ApprovalRequested) -> None:
    async def answer(scope: "Scope") -> None:
        ui.go_back()
        await ui.runs.answer(question, True, "", scope)

    by_key = {
        "s": ("for this session", partial(answer, "session")),
        "p": ("for this project", partial(answer, "project")),
    }
    await confirm_rules(ui, question, by_key)


async def confirm_rules(
    ui: TuiContext, question: ev.ApprovalRequested, by_key: Mapping[str, tuple[str, Action]]
) -> None:
    """Show what "always" would save, before it is saved."""
    if ui.panes.approvals.left_out:
        raise UsageError("With a file left out, these edits can only be allowed once.")
    if not question.rules:
        raise UsageError("No narrow rule would cover this call, so it can only be allowed once.")
    rules = "\n".join([*(f"allow {rule}" for rule in question.rules), "", RULE_HELP])
    await ui.confirm("Allow this, and from now on", rules, by_key)
