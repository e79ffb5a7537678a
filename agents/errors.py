from typing import NamedTuple


class Remedy(NamedTuple):
    """A way out that differs by front end: a flag on the command line is a slash command in the app."""

    on_command_line: str
    in_app: str


class AriesError(Exception):
    """A failure whose message tells a person its cause and the way out."""

    exit_code = 1

    def __init__(self, message: str, remedy: Remedy | None = None) -> None:
        super().__init__(f"{message} {remedy.on_command_line}" if remedy else message)
        self.remedy = remedy
        self.in_app = f"{message} {remedy.in_app}" if remedy else message


class UsageError(AriesError):
    """Wrong usage or configuration."""

    exit_code = 2


class NotFoundError(UsageError):
    """Nothing has that id."""


class ConflictError(UsageError):
    """It is too late, or too early, for that."""


class StoreError(AriesError):
    """The store cannot be read or written."""


class InUseError(StoreError):
    """Another process is the session's writer."""
