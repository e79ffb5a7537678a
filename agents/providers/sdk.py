"""What the OpenAI and Anthropic SDKs have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import httpx2

from . import failures
from .base import Provider


@contextmanager
def translated_errors(sdk: ModuleType, provider: Provider) -> Iterator[None]:
    endpoint, model = provider.endpoint, provider.model
    try:
        yield
    except (sdk.APITimeoutError, httpx2.TimeoutException):
        raise failures.silent(endpoint, provider.settings.request_timeout) from None
    except sdk.APIConnectionError as error:
        never_connected = isinstance(error.__cause__, httpx2.ConnectError)
        raise failures.unreachable(endpoint) if never_connected else failures.broken(endpoint, error) from None
    except sdk.APIStatusError as error:
        raise failures.refusal(endpoint, model, error.status_code, error.body, error.response.headers) from None
    except sdk.APIError as error:
        raise failures.refusal(endpoint, model, 200, error.body or error.message) from None
    except (httpx2.HTTPError, *failures.MALFORMED) as error:
        raise failures.broken(endpoint, error) from None
