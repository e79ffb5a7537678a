"""One tab of the system's Chromium, with a fresh profile, that goes only where the gate lets it."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..common.addresses import Reach, Target, route_to, target_or_none
from ..common.errors import ToolError, missing_extra
from ..common.text import one_line
from ..contract import ToolContext
from .settings import ResearchSettings

if TYPE_CHECKING:
    from playwright.async_api import CDPSession, Dialog, Page

CONNECT_SECONDS = 10
CHUNK_BYTES = 65_536
PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)

# Chromium would describe each form of a page to this service.
_CHROMIUMS_OWN = "content-autofill.googleapis.com"
_HOP_HEADERS = (b"connection:", b"proxy-connection:", b"keep-alive:")
_Way = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_FLAGS = (
    # Chromium's own calls to its maker go nowhere. Only the tab is given the real proxy.
    "--proxy-server=http://nowhere.invalid",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Or WebRTC would go around the proxy.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_ONE_TAB = "window.open = (url) => { if (url) location.assign(url); return null; }"


class BrowserProxy:
    """On loopback. All of the browser's traffic passes it, so that no part of a page reaches a barred address."""

    def __init__(self) -> None:
        # The private sites that the gate has let the browser open, and the sites that a page was kept from.
        self.admitted: set[str] = set()
        self.barred: set[str] = set()
        self._relays: set[asyncio.Task[None]] = set()

    async def open(self) -> str:
        """Returns its address."""
        self._server = await asyncio.start_server(self._enter, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        self._server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def _enter(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._relays.add(relay := asyncio.create_task(self._pass(reader, writer)))
        relay.add_done_callback(self._relays.discard)

    async def _pass(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Whatever goes wrong, the browser sees a closed connection."""
        try:
            with suppress(OSError, ValueError, EOFError, ToolError, asyncio.LimitOverrunError):
                first, *headers = (await reader.readuntil(b"\r\n\r\n")).split(b"\r\n")
                method, address, version = first.decode().split()
                tunnels = method == "CONNECT"
                scheme = "http" if address.endswith(":80") else "https"
                far_reader, far_writer = await self._connect(Target.of(f"{scheme}://{address}" if tunnels else address))
                try:
                    if tunnels:
                        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    else:  # One request for each connection, since the next could be for another site.
                        path = "/" + address.split("/", 3)[3]
                        kept = [line for line in headers if not line.lower().startswith(_HOP_HEADERS)]
                        far_writer.write(
                            b"\r\n".join([f"{method} {path} {version}".encode(), b"Connection: close", *kept])
                        )
                    await _relay((reader, far_writer), (far_reader, writer), closes=not tunnels)
                finally:
                    far_writer.close()
        finally:
            writer.close()

    async def _connect(self, target: Target) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if target.host == _CHROMIUMS_OWN:
            raise ConnectionError(target.site)
        try:
            route = await asyncio.to_thread(route_to, target)
            if route.reach is not Reach.PUBLIC and target.site not in self.admitted:
                raise ToolError(target.site)
        except ToolError:
            self.barred.add(target.site)
            raise
        for address in route.addresses[:4]:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, target.port), CONNECT_SECONDS)
        raise ConnectionError(target.site)


async def _relay(out: _Way, back: _Way, *, closes: bool) -> None:
    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, says_close: bool = False) -> None:
        with suppress(OSError):
            if says_close:  # Or the browser might send the next site's request down this connection.
                writer.write(await reader.readline() + b"Connection: close\r\nProxy-Connection: close\r\n")
            while chunk := await reader.read(CHUNK_BYTES):
                writer.write(chunk)
                await writer.drain()

    both = [asyncio.create_task(copy(*out)), asyncio.create_task(copy(*back, says_close=closes))]
    try:
        await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for way in both:
            way.cancel()
        await asyncio.gather(*both, return_exceptions=True)


class Browser:
    def __init__(self) -> None:
        self._page: Page | None = None
        self._closing = asyncio.Event()
        self._proxy = BrowserProxy()
        self._turn = asyncio.Lock()
        # The call under way, or the last one: a page may move on by itself between calls.
        self._context: ToolContext | None = None
        self._remarks: list[str] = []
        self.refusal = ""

    @property
    def site(self) -> str:
        """Empty unless a web page is open."""
        target = target_or_none(self._page.url) if self._page and not self._page.is_closed() else None
        return target.site if target else ""

    @asynccontextmanager
    async def tab(self, context: ToolContext, *, starting: bool = False) -> AsyncIterator["Page"]:
        async with self._turn, self._tab(context, starting) as page:
            yield page

    @asynccontextmanager
    async def _tab(self, context: ToolContext, starting: bool) -> AsyncIterator["Page"]:
        if not starting and not self.site:
            raise ToolError("No page is open. Call browser_open first.")
        self._context, self.refusal = context, ""
        if not self._page or self._page.is_closed():
            await self._start(context)
        assert self._page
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
        remarks = [*self._remarks[:5], *([f"The page was kept from {barred}, which is private."] if barred else [])]
        self._remarks.clear()
        self._proxy.barred.clear()
        return remarks

    async def _start(self, context: ToolContext) -> None:
        try:
            playwright = await asyncio.to_thread(import_module, "playwright.async_api")
        except ImportError:
            raise ToolError(missing_extra("The browser", "browser")) from None
        program = await asyncio.to_thread(_program, context)
        self.shut()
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
        proxy = self._proxy = BrowserProxy()
        address = await proxy.open()
        stack.push_async_callback(proxy.close)
        driver = await stack.enter_async_context(playwright.async_playwright())
        browser = await driver.chromium.launch(
            executable_path=program,
            args=_FLAGS,
            env=dict(context.environment),
            chromium_sandbox=os.geteuid() != 0,  # Chromium will not start as root with it.
        )
        stack.push_async_callback(browser.close)
        profile = await browser.new_context(accept_downloads=False, proxy={"server": address, "bypass": "<-loopback>"})
        await profile.add_init_script(_ONE_TAB)
        profile.set_default_timeout(context.settings(ResearchSettings).web.timeout * 1000)
        page: Page = await profile.new_page()
        page.on("dialog", self._dismiss)
        # Playwright's own routes do not see redirects.
        session = await profile.new_cdp_session(page)
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        session.on("Fetch.requestPaused", lambda paused: self._judge(session, frame, paused))
        await session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
        profile.on("page", self._close_other)
        return page

    async def _judge(self, session: "CDPSession", main_frame: str, paused: dict[str, Any]) -> None:
        from playwright.async_api import Error

        assert self._context
        url, request = paused["request"]["url"], {"requestId": paused["requestId"]}
        with suppress(Error):  # The page has gone.
            try:
                if paused["frameId"] == main_frame and (route := await self._context.admit(url)).reach is Reach.PRIVATE:
                    self._proxy.admitted.add(route.target.site)
            except ToolError as error:
                self.refusal = f"The page leads to {one_line(url, 500)}. {error}"
                await session.send("Fetch.failRequest", request | {"errorReason": "Aborted"})
            else:
                await session.send("Fetch.continueRequest", request)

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
