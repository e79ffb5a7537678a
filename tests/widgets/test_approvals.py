"""The pane by itself, with no agent."""

import pytest
from textual.app import App

from aries.agents import events as ev
from aries.tools import Preview
from aries.widgets.approvals import ApprovalsPane
from support.harness import eventually

QUESTION = ev.ApprovalRequested(
    call_id="a", name="bash", reason="runs a command", preview=Preview(kind="command", text="make"), digest="d"
)


class Host(App):
    def __init__(self):
        super().__init__()
        self.pane, self.answers = ApprovalsPane(), []

    def compose(self):
        yield self.pane

    def on_pane_request(self, message):
        if isinstance(message, ApprovalsPane.Answered):
            self.answers.append(message.allow)


@pytest.mark.parametrize(("key", "allowed"), [("y", True), ("n", False)])
async def test_a_letter_answers_once_and_only_a_question_that_has_been_shown(key, allowed):
    async with (app := Host()).run_test() as pilot:
        app.pane.ask(QUESTION)
        assert not app.pane.answer(allow=True)
        await eventually(lambda: app.pane.answerable)
        app.pane.query_one("VerticalScroll").focus()
        await pilot.press("enter", key, key)
        assert app.answers == [allowed]
