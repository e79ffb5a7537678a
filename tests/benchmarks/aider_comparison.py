"""Aider at work on a task, for comparison.py."""

import json
import os
import re
import shutil
import socket
import tempfile
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Event

from aries.agents.errors import AriesError, UsageError
from aries.agents.evals.judging import TaskAttempt
from aries.agents.evals.scratch import scratch_project, start_project
from aries.agents.evals.trial import DEFAULT_SECONDS
from aries.agents.proof.discovery import find_checks
from aries.agents.providers.model import Model
from aries.app.output import tell
from aries.tools.code.roles import is_test, language_of
from aries.tools.code.walk import walk
from aries.tools.sandbox.process import started

FLAGS = (
    *("--yes-always", "--no-pretty", "--no-fancy-input", "--no-gitignore", "--no-show-model-warnings"),
    *("--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-detect-urls", "--disable-playwright"),
    # Commit messages and summaries of the chat would cost model calls that solve nothing.
    *("--no-auto-commits", "--no-dirty-commits", "--max-chat-history-tokens=1000000"),
    # Only then does it report the server's token counts, and not its own estimates.
    "--no-stream",
)
# Aider's own default for a small context window.
MAP_TOKENS = 1024
REPLY = re.compile(r"^LLM RESPONSE (\S+)\n((?:ASSISTANT.*\n)+)", re.MULTILINE)
PREFIX = re.compile(r"^ASSISTANT ?", re.MULTILINE)


@dataclass(frozen=True)
class Aider:
    OPTIONS = ("edit_format", "ask", "repo_map")

    program: str
    served: Model
    home: Path
    edit_format: str
    # The requests that are put to it in its ask mode.
    questions: frozenset[str]
    uses_map: bool

    @classmethod
    @asynccontextmanager
    async def open(cls, options, model, user, tasks):
        # Aider runs a project's tests, and so the model's code, without a sandbox.
        if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
            raise UsageError(
                f"Loopback must be the only network interface, but there is {others[0]}. Use `unshare -n`."
            )
        questions = frozenset(task.terms.request for task in tasks if options.ask and task.terms.kind == "question")
        with tempfile.TemporaryDirectory(prefix="aider-home-") as home:
            aider = cls(options.program, model, Path(home), options.edit_format, questions, options.repo_map)
            await aider._prepare(tasks[0], user)
            yield aider

    @property
    def model(self):
        return f"ollama_chat/{self.served.name.partition('/')[2]}"

    async def _prepare(self, task, user):
        """Describe the model, so that it fetches nothing, and get its slow first start out of the way."""
        window = self.served.window
        settings = [{"name": self.model, "edit_format": self.edit_format, "extra_params": {"num_ctx": window}}]
        limits = dict.fromkeys(("max_tokens", "max_input_tokens", "max_output_tokens"), window)
        facts = {"litellm_provider": "ollama_chat", "mode": "chat", "input_cost_per_token": 0}
        (self.home / "settings.yml").write_text(json.dumps(settings))
        (self.home / "metadata.json").write_text(json.dumps({self.model: limits | facts}))
        async with scratch_project(user, DEFAULT_SECONDS) as config:
            start_project(task.folder / "repo", config)
            await self._run(config, ["--exit"])
            _, seconds, _ = await self._run(config, ["--exit"])
        tell(f"Aider takes {seconds:.1f} s to start and exit. Its start counts in each task's time.")

    async def __call__(self, request, config):
        names = [] if self.uses_map else list(walk(config.project, Event()))
        arguments = [f"--{'file' if language_of(name) and not is_test(name) else 'read'}={name}" for name in names]
        # With every file in the chat, a map would only lengthen the prompt.
        arguments.append(f"--map-tokens={MAP_TOKENS if self.uses_map else 0}")
        if checks := [each for each in find_checks(config.project, (), os.environ, Event()) if each.kind == "tests"]:
            tests = " && ".join(f"({check.line})" for check in checks)
            # As in Aries: stale bytecode must not hide an edit from the tests.
            arguments += ["--auto-test", f"--test-cmd=export PYTHONDONTWRITEBYTECODE=1; {tests}"]
        arguments += [f"--message={request}", *(["--chat-mode=ask"] if request in self.questions else [])]
        finished, seconds, output = await self._run(config, arguments)
        for cache in config.project.glob(".aider.tags.cache*"):
            shutil.rmtree(cache)

        replies = [
            {"time": datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp(), "text": PREFIX.sub("", text)}
            for moment, text in REPLY.findall(self._log("llm"))
        ]
        events = [json.loads(line) for line in self._log("usage").splitlines()]
        usage = [event["properties"] for event in events if event["event"] == "message_send"]
        if finished and not self._log("llm"):
            raise AriesError(f"Aider ended without asking the model:\n{output[-2000:]}")
        attempt = TaskAttempt(
            last_words=replies[-1]["text"].strip() if replies else "",
            timed_out=not finished,
            seconds=round(seconds, 2),
            model_calls=len(usage),
            tokens_in=sum(each["prompt_tokens"] for each in usage),
            tokens_out=sum(each["completion_tokens"] for each in usage),
        )
        return attempt, f"{json.dumps({'arguments': arguments, 'output': output, 'replies': replies})}\n"

    @staticmethod
    def first_candidate(log):
        """When the model first ended a reply that proposes code, to the second."""
        return next((reply["time"] for reply in json.loads(log)["replies"] if "```" in reply["text"]), None)

    async def _run(self, config, arguments):
        logs = {"llm": "llm-history-file", "usage": "analytics-log", "chat": "chat-history-file"}
        for name in logs:
            (self.home / name).write_text("")
        files = logs | {"input": "input-history-file", "settings.yml": "model-settings-file"}
        files |= {"metadata.json": "model-metadata-file"}
        command = [self.program, f"--model={self.model}", *FLAGS, *arguments]
        command += [f"--{flag}={self.home / name}" for name, flag in files.items()]
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "PYTHONUNBUFFERED": "1",
            "OLLAMA_API_BASE": self.served.endpoint.base_url,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        began = time.monotonic()
        async with started(command, config.project, environment) as process:
            finished = await process.wait(config.settings.max_time)
            seconds = time.monotonic() - began
        return finished, seconds, await process.output()

    def _log(self, name):
        return (self.home / name).read_text("utf-8", errors="replace")
