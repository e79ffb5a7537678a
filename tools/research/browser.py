"""One tab of the system's Chromium, with a fresh profile, that goes only where the gate lets it."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..common.addresses import Route, target_or_none
from ..common.errors import ToolError, missing_extra
from ..common.text import one_line
from ..contract import ToolContext
from .proxy import BrowserProxy
from .settings import ResearchSettings

if TYPE_CHECKING:
    from playwright.async_api import CDPSession, ConsoleMessage, Dialog, Page

MAX_ERRORS = 10
PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)

_FLAGS = (
    # Chromium's own calls to its maker go nowhere. Only the tab is given the real proxy.
    "--proxy-server=http://nowhere.invalid",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Or WebRTC would go around the proxy.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_ONE_TAB = "window.open = (url) => { if (url) location.assign(url); return null; }"


class Browser:
    def __init__(self) -> None:
        self._page: Page | None = None
        self._closing = asyncio.Event()
        self._proxy = BrowserProxy(enclosed=False)
        self._turn = asyncio.Lock()
        self._remarks: list[str] = []
        self._errors: list[str] = []
        self.refusal = ""

    @property
    def site(self) -> str:
        """Empty unless a web page is open."""
        target = target_or_none(self._page.url) if self._page and not self._page.is_closed() else None
        return target.site if target else ""

    @property
    def is_inside(self) -> bool:
        """Whether the open page, with all its frames, comes from the sandbox."""
        targets = [target_or_none(frame.url) for frame in self._page.frames] if self._page and self.site else []
        return bool(targets) and all(target.site in self._proxy.inner for target in targets if target)

    @asynccontextmanager
    async def tab(self, context: ToolContext, *, starting: Route | None = None) -> AsyncIterator["Page"]:
        """`starting` is where a new page is about to be opened."""
        async with self._turn, self._tab(context, starting) as page:
            yield page

    @asynccontextmanager
    async def _tab(self, context: ToolContext, starting: Route | None) -> AsyncIterator["Page"]:
        if not starting and not self.site:
            raise ToolError("No page is open. Call browser_open first.")
        self.refusal = ""
        if starting:
            self._errors.clear()
            # The proxy cannot tell which page a request is from, so the sandbox's pages share a profile with no others.
            if not self._page or self._page.is_closed() or starting.inside != self._proxy.enclosed:
                await self._start(context, enclosed=starting.inside)
        assert self._page
        self._proxy.context = context
        from playwright.async_api import Error

        seconds = context.settings(ResearchSettings).web.timeout
        try:
            async with asyncio.timeout(seconds * 2):
                yield self._page
        except TimeoutError:
            self.shut()
            raise ToolError("The page hangs, so the browser was closed. browser_open starts it again.") from None
        except Error as error:
            raise ToolError(self.refusal or f"The browser failed: {_cause(error)}") from None

    def shut(self) -> None:
        self._closing.set()
        self._page = None

    def take_remarks(self) -> list[str]:
        """What the page did that its outline does not show."""
        barred = one_line(", ".join(sorted(self._proxy.barred)), 200)
        why = "which the user has not allowed" if self._proxy.enclosed else "which is private"
        remarks = [*self._remarks[:5], *([f"The page was kept from {barred}, {why}."] if barred else [])]
        remarks += self._errors[:MAX_ERRORS] + ["There were more errors."] * (len(self._errors) > MAX_ERRORS)
        self._remarks.clear()
        self._errors.clear()
        self._proxy.barred.clear()
        return remarks

    async def _start(self, context: ToolContext, *, enclosed: bool) -> None:
        try:
            playwright = await asyncio.to_thread(import_module, "playwright.async_api")
        except ImportError:
            raise ToolError(missing_extra("The browser", "browser")) from None
        program = await asyncio.to_thread(_program, context)
        self.shut()
        self._proxy = BrowserProxy(enclosed=enclosed)
        ready: asyncio.Future[Page] = asyncio.get_running_loop().create_future()
        closing = self._closing = asyncio.Event()

        async def live() -> None:
            try:
                async with AsyncExitStack() as stack:
                    page = await self._launch(stack, playwright, program, context)
                    if not ready.done():
                        ready.set_result(page)
                        await closing.wait()
            except Exception as error:
                if not ready.done():
                    ready.set_exception(ToolError(f"{program} did not start: {_cause(error)}"))

        context.keep_running(live())
        self._page = await ready

    async def _launch(self, stack: AsyncExitStack, playwright: Any, program: str, context: ToolContext) -> "Page":
        proxy = self._proxy
        way_out = await proxy.open()
        stack.push_async_callback(proxy.close)
        driver = await stack.enter_async_context(playwright.async_playwright())
        browser = await driver.chromium.launch(
            executable_path=program,
            args=_FLAGS,
            env=dict(context.environment),
            chromium_sandbox=os.geteuid() != 0,  # Chromium will not start as root with it.
        )
        stack.push_async_callback(browser.close)
        profile = await browser.new_context(accept_downloads=False, proxy=way_out)
        await profile.add_init_script(_ONE_TAB)
        profile.set_default_timeout(context.settings(ResearchSettings).web.timeout * 1000)
        page: Page = await profile.new_page()
        page.on("dialog", self._dismiss)
        page.on("console", self._hear)
        page.on("pageerror", lambda error: self._note_error(f"Uncaught {error.stack or error.message}"))
        # Playwright's own routes do not see redirects.
        session = await profile.new_cdp_session(page)
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        session.on("Fetch.requestPaused", lambda paused: self._judge(session, proxy, frame, paused))
        await session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
        # A page that is being worked on must show its last edit.
        await session.send("Network.enable")
        await session.send("Network.setCacheDisabled", {"cacheDisabled": True})
        await session.send("Network.setBypassServiceWorker", {"bypass": proxy.enclosed})
        profile.on("page", self._close_other)
        return page

    async def _judge(self, session: "CDPSession", proxy: BrowserProxy, main_frame: str, paused: dict[str, Any]) -> None:
        from playwright.async_api import Error

        url, request = paused["request"]["url"], {"requestId": paused["requestId"]}
        with suppress(Error):  # The page has gone.
            try:
                if paused["frameId"] == main_frame:
                    await proxy.admit(url)
            except ToolError as error:
                self.refusal = f"The page leads to {one_line(url, 500)}. {error}"
                await session.send("Fetch.failRequest", request | {"errorReason": "Aborted"})
            else:
                await session.send("Fetch.continueRequest", request)

    def _hear(self, message: "ConsoleMessage") -> None:
        url, line = message.location["url"], message.location["lineNumber"]
        if message.type in ("error", "assert") and not url.endswith("/favicon.ico"):  # Chromium asks for that unbidden.
            place = f"{url}:{line + 1}" if line else url
            self._note_error(f"{one_line(message.text, 250)} ({place})" if place else message.text)

    def _note_error(self, text: str) -> None:
        """Only for a page on this machine. Those of other people's sites would be noise."""
        target = target_or_none(self._page.url) if self._page else None
        error = f"Console error: {one_line(text, 400)}"
        if target and target.is_loopback and error not in self._errors and len(self._errors) <= MAX_ERRORS:
            self._errors.append(error)

    async def _close_other(self, page: "Page") -> None:
        from playwright.async_api import Error

        self._remarks.append("The page opened another tab, which was closed.")
        with suppress(Error):
            await page.close()

    async def _dismiss(self, dialog: "Dialog") -> None:
        from playwright.async_api import Error

        self._remarks.append(f"A dialog was dismissed: {one_line(dialog.message, 200)}")
        with suppress(Error):
            await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())


def _program(context: ToolContext) -> str:
    chosen, path = context.settings(ResearchSettings).web.chromium, context.environment.get("PATH")
    for name in [chosen] if chosen else PROGRAMS:
        if found := shutil.which(name, path=path):
            return found
    raise ToolError(
        f"There is no {chosen or 'Chromium'}. Install it (`apt install chromium`), or set `chromium` under [web]."
    )


def _cause(error: Exception) -> str:
    return one_line(str(error).strip().partition("\n")[0], 200)
