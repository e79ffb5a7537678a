"""What tasks, calendar and mail share: dates, repeat rules, short ids and settings."""

from ..common.errors import ToolError
from ..common.text import one_line


def cause_of(error: BaseException) -> str:
    """Why one account or calendar failed, as a sentence. A cancellation is raised again."""
    if not isinstance(error, Exception):
        raise error
    text = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {one_line(str(error), 200)}"
    return f"{text.rstrip('.')}."
