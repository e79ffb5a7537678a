"""The browser's tools. A page is read as its accessibility outline, in which each element has a ref."""

import asyncio
import base64
import hashlib
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ..code.walk import relative_name
from ..common.addresses import Target
from ..common.errors import ToolError
from ..common.files import write_atomically
from ..common.images import MAX_IMAGE_BYTES
from ..common.paging import page_size, select_page
from ..common.text import one_line
from ..contract import Evidence, Fetch, Image, Intent, Preview, Service, ToolContext, ToolResult, Write
from ..definition import Tool, tool
from .browser import Browser
from .local import InSandbox, first_route
from .reading import Url, show_address

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page

ACTION_MILLISECONDS = 5000
SETTLE_MILLISECONDS = 300
# The longest side that every provider takes.
MAX_IMAGE_PIXELS = 8000

Ref = Annotated[str, Field(pattern=r"^\[?(ref=)?(f\d+)?e\d+\]?$", description="From the outline, such as e5")]


class _Tab:
    def __init__(self) -> None:
        self.browser, self._outline = Browser(), ""

    def acting(self, name: str, does: str) -> list[Intent]:
        site = self.browser.site
        if self.browser.is_inside:
            return [InSandbox(name, f"{does} on a server in the sandbox")]
        return [Service(name, f"{does} on {site or 'the open page'}", site)]

    def show(self, ref: str, words: str = "") -> Preview:
        return Preview(kind="text", text="\n".join(filter(None, [f"{self._line(ref)} on {self.browser.site}", words])))

    async def act(self, context: ToolContext, ref: str, action: Callable[["Locator"], Awaitable[None]]) -> ToolResult:
        async with self.browser.tab(context) as page:
            self._line(ref)
            element = page.locator(f"aria-ref={_bare(ref)}")
            if not await element.count():
                raise ToolError(f"{_bare(ref)} is no longer on the page. browser_read shows it as it is now.")
            await action(element)
            return await self.read(context, page, settling=True)

    async def read(self, context: ToolContext, page: "Page", number: int = 1, *, settling: bool = False) -> ToolResult:
        from playwright.async_api import TimeoutError as SlowError

        if settling:
            await page.wait_for_timeout(SETTLE_MILLISECONDS)
            with suppress(SlowError):  # Some pages never stop loading.
                await page.wait_for_load_state("networkidle", timeout=ACTION_MILLISECONDS)
        if not self.browser.site:
            raise ToolError(self.browser.refusal or "The page could not be loaded.")
        self._outline = await page.aria_snapshot(mode="ai")
        outline = self._outline.replace(" [cursor=pointer]", "")
        shown, pages = select_page(outline, page_size(context) - 100, number, "the outline")
        title = await page.title()
        more = f"Page {number} of {pages}; browser_read has the others." if pages > 1 else ""
        lines = [one_line(title, 120), one_line(page.url, 150), *self.browser.take_remarks(), shown]
        return ToolResult(
            "\n".join(filter(None, lines)),
            ok=not self.browser.refusal,
            data={"url": page.url, "title": title, "outline": shown, "page": number, "pages": pages},
            evidence=[Evidence(kind="url", target=page.url, detail=one_line(title, 60))],
            source=self.browser.site,
            note=f"{self.browser.refusal} {more}".strip(),
        )

    def _line(self, ref: str) -> str:
        if not self.browser.site:
            raise ToolError("No page is open. Call browser_open first.")
        if not (line := next((each for each in self._outline.split("\n") if f"[ref={_bare(ref)}]" in each), "")):
            raise ToolError(f"The outline has no {_bare(ref)}. browser_read shows it again.")
        return one_line(re.sub(r" \[(?:ref=\w+|cursor=pointer|active)\]", "", line).strip(" -:"), 200)


def _bare(ref: str) -> str:
    return ref.strip("[]").removeprefix("ref=")


