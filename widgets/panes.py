from collections.abc import Iterator

from .approvals import ApprovalsPane
from .conversation import ConversationPane
from .history import HistoryPane
from .memory import MemoryPane
from .pane import Pane
from .plan import PlanPane
from .trace import TracePane


class Panes:
    def __init__(self) -> None:
        self.conversation, self.plan, self.approvals = ConversationPane(), PlanPane(), ApprovalsPane()
        self.trace, self.memory, self.history = TracePane(), MemoryPane(), HistoryPane()

    def __iter__(self) -> Iterator[Pane]:
        return iter((self.conversation, self.plan, self.approvals, self.trace, self.memory, self.history))
