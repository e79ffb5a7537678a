"""`aries tools` and `aries tools call`."""

import asyncio
from contextlib import aclosing

from pydantic_core import to_jsonable_python

from ....agents.agent.features import runtime_for_user
from ....agents.config import Config
from ....agents.errors import UsageError
from ....agents.providers.base import parse_call
from ....tools import ToolResult
from ....tools.common.text import one_line
from ...output import print_json, print_table, print_text, tell

_NOT_JSON = """The arguments must be one valid JSON object, such as '{"path": "README.md"}'."""


async def list_tools(config: Config, namespace: str | None, *, as_json: bool) -> int:
    namespace = namespace and namespace.lower()
    async with aclosing(runtime_for_user(config)) as runtime:
        await asyncio.to_thread(runtime.toolbox.registry.load)
        if namespace in (None, "", "mcp"):
            await runtime.toolbox.discover()
        everything = list(runtime.toolbox.registry)
    for warning in (*config.warnings, *runtime.toolbox.take_warnings()):
        tell(f"warning: {warning}")
    tools = [each for each in everything if not namespace or each.namespace == namespace]
    if not tools and namespace != "mcp":
        known = ", ".join(sorted({"mcp", *(each.namespace for each in everything)}))
        raise UsageError(f"There is no namespace {namespace!r}. The namespaces are {known}.")
    if as_json:
        print_json([{"name": t.name, "namespace": t.namespace, "description": t.description} for t in tools])
    else:
        print_table([(each.name, each.namespace, one_line(each.description, 200)) for each in tools])
    return 0


async def call_tool(config: Config, name: str, arguments: str, *, as_json: bool) -> int:
    call = parse_call("", name, arguments.removeprefix("\ufeff"))
    async with aclosing(runtime_for_user(config)) as runtime:
        result = (
            ToolResult(_NOT_JSON, ok=False) if call.fault else await runtime.call_as_user(name, call.arguments, tell)
        )
    for warning in runtime.toolbox.take_warnings():
        if warning != result.output:
            tell(f"warning: {warning}")
    if as_json:
        print_json({"ok": result.ok, "output": result.output, "data": to_jsonable_python(result.data, fallback=str)})
    else:
        print_text(result.output)
    return 0 if result.ok else 1
