class AriesError(Exception):
    """A failure whose message tells a person its cause and the way out."""

    exit_code = 1


class UsageError(AriesError):
    """Wrong usage or configuration."""

    exit_code = 2


class StoreError(AriesError):
    """The store cannot be read or written."""