def browser_tools() -> list[Tool]:
    tab = _Tab()

    @tool(namespace="research", intents=lambda url: [Fetch(url)], preview=show_address)
    async def browser_open(context: ToolContext, url: Url) -> ToolResult:
        """Open a URL in a real browser: for JavaScript, clicks or a form, or to check your page for console errors."""
        route = await first_route(context, url)
        if route.inside:  # Chromium would not say why it has no answer.
            (await context.sandbox.servers.connect(route.target))[1].close()
        async with tab.browser.tab(context, starting=route) as page:
            address = route.target.url + "".join(url.strip().partition("#")[1:])
            # There is no response if only the fragment has changed, and then nothing was loaded.
            response = await page.goto(address, wait_until="domcontentloaded")
            response = response or await page.reload(wait_until="domcontentloaded")
            if response and response.status >= 400:
                failure = Evidence(kind="url", target=url, ok=False, detail=f"HTTP {response.status}")
                return ToolResult(f"{Target.of(url).site} answered {response.status}.", ok=False, evidence=[failure])
            return await tab.read(context, page, settling=True)

    @tool(namespace="research", intents=lambda: ())
    async def browser_read(context: ToolContext, page: Annotated[int, Field(ge=1)] = 1) -> ToolResult:
        """Read the page that is open in the browser, as an outline."""
        async with tab.browser.tab(context) as opened:
            return await tab.read(context, opened, page)

    @tool(
        namespace="research", intents=lambda: tab.acting("browser_click", "clicks"), preview=lambda ref: tab.show(ref)
    )
    async def browser_click(context: ToolContext, ref: Ref) -> ToolResult:
        """Click a link or button in the browser."""

        async def click(element: "Locator") -> None:
            await element.evaluate("node => node.closest('a, form')?.removeAttribute('target')")
            await element.click(timeout=ACTION_MILLISECONDS)

        return await tab.act(context, ref, click)

    @tool(
        namespace="research",
        intents=lambda: tab.acting("browser_type", "types"),
        preview=lambda ref, text, submit: tab.show(ref, text + "\nand then Enter" * submit),
    )
    async def browser_type(
        context: ToolContext, ref: Ref, text: Annotated[str, Field(max_length=100_000)], submit: bool = False
    ) -> ToolResult:
        """Type over a form field in the browser, or choose from a list. `submit` presses Enter."""

        async def enter(element: "Locator") -> None:
            is_list = await element.evaluate("node => node.tagName") == "SELECT"
            await (element.select_option if is_list else element.fill)(text, timeout=ACTION_MILLISECONDS)
            if submit:
                await element.press("Enter", timeout=ACTION_MILLISECONDS)

        return await tab.act(context, ref, enter)

    return [browser_open, browser_read, browser_click, browser_type, _screenshot_tool(tab.browser)]


def _screenshot_tool(browser: Browser) -> Tool:
    @tool(namespace="research", intents=lambda path: [Write(path)] if path else ())
    async def browser_screenshot(context: ToolContext, path: str = "", full_page: bool = False) -> ToolResult:
        """See a screenshot of the browser's page. `path` also saves it as a PNG file."""
        if path and not path.lower().endswith(".png"):
            raise ToolError("The name of a screenshot must end in .png.")
        file = await asyncio.to_thread(context.resolve, path, write=True) if path else None
        async with browser.tab(context) as page:
            image = await page.screenshot(full_page=full_page)
        width, height = int.from_bytes(image[16:20]), int.from_bytes(image[20:24])
        fits = len(image) <= MAX_IMAGE_BYTES and max(width, height) <= MAX_IMAGE_PIXELS
        images = [Image(media_type="image/png", data=base64.b64encode(image).decode())] if fits else []
        size = f"{width}x{height} pixels." + " That is too large to show: leave out `full_page`." * (not fits)
        if not file:
            return ToolResult(f"A screenshot of {browser.site}: {size}", ok=fits, images=images)
        await asyncio.to_thread(write_atomically, file, image)
        name = relative_name(file, context.project)
        evidence = Evidence(kind="file", target=name, digest=hashlib.sha256(image).hexdigest())
        return ToolResult(f"Saved {name}: {size}", data={"path": name}, evidence=[evidence], images=images)

    return browser_screenshot
