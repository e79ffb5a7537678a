"""Answers from the Approvals pane, and the rules that an answer can save."""

from functools import partial
from typing import TYPE_CHECKING

from ....agents import events as ev
from ....agents.errors import UsageError
from ....widgets.approvals import ApprovalsPane
from ....widgets.pane import Pane
from ..context import Presenter, TuiContext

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
                    ui.do(partial(ui.runs.answer, request.question, request.allow, request.words, None))
            case ApprovalsPane.RuleWanted():
                ui.do(partial(_offer_rules, ui, request.question))


async def _offer_rules(ui: TuiContext, question: ev.ApprovalRequested) -> None:
    """Show what "always" would save, before it is saved."""
    if not question.rules:
        raise UsageError("No narrow rule would cover this call, so it can only be allowed once.")

    async def answer(scope: "Scope") -> None:
        ui.go_back()
        await ui.runs.answer(question, True, "", scope)

    await ui.confirm(
        "Allow this, and from now on",
        "\n".join([*(f"allow {rule}" for rule in question.rules), "", RULE_HELP]),
        {"s": ("for this session", partial(answer, "session")), "p": ("for this project", partial(answer, "project"))},
    )
