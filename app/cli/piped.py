"""What is piped in beside a prompt."""

import asyncio
import base64
import os
import select
import stat
from contextlib import suppress

from ...agents.agent.agent import Agent
from ...agents.context.attachments import Served, served_events
from ...agents.context.knowledge import ASSUMED_WINDOW, ATTACHMENT_SHARE, MAX_ATTACHMENT_TOKENS
from ...agents.errors import UsageError
from ...agents.messages import tokens_in
from ...tools.code.textfile import MAX_FILE_BYTES, TextFile
from ...tools.common.images import MAX_IMAGE_BYTES, media_type_of
from ...tools.common.secret_text import without_private_keys
from ...tools.common.text import clip, strip_controls
from ...tools.contract import Image
from ..output import tell

# Many programs start others with a pipe to which they never write.
FIRST_WAIT_SECONDS, LATER_WAIT_SECONDS = 3, 30
# Of a log that has some NUL bytes in it.
MAX_STRAY_SHARE = 0.05
_SOURCE = "piped input"


def read_piped() -> bytes:
    """Afterwards the input is the terminal, if there is one, so that approvals can be asked for."""
    data, is_pipe, is_watched = bytearray(), False, os.isatty(2)
    with suppress(OSError):  # It is closed.
        is_pipe = stat.S_ISFIFO(os.fstat(0).st_mode)
        while not os.isatty(0):
            seconds = LATER_WAIT_SECONDS if data else FIRST_WAIT_SECONDS
            is_silent = not select.select([0], [], [], seconds)[0]
            if is_silent and is_pipe and is_watched:  # A person has written that pipe, and can end it.
                tell("Waiting for the piped input to end.")
            elif is_silent:
                advice = "To wait for it, pipe it into a file first. To skip the wait, add </dev/null."
                tell(f"warning: The input has been silent for {seconds} s, so Aries goes on without more. {advice}")
                break
            if not (chunk := os.read(0, 1 << 20)):
                break
            if len(data := data + chunk) > MAX_FILE_BYTES:
                raise UsageError(f"The piped input is over the limit of {MAX_FILE_BYTES // 10**6} MB. Send a part.")
    if (data or is_pipe) and is_watched:
        with suppress(OSError), open("/dev/tty", "rb") as terminal:  # noqa: PTH123
            os.dup2(terminal.fileno(), 0)
    return bytes(data)


async def attach_piped(agent: Agent, data: bytes) -> None:
    model = await agent.choose_model()
    await model.connect()
    if (media_type := media_type_of(data)) and len(data) <= MAX_IMAGE_BYTES:
        image = Image(media_type=media_type, data=base64.b64encode(data).decode())
        served = Served("the piped image", _SOURCE, images=(image,))
    else:
        room = min(int((model.window or ASSUMED_WINDOW) * ATTACHMENT_SHARE), MAX_ATTACHMENT_TOKENS)
        served = Served("the piped text", _SOURCE, await _fitted(agent, data, room))
    agent.inbox.open_with(*served_events(served, len(served.text), sees=model.sees, purpose="shell"))


async def _fitted(agent: Agent, data: bytes, room: int) -> str:
    """A long log keeps its start and its end, and the whole is saved where the model can search it."""
    file = await asyncio.to_thread(TextFile.decode, data)
    if not file and data.count(0) <= MAX_STRAY_SHARE * len(data):
        file = await asyncio.to_thread(TextFile.decode, data.replace(b"\0", b""))
    if not file:
        raise UsageError(f"The piped input is neither text nor an image of at most {MAX_IMAGE_BYTES:,} bytes.")
    if file.doubt:
        tell(f"warning: The piped text {file.doubt}.")
    host = agent.toolbox.host
    text = await asyncio.to_thread(lambda: host.redactor.text(without_private_keys(strip_controls(file.text))))
    if (tokens := tokens_in(text)) <= room:
        return text
    return f"{clip(text, len(text) * room // tokens)}\n[The whole text is in {await host.outputs.save(text)}]"
