from typing import Literal

from pydantic import Field

from ...tools.common.settings import Table

HookPoint = Literal["before_tool", "after_edit", "before_finish", "after_run"]


class HookSettings(Table):
    """A command of yours that runs at one point of a run."""

    on: HookPoint = Field(description="When it runs")
    command: str = Field(pattern=r"^[^\x00]*\S[^\x00]*$", max_length=10_000, description="It runs outside the sandbox")
    match: str = Field(
        default="*", min_length=1, max_length=1000, description="A glob over the tool's name or the path"
    )
    timeout: float = Field(default=60, gt=0, le=86_400, description="Seconds before it is stopped")
