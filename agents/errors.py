class AriesError(Exception):
    """A failure whose message tells a person its cause and the way out."""

    exit_code = 1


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
