from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ..common.settings import Table, WebAddress

EngineName = Literal["ddgs", "brave", "searxng"]


class SearchSettings(Table):
    engines: tuple[Annotated[EngineName, BeforeValidator(lambda name: str(name).strip().lower())], ...] = ()
    searxng_url: WebAddress | None = None
    brave_url: WebAddress = "https://api.search.brave.com/res/v1/web/search"
    per_minute: float = Field(default=60, gt=0, le=100_000)


class WebSettings(Table):
    timeout: float = Field(default=30, gt=0, le=3600)
    per_minute: float = Field(default=120, gt=0, le=100_000)
    max_download_mb: float = Field(default=1000, gt=0, le=1_000_000)
    chromium: str = Field(default="", max_length=4096)


class ResearchSettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    search: SearchSettings = Field(default_factory=SearchSettings)
    web: WebSettings = Field(default_factory=WebSettings)
