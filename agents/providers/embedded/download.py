"""Fetching weights from Hugging Face. They gather in a `.part` file, which takes its real name once it is verified.

huggingface-hub 2.9 throws away a download that is stopped, and so cannot pause.
"""

import asyncio
import errno
import hashlib
import os
import shutil
from collections.abc import Callable
from functools import partial
from typing import BinaryIO
from urllib.parse import urlsplit

import httpx

from ....tools.common.files import lock, make_private
from ....tools.common.http import new_client
from ....tools.common.retry import GaveUpError, Retry, retry_after, with_retries
from ....tools.common.settings import web_address
from ....tools.common.text import one_line, readable_size
from ....tools.common.threads import in_thread
from ....tools.common.transport import NetworkSetupError
from ...cancellation import uninterrupted
from ...config import Config
from ...errors import AriesError, UsageError
from ..http import Report
from .files import Weights

HUB = "https://huggingface.co"
SILENCE_SECONDS = 30
# Tries in a row that bring nothing new.
ATTEMPTS = 4
_BLOCK_BYTES = 1 << 20


class _BrokeOffError(Exception):
    def __init__(self, cause: str, stated_wait: float = 0) -> None:
        super().__init__(cause)
        self.stated_wait = stated_wait


class Download:
    def __init__(self, weights: Weights, config: Config) -> None:
        try:
            hub = web_address(config.environment.get("HF_ENDPOINT", "").strip() or HUB)
        except ValueError as error:
            raise UsageError(f"HF_ENDPOINT is not a usable address: {error}.") from None
        self.host = urlsplit(hub).netloc.rpartition("@")[2]
        self.target = config.home.models_folder / weights.file
        self._weights, self._part = weights, self.target.with_name(f"{weights.file}.part")
        self._environment = config.environment
        self._url = f"{hub}/{weights.repository}/resolve/{weights.revision}/{weights.file}"

    def bytes_kept(self) -> int:
        try:
            return self._part.stat().st_size
        except OSError:
            return 0

    async def run(self, report: Report) -> None:
        """Cancel it to pause; another run goes on from there."""
        try:
            with await asyncio.to_thread(self._claim) as file:
                await self._fetch_all(file, report)
                report("Verifying", self._weights.size, self._weights.size)
                await in_thread(lambda abandoned: self._finish(file, abandoned.is_set))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self._disk_full() from None
            raise AriesError(f"Cannot write {self._part}: {error.strerror}. Mend that, or set ARIES_HOME.") from None

    def _claim(self) -> BinaryIO:
        make_private(self.target.parent)
        if shutil.disk_usage(self.target.parent).free < self._weights.size - self.bytes_kept():
            raise self._disk_full()
        file = self._part.open("a+b")
        try:
            lock(file.fileno(), wait=False)
        except BlockingIOError:
            file.close()
            raise AriesError("Another Aries is downloading this model. Wait for it, or pause it there.") from None
        return file

    async def _fetch_all(self, file: BinaryIO, report: Report) -> None:
        headers = {"accept-encoding": "identity"}
        async with new_client(self._environment, SILENCE_SECONDS, headers=headers, follow_redirects=True) as client:
            try:
                while file.tell() < self._weights.size:
                    await with_retries(partial(self._get_beyond, file.tell(), client, file, report), _retry_for)
            except GaveUpError as error:
                raise self._failure(one_line(str(error.failure) or type(error.failure).__name__, 200)) from None
            except (NetworkSetupError, httpx.InvalidURL) as error:
                raise AriesError(f"Cannot download from {self.host}. {error}") from None

    async def _get_beyond(self, furthest: int, client: httpx.AsyncClient, file: BinaryIO, report: Report) -> None:
        """A try that broke off has still succeeded if it brought something new."""
        report("Downloading", file.tell(), self._weights.size)
        try:
            await self._fetch_rest(client, file, report)
        except (httpx.HTTPError, _BrokeOffError):
            if file.tell() <= furthest:
                raise

    async def _fetch_rest(self, client: httpx.AsyncClient, file: BinaryIO, report: Report) -> None:
        size, start = self._weights.size, file.tell()
        async with client.stream("GET", self._url, headers={"range": f"bytes={start}-"} if start else {}) as response:
            self._check(response, start)
            if response.status_code == httpx.codes.OK:  # The server ignores ranges, and sends it all again.
                await asyncio.to_thread(file.truncate, file.seek(0))
            async for chunk in response.aiter_bytes():
                if file.tell() + len(chunk) > size:
                    raise await asyncio.to_thread(self._discard)
                # A pause must not close the file under a write.
                await uninterrupted(asyncio.to_thread(file.write, chunk))
                report("Downloading", file.tell(), size)
        if file.tell() < size:
            raise _BrokeOffError("it ended early")

    def _check(self, response: httpx.Response, start: int) -> None:
        status, size = response.status_code, self._weights.size
        if status in (408, 429) or status >= 500:
            raise _BrokeOffError(f"status {status}", retry_after(response.headers))
        if status not in (200, 206):
            raise self._failure(f"status {status}")
        # Asked before anything is written, so that a login page cannot replace what has been kept.
        header, expected = ("content-length", str(size))
        if status == 206:
            header, expected = "content-range", f"bytes {start}-{size - 1}/{size}"
        if response.headers.get(header, expected) != expected:
            raise self._failure("it offers a file of another size")

    def _finish(self, file: BinaryIO, abandoned: Callable[[], bool]) -> None:
        file.flush()
        os.fsync(file.fileno())
        digest = hashlib.sha256()
        with self._part.open("rb") as written:
            while block := written.read(_BLOCK_BYTES):
                if abandoned():
                    return
                digest.update(block)
        if digest.hexdigest() != self._weights.sha256:
            raise self._discard()
        self._part.replace(self.target)

    def _discard(self) -> AriesError:
        self._part.unlink(missing_ok=True)
        return AriesError(f"What {self.host} sent is not the expected file (wrong size or SHA-256), so it was deleted.")

    def _failure(self, cause: str) -> AriesError:
        remedy = f"Check the network and HF_ENDPOINT; `/model {self._weights.model}` goes on from where it stopped"
        return AriesError(f"The download from {self.host} failed ({cause.rstrip('.')}). {remedy}.")

    def _disk_full(self) -> AriesError:
        needed = readable_size(self._weights.size - self.bytes_kept())
        return AriesError(f"The disk is too full: {self.target.parent} needs {needed} more. Free some, and try again.")


def _retry_for(error: BaseException) -> Retry | None:
    if isinstance(error, _BrokeOffError):
        return Retry(ATTEMPTS, error.stated_wait)
    return Retry(ATTEMPTS) if isinstance(error, httpx.HTTPError) else None
