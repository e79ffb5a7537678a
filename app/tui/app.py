"""The App composes the screen and routes keys and messages. The work is the controller's.

Only the composer, the status line and the panes' frames are needed for the first frame. All else loads behind it.
"""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from ...agents.config.keys import DEFAULT_KEYS
from ...agents.errors import AriesError
from ...themes import BUILT_IN, DARK, PANES_STYLESHEET, STYLESHEET
from ...widgets.composer import Composer
from ...widgets.pane import Pane
from ...widgets.pane_layout import PaneLayout
from ...widgets.panes import Panes
from ...widgets.status import StatusLine
from ..starting import loading
from .compat import CrashHandlingApp, install_parser
from .keyboard import Keyboard
from .launch import LaunchOptions

if TYPE_CHECKING:
    from .controller import Controller

SECOND_PRESS_SECONDS = 2


class AriesApp(CrashHandlingApp[AriesError | None]):
    TITLE = "Aries"
    CSS_PATH = STYLESHEET
    AUTO_FOCUS = "Composer"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "interrupt", priority=True),
        Binding("escape", "key('escape')"),
        *(Binding(key, f"key('{action}')", priority=True, id=action) for action, key in DEFAULT_KEYS.items()),
    ]

    controller: "Controller"

    def __init__(self, launch: LaunchOptions) -> None:
        super().__init__()
        self.launch = launch
        self.keys = DEFAULT_KEYS
        self.composer = Composer()
        self.loaded = asyncio.Event()
        # What happened before the controller was there.
        self._early: list[Callable[[], None]] = []
        self._interrupted_at = -float("inf")
        self._is_drawn = False
        theme = BUILT_IN.get(launch.theme, DARK)
        self.register_theme(theme)
        self.theme = theme.name
        self.stylesheet.set_variables(self.get_css_variables())

    def compose(self) -> ComposeResult:
        yield PaneLayout()
        yield self.composer
        yield StatusLine(self.launch.model)

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return {"muted": DARK.variables["muted"]}

    def refresh_css(self, animate: bool = True) -> None:
        """Choosing the first theme would parse the styles a second time before the first frame."""
        if self._is_drawn:
            super().refresh_css(animate)

    def on_mount(self) -> None:
        self.call_after_refresh(self.run_worker, self._load)
        if not self.is_headless:
            loop = asyncio.get_running_loop()
            for number in (signal.SIGTERM, signal.SIGHUP):
                loop.add_signal_handler(number, self.exit)
            loop.add_signal_handler(signal.SIGINT, self._exit_unless_lent)

    async def on_unmount(self) -> None:
        if self.loaded.is_set():
            await self.controller.close()

    async def on_event(self, event: events.Event) -> None:
        if self.loaded.is_set() and isinstance(event, events.Key | events.Paste | events.MouseDown):
            self.controller.note_input()
            if not isinstance(event, events.MouseDown) and not event.is_forwarded:
                await self.controller.letter_guard.take(event)
                return
        await self.deliver(event)

    async def deliver(self, event: events.Event) -> None:
        """To the bindings and the focus as they are now."""
        await super().on_event(event)

    def on_composer_submitted(self, message: Composer.Submitted) -> None:
        self._once_loaded(lambda: self.controller.router.submit(message.text))

    def on_composer_closed(self) -> None:
        self.exit()

    def on_pane_request(self, message: Pane.Request) -> None:
        self._once_loaded(lambda: self.controller.router.route(message))

    def on_text_area_changed(self) -> None:
        if self.loaded.is_set():
            self.controller.completer.look()
            self.controller.note_typing(self.composer.text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Keys do not reach the panes behind a dialog."""
        return not self.screen.is_modal or action != "key"

    async def action_key(self, action: str) -> None:
        if self.loaded.is_set() and action in ("palette", "search_prompts"):
            await self.controller.router.open_at_once(action)
        elif self.loaded.is_set() or action not in ("allow", "deny", "deny_with_draft"):
            self._once_loaded(lambda: self.controller.router.press(action))

    def action_interrupt(self) -> None:
        selected = self.screen.get_selected_text() or self.composer.selected_text
        if selected and self.loaded.is_set() and not self.controller.busy:
            self.controller.router.copy(selected)
        elif time.monotonic() - self._interrupted_at < SECOND_PRESS_SECONDS:
            self.exit()
        else:
            self._interrupted_at = time.monotonic()
            self._once_loaded(lambda: self.controller.interrupt())
            self.notify("Ctrl+C again quits.", timeout=SECOND_PRESS_SECONDS)

    def handle_crash(self, error: Exception) -> None:
        from ...agents.observers.logfile import report_bug

        config = self.controller.ui.config if self.loaded.is_set() else None
        self.exit(AriesError(f"{report_bug(error, config)} `aries --resume` goes on."), 1)

    def _exit_unless_lent(self) -> None:
        if not (self.loaded.is_set() and self.controller.ui.lent):
            self.exit()

    def _once_loaded(self, act: Callable[[], None]) -> None:
        if self.loaded.is_set():
            act()
        else:
            self._early.append(act)

    async def _load(self) -> None:
        self._is_drawn = True
        try:
            with loading():
                config = await asyncio.to_thread(lambda: self.launch.config)
                panes = await self._mount_panes()
                if self.launch.resume:
                    await (await asyncio.to_thread(_load_preview))(panes.conversation, config, self.launch.resume)
                self.controller = (await asyncio.to_thread(_load_controller))(self, self.launch, panes, self.deliver)
                await self.controller.take_screen()
                self.loaded.set()
                self.controller.completer.look()
                while self._early:
                    self._early.pop(0)()
                await self.controller.start()
        except AriesError as error:
            self.exit(error)
        else:
            await self.controller.serve()

    async def _mount_panes(self) -> Panes:
        """In place of the frames that were drawn first."""
        await asyncio.to_thread(_load_panes)
        self.keys = DEFAULT_KEYS | self.launch.config.settings.keys
        self.set_keymap(self.launch.config.settings.keys)
        self.stylesheet.read(PANES_STYLESHEET)
        self.stylesheet.reparse()
        await self.query_one(PaneLayout).fill(list(panes := Panes()))
        return panes


def _load_panes() -> None:
    from ...widgets import approvals, conversation, history, memory, plan, trace  # noqa: F401


def _load_preview() -> Callable[..., Awaitable[None]]:
    from .preview import show_end

    return show_end


def _load_controller() -> "type[Controller]":
    from .controller import Controller

    return Controller


def run_app(launch: LaunchOptions) -> int:
    app = AriesApp(launch)
    install_parser(app.driver_class, Keyboard)
    if failure := app.run():
        raise failure
    return app.return_code or 0
