"""`aries tools` and `aries tools call`."""

import asyncio

from pydantic_core import to_jsonable_python

from ...agents.config import Config
from ...agents.errors import UsageError
from ...agents.gate.gate import Decision, Gate
from ...agents.memory.keeper import Keeper
from ...agents.memory.tools import memory_tools
from ...agents.providers.base import parse_call
from ...agents.toolbox import Toolbox
from ...tools import ToolError, ToolResult
from .output import print_json, print_table, print_text


def list_tools(config: Config, namespace: str | None, *, as_json: bool) -> int:
    everything = list(Toolbox(config, memory_tools(Keeper(config))).registry)
    tools = [each for each in everything if not namespace or each.namespace == namespace.lower()]
    if not tools:
        known = ", ".join(sorted({each.namespace for each in everything}))
        raise UsageError(f"There is no namespace {namespace!r}. The namespaces are {known}.")
    if as_json:
        print_json([{"name": t.name, "namespace": t.namespace, "description": t.description} for t in tools])
    else:
        print_table([(each.name, each.namespace, each.description) for each in tools])
    return 0


async def call_tool(config: Config, name: str, arguments: str, *, as_json: bool) -> int:
    keeper = Keeper(config)
    keeper.local = True  # The reader is the user.
    toolbox = Toolbox(config, memory_tools(keeper))
    try:
        result = await _result(toolbox, name, arguments)
    except ToolError as error:
        result = ToolResult(str(error), ok=False)
    finally:
        await toolbox.close()
        await keeper.close()
    if as_json:
        print_json({"ok": result.ok, "output": result.output, "data": to_jsonable_python(result.data, fallback=str)})
    else:
        print_text(result.output)
    return 0 if result.ok else 1


async def _result(toolbox: Toolbox, name: str, arguments: str) -> ToolResult:
    call = parse_call("", name, arguments.removeprefix("\ufeff"))
    if call.fault:
        raise ToolError("""The arguments must be one valid JSON object, such as '{"path": "README.md"}'.""")
    bound = toolbox.registry.bind(name, call.arguments)
    gate = Gate(toolbox.config, toolbox.boundary)
    gate.confined = (await toolbox.sandbox.status()).active
    verdict = await asyncio.to_thread(gate.judge, bound.intents)
    if verdict.decision is Decision.DENY:
        raise ToolError(f"Denied: {verdict.reason}")
    return await toolbox.run(bound)
