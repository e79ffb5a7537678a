"""Having Ollama download a model. It keeps what it has fetched, so a pull that was stopped goes on from there."""

import json

from ...tools.common.text import one_line
from ..config import Config
from ..errors import AriesError
from .catalog import endpoint_of
from .http import HttpConnection, Report, lines
from .limits import MAX_LISTED, over_limit


async def pull(model: str, config: Config, report: Report) -> None:
    connection = HttpConnection(endpoint_of("ollama", config), model, config.settings.request_timeout)
    layers: dict[str, tuple[int, int]] = {}
    try:
        async with connection.stream("/api/pull", {"model": model, "stream": True}) as response:
            async for line in lines(response.aiter_bytes()):
                step = json.loads(line.strip() or "{}")
                if error := step.get("error"):
                    detail = one_line(str(error), 300).rstrip(".")
                    raise AriesError(f"Ollama could not pull {model} ({detail}). Check its name, and the network.")
                if step.get("status") == "success":
                    return
                if layer := step.get("digest"):
                    layers[layer] = int(step.get("completed", 0)), int(step.get("total", 0))
                if len(layers) > MAX_LISTED:
                    raise over_limit("ollama", "a model", f"{MAX_LISTED:,} layers")
                stage = "Downloading" if layer else str(step.get("status", "")).capitalize()
                report(stage, sum(done for done, _ in layers.values()), sum(total for _, total in layers.values()))
    finally:
        await connection.close()
    raise AriesError(f"The pull of {model} stopped before its end. `/model ollama/{model}` goes on from there.")
