"""The child process that llama.cpp runs in, so that neither its log nor its crashes reach the terminal."""

import asyncio
import json
import os
import re
import secrets
import signal
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ....tools.common.text import one_line
from ...cancellation import uninterrupted
from ...errors import AriesError, UsageError
from ..failures import Failure, ProviderError

LOG_BYTES_KEPT = 16_000
_SIGNS_OF_DAMAGE = ("not within the file bounds", "failed to read")
_LOG_PREFIX = re.compile(r"^[\d.]+ [A-Z] ")


class Engine:
    def __init__(self, path: Path, process: Process) -> None:
        self.address, self.key = "", secrets.token_urlsafe(32)
        self._path, self._process, self._log = path, process, b""
        self._ended = asyncio.create_task(self._keep_log())

    @classmethod
    async def start(cls, path: Path, window: int, timeout: float, prefixes: Path | None) -> "Engine":
        program = Path(__file__).with_name("serve.py")
        try:
            # Its own session keeps the terminal's Ctrl+C away. Nor does it work in the project, which may be a
            # stranger's: llama.cpp looks for libraries in the working folder.
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", program, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd="/", start_new_session=True
            )
        except OSError as error:
            raise ProviderError(Failure.FINAL, f"Cannot start llama.cpp: {error.strerror}.") from None
        engine = cls(path, process)
        try:
            await engine._load(window, timeout, prefixes)
        except BaseException:
            await uninterrupted(engine.stop())
            raise
        return engine

    @property
    def running(self) -> bool:
        return self._process.returncode is None

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await asyncio.wait([self._ended])

    async def ends_within(self, seconds: float) -> bool:
        await asyncio.wait([self._ended], timeout=seconds)
        return self._ended.done()

    def death(self) -> ProviderError:
        remedy = "It starts again with the next request. If memory ran out, use a smaller --ctx or model"
        return ProviderError(Failure.FINAL, f"The embedded model stopped ({self._cause()}). {remedy}.")

    async def _load(self, window: int, timeout: float, prefixes: Path | None) -> None:
        assert self._process.stdin and self._process.stdout
        # Not as arguments, which every user of the machine can read.
        orders = {"path": str(self._path), "window": window, "key": self.key, "prefixes": str(prefixes or "")}
        self._process.stdin.write(f"{json.dumps(orders)}\n".encode())
        try:
            self.address = (await asyncio.wait_for(self._process.stdout.readline(), timeout)).decode().strip()
        except TimeoutError:
            message = f"{self._path} did not load in {timeout:g} s. Raise `request_timeout` if it is only slow."
            raise ProviderError(Failure.FINAL, message) from None
        if not self.address:
            await self.ends_within(5)
            raise self._load_failure()

    def _load_failure(self) -> AriesError:
        if any(sign.encode() in self._log for sign in _SIGNS_OF_DAMAGE):
            return damaged(self._path)
        remedy = "Check that it is a chat model, and that it fits in memory with this --ctx"
        return ProviderError(Failure.FINAL, f"llama.cpp cannot load {self._path} ({self._cause()}). {remedy}.")

    def _cause(self) -> str:
        if (code := self._process.returncode or 0) < 0:
            return f"signal {-code}: {signal.strsignal(-code)}"
        lines = self._log.decode(errors="replace").strip().splitlines() or [f"exit code {code}"]
        # llama.cpp's first complaint is the cause of the rest; Python's is its last line.
        line = next((line for line in lines if _LOG_PREFIX.match(line)), lines[-1])
        return one_line(_LOG_PREFIX.sub("", line), 300).rstrip(".")

    async def _keep_log(self) -> None:
        assert self._process.stdin and self._process.stderr
        while chunk := await self._process.stderr.read(LOG_BYTES_KEPT):
            self._log = (self._log + chunk)[-LOG_BYTES_KEPT:]
        self._process.stdin.close()  # Which ends the child's own watcher.
        await self._process.wait()


_UINT32, _STRING, _ARRAY, _UINT64 = 4, 8, 9, 10
_WIDTH_OF_TYPE = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
MAX_KEY_BYTES = 65_535
MAX_ITEMS = 2_000_000


def longest_window(path: Path) -> int:
    """The window that the model was trained for, or 0 if the file does not say."""
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise UsageError(f"{path} is not a GGUF file. An embedded model needs weights in that format.")
            return _context_length(file)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError):
        raise damaged(path) from None


def damaged(path: Path) -> UsageError:
    return UsageError(f"{path} is incomplete or damaged. Delete it, and download it again.")


def _context_length(file: BinaryIO) -> int:
    file.seek(12, os.SEEK_CUR)  # The version, and the number of tensors.
    for _ in range(_count(file, MAX_ITEMS)):
        key, kind = file.read(_count(file, MAX_KEY_BYTES)), _number(file, 4)
        if key.endswith(b".context_length") and key.count(b".") == 1 and kind in (_UINT32, _UINT64):
            return _number(file, _WIDTH_OF_TYPE[kind])
        _skip(file, kind)
    return 0


def _skip(file: BinaryIO, kind: int) -> None:
    kind, items = (_number(file, 4), _count(file, MAX_ITEMS)) if kind == _ARRAY else (kind, 1)
    if kind != _STRING:
        file.seek(items * _WIDTH_OF_TYPE[kind], os.SEEK_CUR)
        return
    for _ in range(items):
        file.seek(_count(file, 2**30), os.SEEK_CUR)


def _count(file: BinaryIO, limit: int) -> int:
    if (count := _number(file, 8)) > limit:
        raise ValueError("too many")
    return count


def _number(file: BinaryIO, width: int) -> int:
    if len(data := file.read(width)) < width:
        raise ValueError("cut off")
    return int.from_bytes(data, "little")
