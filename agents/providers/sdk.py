"""What the OpenAI and Anthropic SDKs have in common."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, TypeVar

import httpx2

from . import failures, limits
from .base import Provider

T = TypeVar("T")


def client_options(sdk: ModuleType, provider: Provider) -> dict[str, Any]:
    return {
        "api_key": provider.endpoint.key,
        "base_url": provider.endpoint.base_url,
        "timeout": provider.settings.request_timeout,
        "max_retries": 0,
        # The SDK's own wrapper prints a traceback when it is collected half built.
        "http_client": sdk.DefaultAsyncHttpxClient(event_hooks=limits.response_hooks(provider.endpoint.name)),
    }


async def client_for(provider: Provider, build: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(build)
    except (httpx2.InvalidURL, *failures.MISCONFIGURED) as error:
        raise failures.unusable(provider.endpoint, error) from None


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
