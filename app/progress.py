"""A run's progress, as lines of text."""

from collections.abc import Callable
from textwrap import indent

from ..agents import events as ev
from ..agents.views import describe


class Progress:
    def __init__(self, tell: Callable[[str], None], prefix: str = "") -> None:
        self._tell = tell
        self._calls: dict[str, str] = {}
        self._experiment = ""
        self._prefix, self._subagents = prefix, dict[str, Progress]()

    def show(self, event: ev.Event, *, quietly: bool) -> None:
        match event:
            case ev.Notice():
                self._tell(f"{event.level}: {event.text}")
            case ev.ModelRetry():
                self._tell(f"warning: {describe.retry_line(event)}")
            case ev.SubagentEvent(event=ev.CallMade() | ev.CallEnded() as inner) if not quietly:
                self._subagents.setdefault(event.call_id, Progress(self._tell, f"{self._prefix}  ")).show(
                    inner, quietly=False
                )
            case ev.CallMade():
                self._calls[event.call_id] = describe.call_line(event)
                if isinstance(event, ev.CheckCalled) and event.name == ev.PROVE:
                    self._experiment = event.call_id
            case ev.CallEnded() if not quietly or event.outcome == "unknown":
                line = self._calls.pop(event.call_id, event.name)
                self._tell(f"{self._prefix}{describe.call_mark(event)} {line}  {describe.outcome(event)}")
            case ev.ModelReply(kind="work") if event.text.strip() and not quietly:
                self._tell(indent(event.text.strip(), self._prefix))
            case _ if not quietly and (remark := self._remark(event)):
                self._tell(f"{self._prefix}· {remark}")

    def _remark(self, event: ev.Event) -> str:
        """What Aries itself is doing."""
        match event:
            case ev.CompactionStarted():
                return describe.COMPACTING
            case ev.ReviewStarted():
                return describe.REVIEWING[event.part]
            case ev.CallStarted() if event.call_id == self._experiment:
                return describe.PROVING
            case ev.RuntimeMessage(summary=text) | ev.AttemptDropped(reason=text):
                return text
        return ""
