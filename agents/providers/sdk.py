"""What the OpenAI and Anthropic SDKs have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TypeVar

import httpx2

from ...tools.common.transport import NetworkSetupError
from . import failures
from .base import Provider
from .http import client_for

T = TypeVar("T")


def sdk_client(kind: Callable[..., T], provider: Provider) -> T:
    """It blocks."""
    endpoint, timeout = provider.endpoint, provider.settings.request_timeout
    http = client_for(endpoint, timeout, provider.on_response, httpx2, base_url=endpoint.base_url)
    return kind(api_key=endpoint.key, base_url=endpoint.base_url, timeout=http.timeout, max_retries=0, http_client=http)


@contextmanager
def translated_errors(sdk: ModuleType, provider: Provider) -> Iterator[None]:
    endpoint, model = provider.endpoint, provider.model
    try:
        yield
    except (sdk.APIConnectionError, NetworkSetupError, httpx2.TimeoutException) as error:
        cause = (error.__cause__ if isinstance(error, sdk.APIConnectionError) else None) or error
        if isinstance(cause, NetworkSetupError | httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            raise failures.unreachable(endpoint, cause, by_proxy=isinstance(cause, httpx2.ProxyError)) from None
        if isinstance(cause, httpx2.TimeoutException):
            raise failures.silent(endpoint, provider.settings.request_timeout) from None
        raise failures.broken(endpoint, error) from None
    except sdk.APIStatusError as error:
        raise failures.refusal(endpoint, model, error.status_code, error.body, error.response.headers) from None
    except sdk.APIError as error:
        raise failures.refusal(endpoint, model, 200, error.body or error.message) from None
    except (httpx2.HTTPError, *failures.MALFORMED) as error:
        raise failures.broken(endpoint, error) from None
