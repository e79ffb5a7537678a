from pydantic import BaseModel, ConfigDict, Field

MAX_TIMEOUT_SECONDS = 86_400


class ShellSettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    bash_timeout: float = Field(default=300, gt=0, le=MAX_TIMEOUT_SECONDS)
