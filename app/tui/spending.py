"""What the session has cost, and how full its window is."""

from typing import TYPE_CHECKING

from ...agents import events as ev
from ...agents.views import describe
from ...tools.common.text import counted, one_line
from ...widgets.status import StatusLine

if TYPE_CHECKING:
    from .controller import Controller


class Meter:
    def __init__(self, status: StatusLine) -> None:
        self._status, self._fullness = status, ""
        self._cost: float | None = 0

    def reset(self) -> None:
        self._fullness = ""
        self.set_cost(0)

    def set_cost(self, cost: float | None) -> None:
        self._cost = cost
        self._status.show_spending(describe.dollars(cost), self._fullness)

    def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.ModelReply) and event.model:
            # Some servers count only what was not cached, or nothing.
            read = event.usage.input if event.usage.input > event.estimate / 2 else event.estimate
            self._fill(read + event.usage.output, event.window)
        elif isinstance(event, ev.EpochStarted) and event.tokens:
            self._fill(event.tokens, event.window)
        if used := ev.spending(event):
            self.set_cost(None if used.cost is None else (self._cost or 0) + used.cost)

    def _fill(self, used: int, window: int) -> None:
        self._fullness = f"context {used / window:.0%}" if window else f"context {used:,}"
        self.set_cost(self._cost)


async def cost(controller: "Controller", _: str) -> None:
    """Show this session's tokens and cost, by model"""
    by_model: dict[str, list[ev.ModelUsed]] = {}
    for event in await controller.agent.store.events(controller.shown_session):
        if used := ev.spending(event):
            where = " in reviews" if isinstance(used, ev.Reviewed) else " in subagents" * (used is not event)
            by_model.setdefault(one_line(used.model) + where, []).append(used)
    if len(by_model) > 1:
        by_model["In all"] = [each for calls in by_model.values() for each in calls]
    lines = [f"{name}: {_summed(calls)}" for name, calls in by_model.items()]
    await controller.say("\n".join(lines) or "No model has been asked in this session yet.", "")


def _summed(used: list[ev.ModelUsed]) -> str:
    read, cached, written = (
        sum(getattr(each.usage, kind) for each in used) for kind in ("input", "cache_read", "output")
    )
    prices = [each.cost for each in used if each.cost is not None]
    price = describe.dollars(sum(prices) if prices else None) + " and some unpriced" * (0 < len(prices) < len(used))
    tokens = f"{read:,} in{f' ({cached:,} cached)' * bool(cached)}, {written:,} out"
    return (
        f"{price} · {counted(len(used), 'call')} · {tokens} · {describe.duration(sum(each.seconds for each in used))}"
    )
