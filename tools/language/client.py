"""What Aries asks of a server, in its own terms. Importing it is slow, so do that off the event loop."""

import asyncio
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from lsprotocol import types as lsp

from ..common.errors import ToolError
from .connection import Connection, UnknownRequestError
from .servers import Place, Program, ServerError
from .sources import Edit, Fault, Findings, Spot, Stamps

KEPT_FINDINGS = 8
LISTING_SECONDS = 10

_CAPABILITIES = lsp.ClientCapabilities(
    workspace=lsp.WorkspaceClientCapabilities(
        configuration=True,
        did_change_watched_files=lsp.DidChangeWatchedFilesClientCapabilities(dynamic_registration=True),
    ),
    text_document=lsp.TextDocumentClientCapabilities(
        # Without this, pyright does not wait to be asked for errors.
        diagnostic=lsp.DiagnosticClientCapabilities(dynamic_registration=True),
    ),
)
_ONLY_ACKNOWLEDGED = (
    lsp.CLIENT_REGISTER_CAPABILITY,
    lsp.CLIENT_UNREGISTER_CAPABILITY,
    lsp.WINDOW_WORK_DONE_PROGRESS_CREATE,
    lsp.WINDOW_SHOW_MESSAGE_REQUEST,
)


class Client(Connection):
    """For one caller at a time."""

    def __init__(self, program: Program, place: Place, sections: Mapping[str, Any]) -> None:
        """`sections` are the settings that the server may ask for. Blocks."""
        super().__init__(program)
        self.place = place
        # The files as the server has been told that they are on disk, and the texts that it has in their place.
        self.files: Stamps = {}
        self._texts: dict[Path, str] = {}
        self.findings: deque[Findings] = deque(maxlen=KEPT_FINDINGS)
        self._versions = count(1)
        # For a server that pushes: the version of each open file, and that version's errors.
        self._pushed: dict[Path, tuple[int, Future[list[Fault]]]] = {}
        self._is_pushing = False
        self._refreshes = 0
        self._listed: Future[None] = Future()
        self._count_refresh(0)
        self.is_ready = False
        for method in _ONLY_ACKNOWLEDGED:
            self.rpc.feature(method)(lambda params: None)
        self.rpc.feature(lsp.WORKSPACE_DIAGNOSTIC_REFRESH)(lambda params: self._count_refresh(1))
        self.rpc.feature(lsp.WORKSPACE_CONFIGURATION)(lambda params: [sections.get(i.section) for i in params.items])
        self.rpc.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self._take(params))

    async def greet(self) -> None:
        await self.opened()
        root = self.place.root
        greeting = lsp.InitializeParams(
            _CAPABILITIES,
            process_id=None,  # Servers exit once that process is gone, and in the sandbox it cannot be seen.
            root_uri=root.as_uri(),
            workspace_folders=[lsp.WorkspaceFolder(root.as_uri(), root.name)],
            initialization_options=dict(self.program.options),
        )
        try:  # In a thread, since the first use of these types compiles their converters.
            await self.answer(await asyncio.to_thread(self.rpc.initialize, greeting))
        except ToolError as error:
            self.failure = self.failure or str(error)
            raise ServerError(self.failure) from None
        self.rpc.initialized(lsp.InitializedParams())
        with suppress(TimeoutError):
            async with asyncio.timeout(LISTING_SECONDS):
                await self.answer(self._listed)
        self.excuse(self._listed)
        self.is_ready = True

    def follow(self, files: Stamps) -> None:
        """Say what has changed on disk, whoever changed it."""
        kinds, known, self.files = lsp.FileChangeType, self.files, files
        changes = [lsp.FileEvent(path.as_uri(), kinds.Deleted) for path in known if path not in files]
        for path, stamp in files.items():
            if known.get(path) != stamp:
                changes.append(lsp.FileEvent(path.as_uri(), kinds.Changed if path in known else kinds.Created))
        if changes:
            self.rpc.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams(changes))

    def show(self, texts: Mapping[Path, str]) -> None:
        """Have just these files open, with these texts."""
        for path, text in texts.items():
            if self._texts.get(path) == text:
                continue
            uri, version = path.as_uri(), next(self._versions)
            self._forget(path)
            self._pushed[path] = version, Future()
            if path in self._texts:
                document = lsp.VersionedTextDocumentIdentifier(version=version, uri=uri)
                whole = lsp.TextDocumentContentChangeWholeDocument(text)
                self.rpc.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [whole]))
            else:
                item = lsp.TextDocumentItem(uri, self.place.language.kinds[path.suffix], version, text)
                self.rpc.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        for path in self._texts.keys() - texts.keys():  # Last, or a server with no open file unloads the project.
            self._forget(path)
            self.rpc.text_document_did_close(lsp.DidCloseTextDocumentParams(_document(path)))
        self._texts = dict(texts)

    async def errors(self, path: Path) -> list[Fault]:
        """Of an open file, as it was last shown."""
        if self.program.server.wraps_tsserver:
            return await self._from_tsserver(path, "syntactic") + await self._from_tsserver(path, "semantic")
        if not self._is_pushing:
            try:
                asked = self.rpc.text_document_diagnostic(lsp.DocumentDiagnosticParams(_document(path)))
                return _faults(getattr(await self.answer(asked), "items", ()))
            except UnknownRequestError:
                self._is_pushing = True
        return await self.answer(self._pushed[path][1])

    async def definitions(self, spot: Spot) -> list[Spot]:
        found = await self.answer(self.rpc.text_document_definition(lsp.DefinitionParams(**_at(spot))))
        return _spots([found] if isinstance(found, lsp.Location) else found or ())

    async def references(self, spot: Spot) -> list[Spot]:
        params = lsp.ReferenceParams(lsp.ReferenceContext(include_declaration=True), **_at(spot))
        found = await self.answer(self.rpc.text_document_references(params))
        return _spots(found or ())

    async def rename(self, spot: Spot, name: str) -> dict[Path, list[Edit]]:
        """The edits that would do it."""
        change = await self.answer(self.rpc.text_document_rename(lsp.RenameParams(new_name=name, **_at(spot))))
        parts: list[tuple[str, Sequence[Any]]] = []
        for part in (change and change.document_changes) or ():
            if not isinstance(part, lsp.TextDocumentEdit):
                raise ToolError("That would create, move or delete a file, which this tool does not do.")
            parts.append((part.text_document.uri, part.edits))
        edits: dict[Path, list[Edit]] = {}
        for uri, each in parts or ((change and change.changes) or {}).items():
            made = (Edit(_spot(uri, one.range.start), _spot(uri, one.range.end), one.new_text) for one in each)
            edits.setdefault(_path(uri), []).extend(made)
        return edits

    async def _from_tsserver(self, path: Path, kind: str) -> list[Fault]:
        """Its pushed errors come late, in parts, and with nothing that says which text they are for."""
        arguments = [f"{kind}DiagnosticsSync", {"file": path.as_uri()}]
        params = lsp.ExecuteCommandParams("typescript.tsserverRequest", arguments)
        reply: Any = await self.answer(self.rpc.workspace_execute_command(params))
        try:
            errors = (each for each in reply["body"] if each["category"] == "error")
            return [Fault(int(each["start"]["line"]) - 1, str(each["text"])) for each in errors]
        except (LookupError, TypeError, ValueError):
            raise ToolError(f"{self.program.server.name} could not check {path.name}.") from None

    def _count_refresh(self, more: int) -> None:
        self._refreshes += more
        if self._refreshes == self.program.server.refreshes:
            self._listed.set_result(None)

    def _take(self, params: lsp.PublishDiagnosticsParams) -> None:
        version, future = self._pushed.get(_path(params.uri), (0, None))
        if future and not future.done() and params.version in (None, version):
            future.set_result(_faults(params.diagnostics))

    def _forget(self, path: Path) -> None:
        if pushed := self._pushed.pop(path, None):
            self.excuse(pushed[1])


def _faults(diagnostics: Iterable[lsp.Diagnostic]) -> list[Fault]:
    errors = (each for each in diagnostics if each.severity in (None, lsp.DiagnosticSeverity.Error))
    return [Fault(each.range.start.line, each.message) for each in errors]


def _spots(found: Iterable[lsp.Location | lsp.LocationLink]) -> list[Spot]:
    spots = {
        _spot(each.uri, each.range.start)
        if isinstance(each, lsp.Location)
        else _spot(each.target_uri, each.target_selection_range.start)
        for each in found
    }
    return sorted(spots)


def _spot(uri: str, position: lsp.Position) -> Spot:
    return Spot(_path(uri), position.line, position.character)


def _path(uri: str) -> Path:
    return Path(unquote(urlsplit(uri).path, errors="surrogateescape"))


def _document(path: Path) -> lsp.TextDocumentIdentifier:
    return lsp.TextDocumentIdentifier(path.as_uri())


def _at(spot: Spot) -> dict[str, Any]:
    return {"text_document": _document(spot.path), "position": lsp.Position(spot.line, spot.column)}
