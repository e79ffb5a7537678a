import re

from ....tools import ToolError
from ....tools.mending import bare_name, mend_call
from ....tools.registry import Registry
from ...messages import Call
from ...providers.base import parse_call


def mend(call: Call, registry: Registry) -> Call:
    """The call as it was meant, or with a fault that says why that is in doubt. It keeps its id."""
    try:
        name, arguments = mend_call(call.name, call.arguments, registry)
    except (ToolError, RecursionError) as error:
        fault = str(error) if isinstance(error, ToolError) else "The arguments are nested too deep."
        # The call goes back in the next request, and hosts refuse any other kind of name.
        name = re.sub(r"[^A-Za-z0-9_-]", "_", bare_name(call.name))[:64] or "unknown"
        return call.model_copy(update={"name": name, "fault": call.fault or fault})
    return call.model_copy(update={"name": name}) if call.fault else parse_call(call.id, name, arguments)
