"""Finding models when none is configured. Only Ollama is asked; a cloud is offered, never chosen."""

import asyncio
from dataclasses import dataclass

from ..config import Config
from ..errors import UsageError
from ..messages import Json
from .catalog import CLOUDS, endpoint_of
from .failures import ProviderError
from .http import Connection
from .ollama import describe, is_hosted

RECOMMENDED = "qwen2.5-coder:7b"
LOOKUP_SECONDS = 5
# "7B" models have a little more or less than seven billion parameters.
_CAPABLE_SIZE = 6.5e9
_PREFERRED = ("qwen2.5-coder", "qwen3", "devstral", "gpt-oss")


@dataclass(frozen=True)
class Offer:
    model: str
    local: bool
    parameters: float = 0
    tools: bool = True

    @property
    def remark(self) -> str:
        if not self.local:
            return "cloud: it will see your prompts and files"
        size = f", {self.parameters / 1e9:.1f}B" if self.parameters else ""
        return f"local{size}{'' if self.tools else ', no tool support'}"


@dataclass(frozen=True)
class Survey:
    """What can be used here, best first, and why Ollama has nothing fit if it has not."""

    offers: list[Offer]
    trouble: str = ""

    def default(self) -> str:
        if not self.trouble:
            return self.offers[0].model
        choices = " or ".join(f"`--model {offer.model}`" for offer in self.offers if not offer.local)
        cloud = f"Or choose a cloud, which will see your prompts and files: {choices}."
        keys = f"Or set one of {', '.join(each.key_variable for each in CLOUDS)} and pass --model."
        raise UsageError(f"No model is set. {self.trouble} {cloud if choices else keys}")


async def survey(config: Config) -> Survey:
    clouds = [
        Offer(f"{cloud.name}/{cloud.suggested_model}", local=False)
        for cloud in CLOUDS
        if config.environment.get(cloud.key_variable, "").strip()
    ]
    try:
        installed = sorted(await _installed(config), key=_merit, reverse=True)
    except ProviderError as error:
        return Survey(clouds, f"{error} Then run `ollama pull {RECOMMENDED}`.")
    if installed and installed[0].local and installed[0].tools:
        return Survey(installed + clouds)
    return Survey(installed + clouds, f"Ollama has no local model that can use tools. Run `ollama pull {RECOMMENDED}`.")


def _merit(offer: Offer) -> tuple[bool | float, ...]:
    preferred = any(family in offer.model.lower() for family in _PREFERRED)
    return offer.local, offer.tools, offer.parameters >= _CAPABLE_SIZE, preferred, offer.parameters


async def _installed(config: Config) -> list[Offer]:
    endpoint = endpoint_of("ollama", config)
    connection = await Connection.open(endpoint, RECOMMENDED, LOOKUP_SECONDS)

    async def examine(listed: Json) -> Offer | None:
        name = listed["name"]
        if is_hosted(name, listed):
            return Offer(f"ollama/{name}", local=False)
        try:
            shown = await connection.fetch("/api/show", {"model": name})
        except ProviderError:
            return None
        if "completion" not in shown.get("capabilities", ["completion"]):
            return None
        info = describe(name, listed | shown, local_server=endpoint.local)
        return Offer(f"ollama/{name}", info.local, info.parameters or 0, info.native_tools)

    try:
        offers = await asyncio.gather(*map(examine, (await connection.fetch("/api/tags")).get("models") or []))
    finally:
        await connection.close()
    return [offer for offer in offers if offer]
