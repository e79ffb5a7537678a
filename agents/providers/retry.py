"""Which of a provider's failures are tried again, and how often."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from ...tools.common.retry import GaveUpError, Retry, with_retries
from .base import Listener
from .failures import Failure, ProviderError

T = TypeVar("T")

# Eight tries outlast a limit that is counted by the minute. A silent server has already cost a whole timeout.
TRIES = {Failure.PASSING: 5, Failure.RATE_LIMIT: 8, Failure.SILENT: 2}


async def patiently(attempt: Callable[[], Awaitable[T]], listener: Listener) -> T:
    try:
        return await with_retries(attempt, _retry_for, listener.retry)
    except GaveUpError as error:
        assert isinstance(error.failure, ProviderError)
        raise ProviderError(error.failure.kind, f"{error} Try again later.") from None


def _retry_for(error: BaseException) -> Retry | None:
    if isinstance(error, ProviderError) and error.kind in TRIES:
        return Retry(TRIES[error.kind], error.retry_after)
    return None
