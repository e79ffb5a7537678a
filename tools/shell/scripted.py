"""A tool from source that Aries never imports. Each call runs it in the sandbox, so it cannot reach the gate."""

import ast
import inspect
import json
import shlex
from typing import Any

from ..code.syntax import parse_module
from ..common.errors import ToolError
from ..contract import ToolContext, ToolResult
from ..definition import Tool
from ..sandbox import Sandbox

SECONDS = 60
MAX_SOURCE_CHARACTERS = 20_000
MAX_ARGUMENT_CHARACTERS = 50_000

_TYPES = {"str": str, "int": int, "float": float, "bool": bool}


def script_tool(source: str) -> Tool:
    """Of its one public function. It declares no intents, so it asks, and it gives no evidence. Raises ToolError."""
    definition = function_in(source)

    async def run(context: ToolContext, **arguments: Any) -> ToolResult:
        if len(given := json.dumps(arguments)) > MAX_ARGUMENT_CHARACTERS:
            raise ToolError(f"The arguments are over the limit of {MAX_ARGUMENT_CHARACTERS:,} characters.")
        calling = f"import json, sys\nprint({definition.name}(**json.loads(sys.argv[1])))"
        return await run_python(context.sandbox, f"{source}\n{calling}", given)

    given = definition.args
    if given.posonlyargs or given.vararg or given.kwarg:
        raise ToolError("Each of its arguments must have a name that a call can give.")
    defaults = [*[None] * (len(given.args) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    own = dict(zip([*given.args, *given.kwonlyargs], defaults, strict=True))
    hints = {"context": ToolContext} | {each.arg: _type_of(each) for each in own}
    parameters = [_parameter("context", None), *(_parameter(each.arg, default) for each, default in own.items())]
    run.__name__, run.__doc__ = definition.name, (ast.get_docstring(definition) or "").partition(">>>")[0]
    run.__annotations__, vars(run)["__signature__"] = hints, inspect.Signature(parameters)
    return Tool(run, "evolved")


def function_in(source: str) -> ast.FunctionDef:
    if len(source) > MAX_SOURCE_CHARACTERS:
        raise ToolError(f"It is longer than the limit of {MAX_SOURCE_CHARACTERS:,} characters.")
    try:
        body = parse_module(source).body
    except (SyntaxError, ValueError, RecursionError) as error:
        raise ToolError(f"It is not valid Python: {error}.") from None
    public = [each for each in body if isinstance(each, ast.FunctionDef) and not each.name.startswith("_")]
    if len(public) != 1 or not (ast.get_docstring(public[0]) or "").partition(">>>")[0].strip():
        raise ToolError("It must have one public function, with a docstring.")
    if not public[0].name.isascii() or len(public[0].name) > 64:
        raise ToolError("Its name must be ASCII, of at most 64 characters.")
    return public[0]


async def run_python(sandbox: Sandbox, program: str, *arguments: str) -> ToolResult:
    if not (await sandbox.status()).active:
        raise ToolError("This tool runs only in the sandbox, and there is none. See `aries doctor`.")
    launch = await sandbox.prepare(shlex.join(["python3", "-I", "-c", program, *arguments]), online=False)
    async with launch.start() as process:
        finished = await process.wait(SECONDS)
    output = await process.output()
    return ToolResult(
        output if finished else f"{output}\n[stopped after {SECONDS} s]", finished and not process.exit_code
    )


def _type_of(parameter: ast.arg) -> type:
    name = ast.unparse(parameter.annotation) if parameter.annotation else ""
    if name not in _TYPES or parameter.arg == "context":
        raise ToolError(f"Its argument `{parameter.arg}` must be a str, int, float or bool, and not named `context`.")
    return _TYPES[name]


def _parameter(name: str, default: ast.expr | None) -> inspect.Parameter:
    try:
        value = ast.literal_eval(default) if default else inspect.Parameter.empty
    except (ValueError, TypeError):
        raise ToolError(f"The default of `{name}` must be a plain value.") from None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value)
