"""`aries acp`: the protocol's methods."""

import asyncio
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import acp
from acp import RequestError, schema

from ...agents.agent.agent import Agent
from ...agents.config import Config
from ...agents.config.settings import MODES, GateMode
from ...agents.errors import AriesError, UsageError
from ...agents.relocation import open_config
from ...agents.store.sessions import Store
from ...tools.mcp.settings import server_name
from ..signals import cancel_on_stop
from .conversation import Conversation

MAX_LISTED = 200
MAX_MESSAGE_BYTES = 50_000_000
_INVALID, _FAILED = -32602, -32603


async def serve(flags: Mapping[str, Any]) -> int:
    server = AcpServer(flags)
    cancel_on_stop()
    usual = sys.stdout
    # What a plug-in prints must not get between the messages.
    sys.stdout = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        _refuse_null_input()
        reader, writer = await acp.stdio_streams(limit=MAX_MESSAGE_BYTES)
    except ValueError:
        raise UsageError("`aries acp` is started by an editor, with pipes for stdin and stdout.") from None
    finally:
        sys.stdout = usual
    limited = _Limited(reader)
    try:
        with suppress(ConnectionError):
            await acp.run_agent(cast("acp.Agent", server), writer, limited)
    finally:
        await server.close_all()
    if limited.overrun:
        raise UsageError(f"The editor sent a message over the limit of {MAX_MESSAGE_BYTES:,} bytes.")
    return 0


class _Limited(asyncio.StreamReader):
    """The SDK would take a line that is over the reader's limit in parts, without end."""

    def __init__(self, source: asyncio.StreamReader) -> None:
        super().__init__()
        self._source, self.overrun = source, False

    async def readuntil(self, separator: Any = b"\n") -> bytes:
        try:
            return await self._source.readuntil(separator)
        except asyncio.LimitOverrunError:
            self.overrun = True
            return b""  # The end of input. For an error the SDK would print a traceback.


def _refuse_null_input() -> None:
    """The event loop takes it for a pipe, and then waits for ever."""
    if os.path.samestat(os.fstat(0), Path(os.devnull).stat()):
        raise ValueError


class AcpServer:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self._flags = flags
        self._conversations: dict[str, Conversation] = {}

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        abilities = schema.AgentCapabilities.model_validate(
            {
                "loadSession": True,
                "promptCapabilities": {"embeddedContext": True},
                "mcpCapabilities": {"http": True},
                "sessionCapabilities": {"list": {}, "close": {}},
            }
        )
        about = schema.Implementation(name="aries", title="Aries", version=version("aries-agent"))
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION, agent_capabilities=abilities, agent_info=about
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[Any] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _explained():
            agent = await Agent.start(await self._config(cwd, mcp_servers or ()))
        self._conversations[agent.session.id] = Conversation(agent, self._editor)
        return schema.NewSessionResponse(session_id=agent.session.id, modes=_modes(agent))

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with _explained():
            if session_id not in self._conversations:
                agent = await Agent.start(await self._config(cwd, mcp_servers or ()))
                try:
                    await agent.sessions.resume(session_id)
                    if agent.session.id != session_id:
                        raise UsageError(f"Give the whole id: {agent.session.id}.")
                except BaseException:
                    await agent.aclose()
                    raise
                self._conversations[session_id] = Conversation(agent, self._editor)
            await self._conversations[session_id].replay()
        return schema.LoadSessionResponse(modes=_modes(self._conversations[session_id].agent))

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with _explained():
            config = await self._config(cwd or str(Path.cwd()), ())
            async with await Store.open(config) as store:
                recent = await store.recent(config.repository, MAX_LISTED)
        return schema.ListSessionsResponse(
            sessions=[
                schema.SessionInfo(
                    session_id=each.id,
                    cwd=str(config.folder),
                    title=each.title,
                    updated_at=datetime.fromtimestamp(each.updated, UTC).isoformat(),
                )
                for each in recent
            ]
        )

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> schema.SetSessionModeResponse:
        if mode_id not in MODES:
            raise RequestError(_INVALID, f"The modes are {', '.join(MODES)}.")
        self._conversation(session_id).agent.set_mode(cast(GateMode, mode_id))
        return schema.SetSessionModeResponse()

    async def prompt(self, session_id: str, prompt: Sequence[Any], **_: Any) -> schema.PromptResponse:
        with _explained():
            return await self._conversation(session_id).prompt(prompt)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if conversation := self._conversations.get(session_id):
            conversation.cancel()

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        self._conversation(session_id)
        await self._conversations.pop(session_id).close()
        return schema.CloseSessionResponse()

    async def close_all(self) -> None:
        await asyncio.gather(*(each.close() for each in self._conversations.values()))

    def _conversation(self, session_id: str) -> Conversation:
        if session_id not in self._conversations:
            raise RequestError(_INVALID, f"No session {session_id[:80]!r} is open. Load it first.")
        return self._conversations[session_id]

    async def _config(self, cwd: str, servers: Sequence[Any]) -> Config:
        if not Path(cwd).is_absolute():
            raise UsageError("`cwd` must be an absolute path.")
        mcp = {server_name(each.name) or "editor": each for each in servers}
        flags = {**self._flags, "mcp": {name: _server(each) for name, each in mcp.items()} or None}
        return await asyncio.to_thread(open_config, Path(cwd), **flags)


def _server(given: Any) -> dict[str, Any]:
    if isinstance(given, schema.McpServerStdio):
        variables = {each.name: each.value for each in given.env}
        return {"command": given.command, "args": given.args, "env": variables, "cwd": "."}
    if isinstance(given, schema.HttpMcpServer):
        return {"url": given.url, "headers": {each.name: each.value for each in given.headers}}
    raise UsageError(f"The MCP server {given.name} must use stdio or streamable HTTP.")


def _modes(agent: Agent) -> schema.SessionModeState:
    modes = [schema.SessionMode(id=name, name=name, description=f"Aries {does}") for name, does in MODES.items()]
    return schema.SessionModeState(current_mode_id=agent.gate.mode, available_modes=modes)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except AriesError as error:
        raise RequestError(_INVALID if isinstance(error, UsageError) else _FAILED, str(error)) from None
