from pydantic import BaseModel, ConfigDict, Field

MAX_TIMEOUT_SECONDS = 86_400


class ShellSettings(BaseModel):
    """What the tools that run commands read."""

    model_config = ConfigDict(defer_build=True)

    bash_timeout: float = Field(default=300, gt=0, le=MAX_TIMEOUT_SECONDS, description="Seconds for a command")
