"""The progress of a goal and its subgoals, as lines of text."""

from collections.abc import Callable, Sequence

from ..agents import events as ev
from ..agents.scheduling.describe import standing
from ..agents.scheduling.model import Tree
from ..tools.common.text import one_line
from .progress import Progress


class GoalProgress:
    def __init__(self, tell: Callable[[str], None], *, quietly: bool = False) -> None:
        self._tell, self._quietly = tell, quietly
        self._runs: dict[str, Progress] = {}
        self._told: set[str] = set()

    def show(self, tree: Tree, events: Sequence[ev.Event]) -> None:
        subgoals = {node.goal.session: node for node in tree if node is not tree}
        for event in events:
            label = f"{event.session[:6]}  " if event.session in subgoals else ""
            if label and isinstance(event, ev.RunStarted):
                self.tell_once(f"{label}▸ {one_line(subgoals[event.session].goal.text, 100)}")
            if not label and isinstance(event, ev.CallEnded):  # The lead goes on only after them.
                self._tell_ends(subgoals)
            self._runs.setdefault(event.session, Progress(self._tell, label)).show(event, quietly=self._quietly)
        self._tell_ends(subgoals)
        if tree.goal.paused:
            self.tell_once("It is paused.")

    def tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._tell(text)

    def _tell_ends(self, subgoals: dict[str, Tree]) -> None:
        for session, node in subgoals.items():
            if node.goal.is_over and (session in self._runs or not node.goal.runs):
                self.tell_once(f"{session[:6]}  {standing(node, 600)}")
