"""Run aider on the tasks of `aries eval`, with the same time limit, judging and report.

Start Ollama and this script in one network namespace that has only loopback, and set OLLAMA_HOST:

    python tests/benchmarks/aider_comparison.py PATH/TO/aider MODEL held-out

Aider runs a project's tests, and so the model's code, without a sandbox.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import socket
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from aries.agents.config import load_config
from aries.agents.errors import AriesError, UsageError
from aries.agents.evals.judging import Attempt
from aries.agents.evals.scratch import scratch_project, start_project
from aries.agents.evals.solver import AriesSolver
from aries.agents.evals.suite import Suite
from aries.agents.evals.task import find_tasks
from aries.agents.evals.trial import DEFAULT_SECONDS, prepare_keep
from aries.agents.ledger.detect import find_suites
from aries.agents.providers.ollama import DEFAULT_WINDOW
from aries.app.commands.eval import run_suite
from aries.app.commands.output import tell
from aries.app.signals import cancel_on_stop
from aries.tools.code.roles import is_test, language_of
from aries.tools.code.walk import walk
from aries.tools.shell.process import started

FLAGS = (
    *("--yes-always", "--no-pretty", "--no-fancy-input", "--no-gitignore", "--no-show-model-warnings"),
    *("--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-detect-urls", "--disable-playwright"),
    # Commit messages and summaries of the chat would cost model calls that solve nothing.
    *("--no-auto-commits", "--no-dirty-commits", "--max-chat-history-tokens=1000000"),
    # Every file is in the chat already, so a map would only lengthen the prompt.
    "--map-tokens=0",
    # Only then does it report the server's token counts, and not its own estimates.
    "--no-stream",
)
REPLY = re.compile(r"^LLM RESPONSE \S+\n((?:ASSISTANT .*\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class Aider:
    program: str
    aries: AriesSolver
    home: Path
    edit_format: str
    # The requests that are put to it in its ask mode.
    questions: frozenset[str]

    @property
    def model(self):
        return f"ollama_chat/{self.aries.model.name.partition('/')[2]}"

    async def prepare(self, task, user):
        """Describe the model, so that it fetches nothing, and get its slow first start out of the way."""
        window = self.aries.model.window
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
        names = list(walk(config.project, Event()))
        arguments = [f"--{'file' if language_of(name) and not is_test(name) else 'read'}={name}" for name in names]
        if suites := find_suites(config.project, os.environ["PATH"], Event()):
            # As in Aries: stale bytecode must not hide an edit from the tests.
            tests = " && ".join(suite.commands[0] for suite in suites)
            arguments += ["--auto-test", f"--test-cmd={tests.replace('python3 -m', 'python3 -B -m')}"]
        arguments += [f"--message={request}", *(["--chat-mode=ask"] if request in self.questions else [])]
        finished, seconds, output = await self._run(config, arguments)
        for cache in config.project.glob(".aider.tags.cache*"):
            shutil.rmtree(cache)

        replies = [re.sub(r"(?m)^ASSISTANT ", "", reply) for reply in REPLY.findall(self._log("llm"))]
        events = [json.loads(line) for line in self._log("usage").splitlines()]
        usage = [event["properties"] for event in events if event["event"] == "message_send"]
        if not replies or not finished:
            await self.aries.greet()
        if finished and not self._log("llm"):
            raise AriesError(f"Aider ended without asking the model:\n{output[-2000:]}")
        attempt = Attempt(
            last_words=replies[-1].strip() if replies else "",
            timed_out=not finished,
            seconds=round(seconds, 2),
            model_calls=len(usage),
            tokens_in=sum(each["prompt_tokens"] for each in usage),
            tokens_out=sum(each["completion_tokens"] for each in usage),
        )
        return attempt, f"{json.dumps({'arguments': arguments, 'output': output, 'replies': replies})}\n"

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
            "PYTHONUNBUFFERED": "1",
            "OLLAMA_API_BASE": self.aries.model.endpoint.base_url,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        began = time.monotonic()
        async with started(command, config.project, environment) as process:
            finished = await process.wait(config.settings.max_time)
            seconds = time.monotonic() - began
        return finished, seconds, await process.output()

    def _log(self, name):
        return (self.home / name).read_text("utf-8", errors="replace")


async def compare(options):
    if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
        raise UsageError(f"Loopback must be the only network interface, but there is {others[0]}. Use `unshare -n`.")
    if not (program := shutil.which(options.aider)):
        raise UsageError(f"{options.aider} is not a program.")
    cancel_on_stop()
    model = f"ollama/{options.model.removeprefix('ollama/')}"
    user = load_config(Path.cwd(), model=model, num_ctx=options.ctx, max_time=options.max_time)
    tasks = find_tasks(options.tasks)
    if options.keep:
        prepare_keep(options.keep, tasks)
    questions = frozenset(task.terms.request for task in tasks if options.ask and task.terms.kind == "question")
    with tempfile.TemporaryDirectory(prefix="aider-home-") as home:
        async with AriesSolver.open(user, tell) as aries:
            aider = Aider(str(Path(program).absolute()), aries, Path(home), options.edit_format, questions)
            await aider.prepare(tasks[0], user)
            about = {"agent": "aider", "model": model, "edit_format": options.edit_format, "ask": options.ask}
            await run_suite(Suite(), tasks, aider, user, about, options.keep, as_json=options.json)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("aider", help="the aider program")
    parser.add_argument("model", help="the model's name in Ollama")
    parser.add_argument("tasks", nargs="*", default=["development"], help="as for aries eval")
    parser.add_argument("--ctx", type=int, default=DEFAULT_WINDOW)
    parser.add_argument("--max-time", type=float, default=DEFAULT_SECONDS)
    parser.add_argument("--edit-format", default="whole", help="whole is aider's own choice for a small model")
    parser.add_argument("--ask", action="store_true", help="put questions in aider's ask mode, as its user might")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--json", action="store_true")
    try:
        asyncio.run(compare(parser.parse_intermixed_args()))
    except AriesError as error:
        tell(str(error))
        return error.exit_code
    except (KeyboardInterrupt, asyncio.CancelledError):
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
