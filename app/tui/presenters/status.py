"""The status line: the model, what the session has cost, and how full its window is."""

from ....agents import events as ev
from ....agents.views import describe
from ..context import Presenter


class StatusPresenter(Presenter):
    _fullness = ""
    _cost: float | None = 0

    def reset(self) -> None:
        self._fullness = ""
        self._set_cost(0)
        self._ui.status.show_unproven(False)

    async def after_replay(self) -> None:
        if not self._ui.viewing:
            self._set_cost(self._ui.agent.session.cost)

    async def show(self, event: ev.Event, *, live: bool) -> None:
        self._count(event)
        status = self._ui.status
        match event:
            case ev.RunStarted() | ev.RunFinished():
                status.show_unproven(isinstance(event, ev.RunFinished) and event.unproven)
            case ev.EpochStarted() if live:
                status.show_model(event.model, local=event.local)
            case ev.ReviewStarted() if live:
                status.show_progress(describe.REVIEWING[event.part].lower())
            case ev.Reviewed() if live:
                status.show_progress("")

    def _set_cost(self, cost: float | None) -> None:
        self._cost = cost
        self._ui.status.show_spending(describe.dollars(cost), self._fullness)

    def _count(self, event: ev.Event) -> None:
        if isinstance(event, ev.ModelReply) and event.model:
            # Some servers count only what was not cached, or nothing.
            read = event.usage.input if event.usage.input > event.estimate / 2 else event.estimate
            self._fill(read + event.usage.output, event.window)
        elif isinstance(event, ev.EpochStarted) and event.tokens:
            self._fill(event.tokens, event.window)
        if used := ev.spending(event):
            self._set_cost(None if used.cost is None else (self._cost or 0) + used.cost)

    def _fill(self, used: int, window: int) -> None:
        self._fullness = f"context {used / window:.0%}" if window else f"context {used:,}"
        self._set_cost(self._cost)
