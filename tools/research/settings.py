from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ..common.settings import Table, WebAddress

EngineName = Literal["ddgs", "brave", "searxng"]
_Engine = Annotated[EngineName, BeforeValidator(lambda name: str(name).strip().lower())]


class SearchSettings(Table):
    engines: tuple[_Engine, ...] = Field(default=(), description="The engines to ask, in order")
    searxng_url: WebAddress | None = Field(default=None, description="Your SearXNG, with JSON enabled")
    brave_url: WebAddress = Field(default="https://api.search.brave.com/res/v1/web/search", description="Brave's API")
    per_minute: float = Field(default=60, gt=0, le=100_000, description="Requests to one engine")


class WebSettings(Table):
    timeout: float = Field(default=30, gt=0, le=3600, description="Seconds of silence; a page may take four times that")
    per_minute: float = Field(default=120, gt=0, le=100_000, description="Requests to one site")
    max_download_mb: float = Field(default=1000, gt=0, le=1_000_000, description="The largest download")
    chromium: str = Field(default="", max_length=4096, description="The browser, if it is not on `PATH`")


class ResearchSettings(BaseModel):
    """What the search and web tools read."""

    model_config = ConfigDict(defer_build=True)

    search: SearchSettings = Field(default_factory=SearchSettings)
    web: WebSettings = Field(default_factory=WebSettings)
