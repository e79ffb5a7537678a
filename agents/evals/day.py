"""A scratch day for a case or a task: some mail, and calls that set up tasks and events or look at them afterwards."""

import asyncio
import json
import re
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace
from email.utils import formatdate
from pathlib import Path

from pydantic import Field

from ...tools import ToolResult
from ...tools.common.settings import Table
from ...tools.common.text import one_line
from ...tools.daily.settings import EmailSettings
from ..agent.features import runtime_for_user
from ..config import Config
from ..messages import Json

ADDRESS = "me@example.com"


class DayStep(Table):
    """A call, and what must come of it. In its arguments, `$id` is the first id that the step before gave."""

    tool: str
    arguments: Json = Field(default_factory=dict)
    ok: bool = True
    # Texts that the output must have, and must not have.
    output: tuple[str, ...] = ()
    not_output: tuple[str, ...] = ()

    def arguments_after(self, earlier: ToolResult | None) -> Json:
        found = re.search(r"(?<![\w-])(?:[me][0-9a-f]{7}\b|#(\d+))", earlier.output) if earlier else None
        filled: Json = json.loads(json.dumps(self.arguments).replace("$id", (found[1] or found[0]) if found else "$id"))
        return filled

    def faults_in(self, result: ToolResult, *, any_case: bool = False) -> list[str]:
        def has(text: str) -> bool:
            return text.lower() in result.output.lower() if any_case else text in result.output

        return [
            *([f"it {'succeeded' if result.ok else 'failed'}"] if result.ok != self.ok else []),
            *(f"the output lacks {text!r}" for text in self.output if not has(text)),
            *(f"the output has {text!r}" for text in self.not_output if has(text)),
        ]


async def with_mail(config: Config, messages: Sequence[str]) -> Config:
    """Settings under which these are the unread messages of a Maildir, written just now."""

    def fill(maildir: Path) -> None:
        (maildir / "new").mkdir(parents=True)
        for number, text in enumerate(messages):
            headers = f"To: {ADDRESS}\nDate: {formatdate()}\nMessage-ID: <{number}@example.com>\n"
            (maildir / "new" / str(number)).write_text(headers + text.lstrip(), "utf-8")

    if not messages:
        return config
    await asyncio.to_thread(fill, maildir := config.home.data_folder / "maildir")
    mail = EmailSettings(maildir=str(maildir), address=ADDRESS)
    return replace(config, settings=config.settings.model_copy(update={"email": mail}))


async def take_steps(config: Config, steps: Sequence[DayStep]) -> tuple[ToolResult | None, str]:
    """As the user's own acts. Returns the last result, and what went wrong."""
    result = None
    if steps:
        async with aclosing(runtime_for_user(config)) as runtime:
            for step in steps:
                result = await runtime.call_as_user(step.tool, step.arguments_after(result))
                if faults := step.faults_in(result, any_case=True):
                    return result, f"{step.tool}: {'; '.join(faults)}. Output: {one_line(result.output, 300)}"
    return result, ""
