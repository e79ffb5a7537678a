"""The ways from an entry of the conversation to its trace, its memories and the clipboard."""

from functools import partial

from ....widgets.conversation import ConversationPane
from ....widgets.pane import Pane
from ..clipboard import copy, copy_code
from ..context import Presenter
from .memory import MemoryPresenter


class ConversationPresenter(Presenter):
    def handle(self, request: Pane.Request) -> None:
        ui = self._ui
        match request:
            case ConversationPane.Acted(act="trace", entry=entry):
                ui.lead_to(ui.panes.trace, found=ui.panes.trace.select_step(entry.seq))
            case ConversationPane.Acted(act="memories", entry=entry) if entry.recalled:
                ui.get(MemoryPresenter).light(entry.recalled)
                ui.lead_to(ui.panes.memory, found=True)
            case ConversationPane.Acted(act="memories"):
                ui.app.notify("Nothing was recalled for that turn.")
            case ConversationPane.Acted(act=act, entry=entry):
                ui.do(partial(copy if act == "copy" else copy_code, ui, entry.words))
