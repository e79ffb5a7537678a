"""Finding models when none is configured. Only Ollama and the disk are asked; a cloud is offered, never chosen."""

import asyncio
from dataclasses import dataclass

from ...tools.common.text import readable_size
from ..config import Config
from ..errors import Remedy, UsageError
from ..messages import Json
from . import pricing
from .catalog import CLOUDS, endpoint_of
from .embedded import files
from .failures import ProviderError
from .http import HttpConnection
from .limits import MAX_LISTED, over_limit
from .ollama import DEFAULT_WINDOW, describe, is_hosted, longest_window

RECOMMENDED = "qwen2.5-coder:7b"
LOOKUP_SECONDS = 5
LOOKUPS_AT_ONCE = 16
# "7B" models have a little more or less than seven billion parameters.
_CAPABLE_SIZE = 6.5e9
_PREFERRED = ("qwen2.5-coder", "qwen3", "devstral", "gpt-oss")


@dataclass(frozen=True)
class ModelOffer:
    model: str
    local: bool
    parameters: float = 0
    tools: bool = True
    # Of an embedded model's file.
    size: int = 0
    # The longest window that Ollama says it has.
    window: int = 0

    def remark(self, config: Config) -> str:
        """It blocks."""
        own = config.for_model(self.model, cloud=not self.local)
        if not self.local:
            window = own.num_ctx or pricing.listed_window(self.model)
            return " · ".join(filter(None, ["cloud", _window(window), pricing.rates(self.model, own)]))
        size = readable_size(self.size) if self.size else f"{self.parameters / 1e9:.1f}B" * bool(self.parameters)
        wanted = own.num_ctx or DEFAULT_WINDOW
        traits = [
            "local",
            _window(min(wanted, self.window or wanted)),
            "free",
            size,
            "no tool support" * (not self.tools),
        ]
        return " · ".join(filter(None, traits))


def _window(tokens: int) -> str:
    return f"{tokens / 1000:,.0f}k window" if tokens else "window unknown"


@dataclass(frozen=True)
class ModelSurvey:
    """What can be used here, best first, and why nothing local is fit if that is so."""

    offers: list[ModelOffer]
    trouble: str = ""
    has_ollama: bool = True

    def default(self) -> str:
        if not self.trouble:
            return self.offers[0].model
        download = files.how_to_download()
        remedy = Remedy(
            f"{self._cloud_advice('pass', '--model')} {download.on_command_line}",
            f"{self._cloud_advice('use', '/model')} {download.in_app}",
        )
        is_bare = not self.has_ollama and not self.offers and files.engine_is_installed()
        raise (files.DownloadWantedError if is_bare else UsageError)(f"No model is set. {self.trouble}", remedy)

    def _cloud_advice(self, verb: str, option: str) -> str:
        if choices := " or ".join(f"`{option} {offer.model}`" for offer in self.offers if not offer.local):
            return f"Or choose a cloud, which will see your prompts and files: {choices}."
        return f"Or set one of {', '.join(cloud.key_variable for cloud in CLOUDS)} and {verb} {option}."

    def downloads(self) -> list[tuple[str, str]]:
        """The recommended models that are not here yet, each with a remark."""
        wanted = {}
        if self.has_ollama:
            wanted[f"ollama/{RECOMMENDED}"] = "local, recommended: Ollama can pull it"
        if files.engine_is_installed():
            wanted[files.DEFAULT.model] = f"local, small: a download of {readable_size(files.DEFAULT.size)}"
        here = {offer.model for offer in self.offers}
        return [(model, remark) for model, remark in wanted.items() if model not in here]


async def survey(config: Config) -> ModelSurvey:
    clouds = [
        ModelOffer(f"{cloud.name}/{cloud.suggested_model or 'NAME'}", local=False)
        for cloud in CLOUDS
        if config.environment.get(cloud.key_variable, "").strip()
    ]
    stored = await asyncio.to_thread(files.stored_models, config) if files.engine_is_installed() else {}
    embedded = [ModelOffer(model, local=True, size=size) for model, size in stored.items()]
    try:
        installed = sorted(await _installed(config), key=_merit, reverse=True)
    except ProviderError as error:
        return ModelSurvey(
            embedded + clouds, "" if embedded else f"{error} Then run `ollama pull {RECOMMENDED}`.", False
        )
    if installed and installed[0].local and installed[0].tools:
        return ModelSurvey(installed + embedded + clouds)
    if embedded:
        return ModelSurvey(embedded + installed + clouds)
    return ModelSurvey(
        installed + clouds, f"Ollama has no local model that can use tools. Run `ollama pull {RECOMMENDED}`."
    )


def _merit(offer: ModelOffer) -> tuple[bool | float, ...]:
    preferred = any(family in offer.model.lower() for family in _PREFERRED)
    return offer.local, offer.tools, offer.parameters >= _CAPABLE_SIZE, preferred, offer.parameters


async def _installed(config: Config) -> list[ModelOffer]:
    endpoint = endpoint_of("ollama", config)
    connection = HttpConnection(endpoint, RECOMMENDED, LOOKUP_SECONDS)
    turns = asyncio.Semaphore(LOOKUPS_AT_ONCE)

    async def examine(listed: Json) -> ModelOffer | None:
        name = listed["name"]
        if is_hosted(name, listed):
            return ModelOffer(f"ollama/{name}", local=False)
        try:
            async with turns:
                shown = await connection.fetch("/api/show", {"model": name})
        except ProviderError:
            return None
        if "completion" not in shown.get("capabilities", ["completion"]):
            return None
        info = describe(name, listed | shown, local_server=endpoint.local)
        return ModelOffer(
            f"ollama/{name}", info.local, info.parameters or 0, info.native_tools, window=longest_window(shown) or 0
        )

    try:
        if len(models := (await connection.fetch("/api/tags")).get("models") or []) > MAX_LISTED:
            raise over_limit(endpoint.name, "a list", f"{MAX_LISTED:,} models")
        offers = await asyncio.gather(*map(examine, models))
    finally:
        await connection.close()
    return [offer for offer in offers if offer]
