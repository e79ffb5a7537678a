"""A structured line for each event, written on a thread of its own, and one for each bug."""

import asyncio
import json
import os
import re
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import filterfalse
from pathlib import Path
from typing import Any

from ...tools.common.files import make_private
from ...tools.common.text import clip, one_line
from .. import events as ev
from ..config import Config, load_config
from ..messages import Json

MAX_BYTES = 5_000_000
MAX_VALUE_CHARACTERS = 2000

_LEVELS = ("debug", "info", "warning", "error")
# All that is logged above `debug`: what happened, but no prompt, argument or output.
_FACTS = {"model", "mode", "name", "call_id", "ok", "outcome", "decision", "by", "status", "purpose", "kind", "reason"}
_FACTS |= {"unproven", "part"}
_FIGURES = {"seconds", "cost", "usage", "wait"}
_CREDENTIAL = re.compile(
    r"""((?:token|secret|password|passwd|api[_-]?key)\w{0,30}["']?\s?[=:]\s?["']?|bearer |://[^\s/:@]{1,100}:(?=[^\s/@]+@))[^\s"'@]+""",
    re.IGNORECASE,
)
_FRAME = re.compile(r'[ |+]*(?:File "|Traceback \()')
# A session's id, and in `aries.log` the event's number after it. A goal's session has the goal's id.
_PLACE = re.compile(rb"\b([0-9a-f]{12})\b(?:\W+seq\W+(\d+))?")


class LogFile:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._level = config.settings.log_level
        self._thread = ThreadPoolExecutor(1, "aries-log")

    def observe(self, event: ev.Event) -> None:
        if isinstance(event, ev.SubagentEvent):
            event = event.event.model_copy(update={"type": f"subagent.{event.event.type}"})
        level = _level_of(event)
        if not isinstance(event, ev.LiveEvent) and _LEVELS.index(level) >= _LEVELS.index(self._level):
            self._thread.submit(self._write, event, level)  # A log that cannot be written must not end a run.

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)

    def _write(self, event: ev.Event, level: str) -> None:
        wanted = _FACTS | _FIGURES | {"session", "seq"} | ({"text"} if isinstance(event, ev.Notice) else set())
        shown = None if self._level == "debug" else wanted
        fields = event.model_dump(mode="json", include=shown, exclude={"type", "time", "level", "history", "replay"})
        _append(self._config, event.time, {"level": level, "event": event.type} | fields)


def report_bug(error: BaseException, config: Config | None = None) -> str:
    """Log where an unexpected error came from, and return what to tell the user. It blocks."""
    message = f"Aries itself failed ({type(error).__name__}: {one_line(str(error), 300)}). This is a bug"
    # Only the frames, since an error's own words may quote a prompt or a key.
    frames = [part.strip() for part in traceback.format_exception(error) if _FRAME.match(part)]
    with suppress(Exception):  # Loading the settings may be the very thing that failed.
        config = config or load_config(Path.cwd())
        if config.settings.log_level != "off":
            entry = {"level": "error", "event": "bug", "error": type(error).__name__, "traceback": frames}
            return f"{message}, and {_append(config, time.time(), entry)} has its traceback."
    return f"{message}."


def forget(config: Config, is_void: Callable[[str, int], bool]) -> None:
    """Take the lines of certain events, given by session and number, out of the logs. It blocks."""

    def goes(line: bytes) -> bool:
        return any(is_void(name.decode(), int(seq or 0)) for name, seq in _PLACE.findall(line))

    for name in ("aries.log", "aries.log.1", "worker.log"):
        # In place, since a worker keeps its log open.
        with suppress(FileNotFoundError), (config.home.data_folder / name).open("r+b") as file:
            lines = file.readlines()
            if len(kept := list(filterfalse(goes, lines))) < len(lines):
                kept += file.readlines()  # What another Aries has added meanwhile.
                file.seek(0)
                file.writelines(kept)
                file.truncate()


def _append(config: Config, when: float, fields: Json) -> Path:
    entry = _masked({"timestamp": datetime.fromtimestamp(when, UTC).isoformat()} | fields)
    is_json = config.settings.log_format == "json"
    line = json.dumps(entry) if is_json else " ".join(f"{key}={value!r}" for key, value in entry.items())
    path = config.home.data_folder / "aries.log"
    make_private(path.parent)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        file.write(f"{line}\n".encode())
        return path.replace(path.with_suffix(".log.1")) if file.tell() > MAX_BYTES else path


def _level_of(event: ev.Event) -> str:
    match event:
        case ev.RunFinished(status="error"):
            return "error"
        case ev.ModelRetry() | ev.Notice(level="warning") | ev.CallEnded(outcome="unknown"):
            return "warning"
        case ev.RunFinished(status="unverified" | "blocked" | "budget"):
            return "warning"
        case ev.ReplyDraft() | ev.CallStarted():
            return "debug"
        case _:
            return "info"


def _masked(fields: Any) -> Any:
    """Aries's own keys are already out of every event; this takes out what looks like anyone else's."""
    if isinstance(fields, dict):
        secret = {key for key in fields if _CREDENTIAL.match(f"{key}=x") and isinstance(fields[key], str)}
        return {key: "[masked]" if key in secret else _masked(value) for key, value in fields.items()}
    if isinstance(fields, list):
        return [_masked(item) for item in fields]
    return _CREDENTIAL.sub(r"\1[masked]", clip(fields, MAX_VALUE_CHARACTERS)) if isinstance(fields, str) else fields
