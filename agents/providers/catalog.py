"""Which providers exist, where they are and what unlocks them. A new one is registered here, and nowhere else."""

import difflib
import ipaddress
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ...tools.common.settings import web_address
from ..config import Config
from ..errors import UsageError
from .embedded.files import lasting_name
from .endpoint import OLLAMA_CLOUD, Endpoint

if TYPE_CHECKING:
    from .base import Provider

OLLAMA_PORT = 11434
OLLAMA_CLOUD_KEY = "OLLAMA_API_KEY"

CLOUDS = (
    Endpoint(
        "anthropic",
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        suggested_model="claude-sonnet-5-5",
    ),
    Endpoint(
        "openai",
        "responses",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        suggested_model="gpt-5.5",
    ),
    Endpoint(
        "gemini",
        "chat",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        suggested_model="gemini-3.5-flash",
    ),
    Endpoint(
        "openrouter",
        "chat",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        suggested_model="anthropic/claude-sonnet-4.6",
    ),
    Endpoint(
        "cline", "chat", "https://api.cline.bot/api/v1", "CLINE_API_KEY", suggested_model="anthropic/claude-sonnet-4-6"
    ),
)
_BUILT_IN = {cloud.name: cloud for cloud in CLOUDS} | {
    "ollama": Endpoint("ollama", "ollama", ""),
    "embedded": Endpoint("embedded", "embedded", "", local=True),
}


def adapter_for(protocol: str) -> "type[Provider]":
    """It blocks, since an SDK takes a second or more to import."""
    match protocol:
        case "ollama":
            from .ollama import OllamaProvider

            return OllamaProvider
        case "embedded":
            from .embedded.provider import EmbeddedProvider

            return EmbeddedProvider
        case "responses":
            from .openai_responses import ResponsesProvider

            return ResponsesProvider
        case "anthropic":
            from .anthropic_messages import AnthropicProvider

            return AnthropicProvider
        case "chat":
            from .chat import ChatProvider

            return ChatProvider
    raise ValueError(f"No adapter speaks {protocol}.")


def full_name(model: str, config: Config) -> str:
    """`PROVIDER/NAME`, where a bare name is Ollama's."""
    provider, slash, name = model.strip().partition("/")
    if not slash:
        provider, name = "ollama", provider
    if provider.lower() == "embedded" and name:
        return f"embedded/{lasting_name(name, config)}"
    if not name or not name.isprintable() or " " in name:
        raise UsageError(f"{model!r} is not a model. Write PROVIDER/NAME, such as ollama/qwen2.5-coder:7b.")
    known = {spelling.lower(): spelling for spelling in (*config.settings.providers, *_BUILT_IN)}
    if provider.lower() not in known:
        nearest = difflib.get_close_matches(provider.lower(), known, n=1)
        hint = f"Did you mean {nearest[0]}/{name}?" if nearest else f"For an Ollama model, write ollama/{model}."
        raise UsageError(f"Unknown provider {provider!r}; the known ones are {', '.join(sorted(known))}. {hint}")
    return f"{known[provider.lower()]}/{name}"


def endpoint_of(provider: str, config: Config) -> Endpoint:
    if provider == "embedded":
        folder = config.home.data_folder / "prefixes"
        return replace(_BUILT_IN[provider], environment=config.environment, prefix_folder=folder)
    endpoint = replace(_locate(provider, config), environment=config.environment)
    if not endpoint.key_variable:
        return endpoint
    key = config.environment.get(endpoint.key_variable, "").strip()
    if not key:
        raise UsageError(f"{provider} needs a key. Set it with `export {endpoint.key_variable}=...`.")
    if not key.isascii() or not key.isprintable():
        raise UsageError(f"{endpoint.key_variable} has characters that no key has. Copy the key again.")
    return replace(endpoint, key=key)


def secrets_of(config: Config) -> dict[str, str]:
    """Aries's own credentials, by the environment variable or the setting that holds each."""
    names = {cloud.key_variable for cloud in CLOUDS}
    names |= {OLLAMA_CLOUD_KEY, "BRAVE_SEARCH_API_KEY", "ARIES_TOKEN", "ARIES_DATABASE_URL"}
    names |= {declared.api_key_env for declared in config.settings.providers.values() if declared.api_key_env}
    names |= {peer.token_env for peer in config.settings.peers.values() if peer.token_env}
    urls = {f"notify_urls[{number}]": url for number, url in enumerate(config.settings.notify_urls)}
    return {name: value for name, value in config.environment.items() if name in names} | urls


def _locate(provider: str, config: Config) -> Endpoint:
    endpoint = _BUILT_IN.get(provider, Endpoint(provider, "chat", ""))
    variable = "OLLAMA_HOST" if provider == "ollama" else endpoint.url_variable
    url = config.environment.get(variable, "").strip()
    if declared := config.settings.providers.get(provider):
        endpoint = replace(
            endpoint, base_url=declared.base_url, key_variable=declared.api_key_env or endpoint.key_variable
        )
    try:
        if url or not endpoint.base_url:
            endpoint = replace(endpoint, base_url=ollama_url(url) if provider == "ollama" else web_address(url))
    except ValueError as error:
        raise UsageError(f"{variable} is not a usable address: {error}.") from None
    if endpoint.is_ollama_cloud and endpoint.base_url.startswith("https:") and not endpoint.key_variable:
        endpoint = replace(endpoint, key_variable=OLLAMA_CLOUD_KEY)
    is_cloud = any(cloud.name == provider for cloud in CLOUDS)
    return replace(endpoint, local=not is_cloud and is_nearby(endpoint.base_url))


def ollama_url(host: str) -> str:
    """OLLAMA_HOST as Ollama's own client reads it."""
    scheme, _, rest = host.strip().strip("\"'").rpartition("://")
    authority, slash, path = rest.partition("/")
    if authority.count(":") > 1 and not authority.startswith("["):
        authority = f"[{authority}]"
    parts = urlsplit(f"//{authority}")
    if parts.hostname == OLLAMA_CLOUD:  # It is sent a key.
        scheme = "https"
    port = parts.port or {"http": 80, "https": 443}.get(scheme, OLLAMA_PORT)
    # An address to listen on is not one to connect to.
    name = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(parts.hostname) or str(parts.hostname)
    login = authority[: authority.rfind("@") + 1]
    return web_address(f"{scheme or 'http'}://{login}{f'[{name}]' if ':' in name else name}:{port}{slash}{path}")


def is_nearby(url: str) -> bool:
    """On this machine or its private network."""
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".internal", ".lan", ".home.arpa"))
