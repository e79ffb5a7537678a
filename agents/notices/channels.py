"""The ways to the user outside the app: the desktop, and the addresses of `notify_urls`. It blocks."""

import hashlib
import html
import logging
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial

from ...tools.common.text import clip
from ..config import Config

DESKTOP = "desktop"
DESKTOP_SECONDS = 10
MAX_DESKTOP_CHARACTERS = 1000

# It takes a title and a body, and returns why they did not arrive, or nothing.
Send = Callable[[str, str], str]

_SCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


def channels_of(config: Config) -> dict[str, Send]:
    """An address holds a secret, so it is stored as a hash and named by its place in the list."""
    channels: dict[str, Send] = {
        f"url {hashlib.sha256(url.encode()).hexdigest()[:16]}": partial(_to_url, url, number)
        for number, url in enumerate(config.settings.notify_urls, 1)
    }
    if config.settings.notify != "off" and _desktop_program(config.environment):
        channels[DESKTOP] = partial(to_desktop, config.environment)
    return channels


def to_desktop(environment: Mapping[str, str], title: str, body: str) -> str:
    """The words are arguments, and never part of a script, an option or markup."""
    if not (program := _desktop_program(environment)):
        return "this machine has no program for desktop notifications"
    body = clip(body, MAX_DESKTOP_CHARACTERS)
    if sys.platform == "darwin":
        command = [program, "-e", _SCRIPT, "--", title, body]
    else:
        command = [program, "--app-name=Aries", "--", title, html.escape(body, quote=False).replace("\\", "\\\\")]
    try:
        subprocess.run(command, env=environment, input=b"", capture_output=True, timeout=DESKTOP_SECONDS, check=True)
    except (OSError, ValueError, subprocess.SubprocessError):
        return "the desktop did not take it"
    return ""


def _desktop_program(environment: Mapping[str, str]) -> str | None:
    return shutil.which("osascript" if sys.platform == "darwin" else "notify-send", path=environment.get("PATH"))


def _to_url(url: str, number: int, title: str, body: str) -> str:
    import apprise

    logging.getLogger("apprise").propagate = False  # Its records can quote an address.
    name, sender = f"address {number} of `notify_urls` ({url.partition(':')[0]})", apprise.Apprise()
    try:
        if not sender.add(url):
            return f"Apprise cannot read {name}"
        arrived = bool(sender.notify(body or title, title, body_format=apprise.NotifyFormat.TEXT))
    except Exception:  # Each of its many services fails in a way of its own.
        arrived = False
    return "" if arrived else f"{name} did not take it"
