from pydantic import Field

from ...tools.settings import Table, WebAddress

MAX_JOBS = 64


class GoalSettings(Table):
    # How many runs a worker has at once. Unset, it is one with a local model and four with a cloud's.
    jobs: int | None = Field(default=None, ge=1, le=MAX_JOBS)
    replans: int = Field(default=2, ge=0, le=20)
    approval_hours: float = Field(default=24, gt=0, le=10_000)
    # A folder that every worker's machine mounts at this path.
    shared: str = Field(default="", max_length=4096, pattern=r"^(/[^\x00]*)?$")


class PeerSettings(Table):
    url: WebAddress
    token_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    description: str = Field(default="", max_length=500)


class ServerSettings(Table):
    mail: bool = False
    global_memory: bool = False
    requests_per_minute: int = Field(default=600, ge=1)
