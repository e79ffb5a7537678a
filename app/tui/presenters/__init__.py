"""What keeps each part of the screen current."""

from .approvals import ApprovalsPresenter
from .conversation import ConversationPresenter
from .dreams import IdleDreamer
from .goals import GoalPresenter
from .history import HistoryPresenter
from .memory import MemoryPresenter
from .notices import NoticePresenter
from .plan import PlanPresenter
from .status import StatusPresenter
from .theme import ThemeManager
from .trace import TracePresenter
from .welcome import WelcomePresenter

PRESENTERS = (
    StatusPresenter,
    ConversationPresenter,
    PlanPresenter,
    ApprovalsPresenter,
    TracePresenter,
    MemoryPresenter,
    HistoryPresenter,
    WelcomePresenter,
    GoalPresenter,
    NoticePresenter,
    IdleDreamer,
    ThemeManager,
)
