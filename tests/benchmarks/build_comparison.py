"""An installed build of Aries at work on a task, for comparison.py."""

import shlex
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import tomli_w

from aries.agents.errors import AriesError
from aries.agents.evals.judging import TaskAttempt
from aries.agents.evals.solver import events_in, summed_up
from aries.agents.events import Reviewed, RunFinished, spending
from aries.agents.providers.model import Model
from aries.tools.sandbox.process import started

# A run that is out of time may still write its last events.
GRACE_SECONDS = 15


@dataclass(frozen=True)
class Build:
    OPTIONS = ()

    program: str
    model: Model

    @classmethod
    @asynccontextmanager
    async def open(cls, options, model, user, tasks):
        yield cls(options.program, model)

    async def __call__(self, request, config):
        home, limit = config.home.data_folder, config.settings.max_time
        home.mkdir(exist_ok=True)
        (home / "request").write_text(request, "utf-8")
        if config.settings.email.maildir:
            mail = config.settings.email.model_dump(include={"maildir", "address"})
            (home / "config.toml").write_text(tomli_w.dumps({"email": mail}), "utf-8")
        flags = ["--json", "--yolo", f"--model={self.model.name}", f"--ctx={self.model.window}", f"--max-time={limit}"]
        script = f'exec {shlex.join([self.program, "run", "-", *flags])} <"$ARIES_HOME/request" >"$ARIES_HOME/events"'
        environment = {**config.environment, "ARIES_HOME": str(home)}
        began = time.monotonic()
        async with started(["sh", "-c", script], config.project, environment) as run:
            finished = await run.wait(limit + GRACE_SECONDS)
            seconds = time.monotonic() - began
        written = (home / "events").read_bytes()
        log = written[: written.rfind(b"\n") + 1].decode()  # A build that was killed may leave half a line.
        events = events_in(log)
        if events and isinstance(events[-1], RunFinished):
            attempt = summed_up(events, seconds, limit)
        elif finished:
            raise AriesError(f"{self.program} ended without a run:\n{(await run.output())[-2000:]}")
        else:
            attempt = TaskAttempt(seconds=round(seconds, 2))
        # What it claims after the limit is neither a solution nor a false claim.
        return replace(attempt, status="budget", timed_out=True) if seconds >= limit else attempt, log

    @staticmethod
    def first_candidate(log):
        """When the model first ended a reply that proposes code."""
        return next((reply.time for reply in filter(None, map(spending, events_in(log))) if has_code(reply)), None)


def has_code(reply):
    if any(call.name in ("edit_file", "write_file") for call in getattr(reply, "calls", ())):
        return True
    if "lines" in getattr(reply, "options", {}).get("schema", {}).get("properties", ()):  # Corrections of one line.
        return True
    is_typed = isinstance(reply, Reviewed) or "schema" in getattr(reply, "options", ())
    return not is_typed and "```" in getattr(reply, "text", "")
