"""Where a provider is, and how it is spoken to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

OLLAMA_CLOUD = "ollama.com"


@dataclass(frozen=True)
class Endpoint:
    """A provider's server and key. Its protocol is one that `catalog.adapter_for` knows."""

    name: str
    protocol: str
    base_url: str
    key_variable: str = ""
    url_variable: str = ""
    suggested_model: str = ""
    local: bool = False
    key: str = field(default="", repr=False)
    # For its proxy and certificates.
    environment: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    # Where the embedded engine keeps what it has read.
    prefix_folder: Path | None = None

    @property
    def address(self) -> str:
        """The server, without any credentials that its URL holds."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def is_ollama_cloud(self) -> bool:
        return urlsplit(self.base_url).hostname == OLLAMA_CLOUD
