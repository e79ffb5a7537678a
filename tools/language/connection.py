"""Messages to and from one server, through pygls. Importing it is slow, so do that off the event loop."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.io_ import run
from pygls.lsp.client import LanguageClient
from pygls.protocol import default_converter

from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import ToolContext
from .process import Output, started
from .servers import Program, ServerError

T = TypeVar("T")

ANSWER_SECONDS = 60
POLL_SECONDS = 0.25
_UNREADABLE = "it sent a message that could not be read"

logging.getLogger("pygls").addHandler(logging.NullHandler())


class UnknownRequestError(ToolError):
    """The server lacks that part of the protocol."""


class Connection:
    """Made off the event loop. A thread reads the server's messages, and runs the handlers of `rpc`."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.rpc = LanguageClient("aries", "1", converter_factory=_converter)
        # Why it has ended, and whether that was by exiting.
        self.failure = ""
        self.has_exited = False
        # That came first, so it stays the reason if the server then exits.
        self._is_garbled = False
        self._ended = asyncio.Event()
        self._opened: Future[None] = Future()
        # What the server owes, and since when. It stays here if the asker gives up, so that a hang is still seen.
        self._owed: dict[Future[Any], float] = {}

    @property
    def silence(self) -> float:
        """For how many seconds the oldest open question has gone unanswered."""
        self._owed = {future: since for future, since in self._owed.items() if not future.done()}
        return max((time.monotonic() - since for since in self._owed.values()), default=0)

    async def live(self, context: ToolContext) -> None:
        """Run the server until it fails, or this is cancelled."""
        try:
            async with started(context, self.program) as process:
                self.rpc.protocol.set_writer(process)  # type: ignore[arg-type]
                threading.Thread(target=self._read, args=(process.output,), daemon=True).start()
                self._opened.set_result(None)
                while not self.failure:
                    if await process.command.wait(POLL_SECONDS) and not self._is_garbled:
                        words = one_line(process.command.recent_lines, 200)
                        self.failure = f"it exited with code {process.command.exit_code}{words and f': {words}'}"
                        self.has_exited = True
                    elif self.silence > ANSWER_SECONDS:
                        self.failure = f"it gave no answer in {ANSWER_SECONDS} s"
        except (OSError, ToolError) as error:
            self.failure = self.failure or f"it could not be started: {one_line(str(error), 200)}"
        finally:
            self.failure = self.failure or "it was stopped"
            self._ended.set()

    async def opened(self) -> None:
        await self.answer(self._opened)

    async def answer(self, future: Future[T]) -> T:
        """Raises ServerError if the server ends first, and ToolError if it declines."""
        self._owed.setdefault(future, time.monotonic())
        loop, done = asyncio.get_running_loop(), asyncio.Event()
        future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(done.set))
        await _first(done.wait(), self._ended.wait())
        if not future.done():
            raise ServerError(self.failure)
        try:
            return future.result()
        except JsonRpcException as error:
            kind = UnknownRequestError if error.code == lsp.ErrorCodes.MethodNotFound else ToolError
            raise kind(f"{self.program.server.name} answered: {one_line(str(error.message), 300)}") from None

    def excuse(self, future: Future[Any]) -> None:
        """The server need no longer answer."""
        self._owed.pop(future, None)

    def _read(self, output: Output) -> None:
        def unreadable(*_: object) -> None:
            self._is_garbled, self.failure = True, self.failure or _UNREADABLE

        with output, suppress(OSError, ValueError):
            try:
                run(threading.Event(), output, self.rpc.protocol, error_handler=unreadable)
            except ServerError:
                unreadable()
        self.failure = self.failure or _UNREADABLE


def _converter() -> Any:
    """As it comes, lsprotocol refuses the greeting of ty and pylsp, and the reports of gopls, which have no kind."""
    converter = default_converter()  # type: ignore[no-untyped-call]

    def report(data: dict[str, Any], _: type) -> lsp.DocumentDiagnosticResponse:
        items = converter.structure(data["result"].get("items") or [], list[lsp.Diagnostic])
        return lsp.DocumentDiagnosticResponse(data["id"], lsp.RelatedFullDocumentDiagnosticReport(items))

    converter.register_structure_hook(lsp.InitializeResult, lambda *_: None)
    converter.register_structure_hook(lsp.DocumentDiagnosticResponse, report)
    return converter


async def _first(*waits: Awaitable[object]) -> None:
    tasks = [asyncio.ensure_future(each) for each in waits]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
