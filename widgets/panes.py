"""The panes that the app has. The first frame needs only their titles, so their modules load later."""

from collections.abc import Iterator

from .pane import Pane

# In the order of their tabs.
COLUMN_OF = {
    "Conversation": "main",
    "Plan": "side",
    "Approvals": "main",
    "Trace": "side",
    "Memory": "side",
    "History": "side",
}


class Panes:
    def __init__(self) -> None:
        from . import approvals, conversation, history, memory, plan, trace

        self.conversation = conversation.ConversationPane()
        self.plan = plan.PlanPane()
        self.approvals = approvals.ApprovalsPane()
        self.trace = trace.TracePane()
        self.memory = memory.MemoryPane()
        self.history = history.HistoryPane()

    def __iter__(self) -> Iterator[Pane]:
        return iter(vars(self).values())
