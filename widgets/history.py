"""Past sessions with their status, age and changes, and the runs of the chosen one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from time import time
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from ..agents.store.summary import SessionSummary
from ..agents.views.describe import dollars, status_word
from ..agents.views.runs import RunSummary
from ..tools.common.text import counted, one_line
from . import content
from .list_pane import ListPane, Row
from .pane import Pane
from .styles import MUTED, STATUS_STYLES, WARN
from .wrapping import Hint, hanging, under

# How many sessions are shown beside the conversation, and how many around the cursor have their runs read.
LISTED_BESIDE, READ_AROUND = 3, 20
RUNS_PREVIEWED, MAX_ANSWER_CHARACTERS = 3, 200

_ACTS = {"r": "resume", "f": "fork", "e": "rename", "d": "delete", "slash": "search"}
_UNITS = (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


class HistoryPane(ListPane[SessionSummary]):
    TITLE, PURPOSE = "History", "past runs here"
    EMPTY = "This project's past runs will appear here, to read again or to go on with."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "act('all')", priority=True),
        *(Binding(key, f"act('{act}')") for key, act in _ACTS.items()),
    ]

    @dataclass
    class Acted(Pane.Request):
        act: str
        session: SessionSummary | None

    @dataclass
    class RunsWanted(Pane.Request):
        sessions: Sequence[SessionSummary]

    def __init__(self) -> None:
        super().__init__()
        self._sessions: Sequence[SessionSummary] = ()
        self._current = self._query = ""
        self._runs: dict[str, Sequence[RunSummary]] = {}
        # When each session whose runs were asked for had last changed.
        self._asked: dict[str, float] = {}

    def on_mount(self) -> None:
        self.set_interval(60, self.redraw)  # For the ages.

    def list_sessions(self, sessions: Sequence[SessionSummary], current: str, query: str = "") -> None:
        if query != self._query:
            self.choose("the first")
        self._sessions, self._current, self._query = sessions, current, query
        self.redraw()

    def show_runs(self, runs: Mapping[str, Sequence[RunSummary]]) -> None:
        self._runs |= runs
        self.redraw()

    def action_act(self, act: str) -> None:
        self.post_message(self.Acted(act, self.chosen))

    def selected(self, value: SessionSummary | None) -> None:
        self.action_act("preview")

    def moved(self) -> None:
        at = self._sessions.index(chosen) if (chosen := self.chosen) else 0
        near = self._sessions[max(at - READ_AROUND, 0) : at + (READ_AROUND if self.is_open else LISTED_BESIDE)]
        if unread := [each for each in near if self._asked.get(each.id) != each.updated]:
            self._asked |= {each.id: each.updated for each in unread}
            self.post_message(self.RunsWanted(unread))

    def summary(self) -> str:
        if self._query:
            return f"“{one_line(self._query, 18)}”"
        return counted(len(self._sessions), "session") if self._sessions else ""

    def keys(self) -> list[Hint]:
        keys = [("Enter", "replay"), ("r", "resume"), ("f", "fork"), ("e", "rename"), ("d", "delete"), ("/", "search")]
        return keys * bool(self._sessions) + [("←", "all")] * bool(self._query)

    def rows(self, width: int) -> Iterator[Row[SessionSummary]]:
        if self._query and not self._sessions:
            yield Row(Content.styled("No past run has those words.", MUTED))
        for session in self._sessions if self.is_open else self._sessions[:LISTED_BESIDE]:
            runs = self._runs.get(session.id, ())
            # A session that was rewound before sessions had that status still has its old one.
            is_rewound = bool(runs) and runs[-1].status == "rewound" and session.status != "running"
            word = "rewound" if is_rewound else status_word(session.status, unproven=session.unproven)
            facts = "".join(f" · {each}" for each in (age(time() - session.updated), _changes(runs)) if each)
            mark = Content.styled("▸ ", "$primary") if session.id == self._current else Content.styled("· ", MUTED)
            lines = [under(mark, Content(session.title) or Content.styled("(no title)", MUTED), width)]
            lines.append(under(Content("  "), _status(word) + Content.styled(facts, MUTED), width))
            if session.passage:
                lines.append(under(Content("  "), Content.styled(one_line(session.passage, 200), "italic"), width))
            yield Row(content.lines(*lines), session.id, session)

    def detail(self, width: int) -> Content:
        if not (session := self.chosen):
            return Content()
        runs = self._runs.get(session.id, ())
        lines = [Content.styled(f"{dollars(session.cost)} · {one_line(session.model, 60)} · {session.id}", MUTED)]
        for run in runs[-RUNS_PREVIEWED:]:
            ending = _status(run.status) + Content.styled(f" · {_changes([run])}" * bool(run.changed), MUTED)
            lines.append(Content.assemble(("> ", "$primary"), (one_line(run.prompt), "bold"), "  ", ending))
        if runs and runs[-1].answer:
            lines.append(Content(f"  {one_line(runs[-1].answer, MAX_ANSWER_CHARACTERS)}"))
        return hanging(content.lines(*lines), width)


def age(seconds: float) -> str:
    return next((f"{seconds // size:.0f}{unit} ago" for unit, size in _UNITS if seconds >= size), "just now")


def _status(word: str) -> Content:
    return Content.styled(word, STATUS_STYLES.get(word, WARN))


def _changes(runs: Sequence[RunSummary]) -> str:
    paths = list(dict.fromkeys(path for run in runs for path in run.changed))
    return counted(len(paths), "file") if paths[1:] else one_line("".join(paths).rpartition("/")[2])
