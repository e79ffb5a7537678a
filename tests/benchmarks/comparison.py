"""Run a build of Aries, or aider, on the tasks of `aries eval`, with one time limit, context window and judge.

    OLLAMA_DEBUG=1 ollama serve 2>ollama.log &
    python tests/benchmarks/comparison.py aries PATH/TO/aries MODEL held-out --results new.jsonl --server-log ollama.log
    python tests/benchmarks/comparison.py aider PATH/TO/aider MODEL held-out --results aider.jsonl

The model is Ollama's, at OLLAMA_HOST, and nothing else may use that server meanwhile. A task's time includes the start
of the agent's process. Its line of results has the fields of `aries eval --json`, and these:

    seconds_to_candidate   when the model ended its first reply with code or an edit; null if it gave none
    uncached_to_candidate  the prompt tokens that the server had to read until then; needs --server-log
    prompts                {at, tokens, uncached} for each request in the server's log

Aider runs tests with no sandbox, and is refused unless loopback is the only network interface: start this script and
Ollama together under `unshare -n`. It gets the request, the source files to edit, all other files to read, and the
visible test command, with its commits and its map off. A real project does not fit in its prompt, so use --repo-map.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import sys
import time
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from aider_comparison import Aider
from build_comparison import Build

from aries.agents.config import load_config
from aries.agents.errors import AriesError, UsageError
from aries.agents.evals.solver import AriesSolver
from aries.agents.evals.task import find_tasks
from aries.agents.evals.trial import DEFAULT_SECONDS, prepare_keep, try_task
from aries.agents.providers.ollama import DEFAULT_WINDOW
from aries.app.output import print_text, tell
from aries.app.signals import cancel_on_stop

AGENTS = {"aries": Build, "aider": Aider}
# Ollama's replies count cached tokens with the others. Only its debug log has them apart.
PROMPT_READ = re.compile(rb'time=(\S+) .*msg="loading cache slot".* prompt=(\d+) used=\d+ remaining=(\d+)')


@dataclass
class Meter:
    """A solver that notes what the server read for one task."""

    agent: Build | Aider
    aries: AriesSolver
    server_log: Path | None
    figures: dict = field(default_factory=dict)

    async def __call__(self, request, config):
        began, offset = time.time(), self.server_log.stat().st_size if self.server_log else 0
        attempt, log = await self.agent(request, config)
        prompts = prompts_read(self.server_log, offset) if self.server_log else []
        candidate = self.agent.first_candidate(log)
        early = [uncached for moment, _, uncached in prompts if candidate and moment < candidate]
        self.figures = {
            "seconds_to_candidate": candidate and round(candidate - began, 2),
            "uncached_to_candidate": sum(early) if early else None,
            "prompts": [
                {"at": round(moment - began, 2), "tokens": tokens, "uncached": uncached}
                for moment, tokens, uncached in prompts
            ],
        }
        # This waits for an abandoned request, empties the cache for the next task, and raises if the server is gone.
        await self.aries.greet()
        return attempt, log


def prompts_read(server_log, offset):
    with server_log.open("rb") as file:
        file.seek(offset)
        return [
            (datetime.fromisoformat(moment.decode()).timestamp(), int(tokens), int(uncached))
            for moment, tokens, uncached in PROMPT_READ.findall(file.read())
        ]


def recorded(results, about):
    """The lines of this comparison. The file may hold those of others too."""
    with results.open("a+", encoding="utf-8") as file:
        file.seek(0)
        try:
            lines = [json.loads(line) for line in file]
        except ValueError:
            raise UsageError(f"{results} has a line that is not JSON. Remove that line.") from None
    return [line for line in lines if about.items() <= line.items() and not line["skipped"]]


def append(results, line):
    with results.open("a", encoding="utf-8") as file:
        file.write(f"{json.dumps(line)}\n")
        file.flush()
        os.fsync(file.fileno())


async def compare(options):
    if not (program := shutil.which(options.program)):
        raise UsageError(f"{options.program} is not a program.")
    if options.server_log and not prompts_can_be_logged(options.server_log):
        raise UsageError(f"{options.server_log} has no debug line. Start Ollama with OLLAMA_DEBUG=1.")
    cancel_on_stop()
    options.program, options.model = str(Path(program).absolute()), f"ollama/{options.model.removeprefix('ollama/')}"
    user = load_config(Path.cwd(), model=options.model, num_ctx=options.ctx, max_time=options.max_time)
    kind, tasks = AGENTS[options.agent], find_tasks(options.tasks)
    about = {key: getattr(options, key) for key in ("agent", "program", "model", "ctx", "max_time", *kind.OPTIONS)}
    done = {line["name"] for line in recorded(options.results, about)}
    waiting = [task for task in tasks if task.name not in done]
    tell(f"Tasks to run: {len(waiting)} of {len(tasks)}.")
    if options.keep:
        prepare_keep(options.keep, waiting)
    if waiting:
        async with AriesSolver.open(user, tell) as aries, kind.open(options, aries.model, user, waiting) as agent:
            for task in waiting:
                meter = Meter(agent, aries, options.server_log)
                result = await try_task(task, meter, user, options.max_time, options.keep)
                append(options.results, about | result.as_json() | meter.figures)
                print_text(result.line(max(len(each.name) for each in waiting)))
    lines = [line for line in recorded(options.results, about) if line["name"] in {task.name for task in tasks}]
    solved, false = (sum(line[key] for line in lines) for key in ("solved", "false_verified"))
    print_text(f"Solved: {solved} of {len(lines)}. False done: {false}.")


def prompts_can_be_logged(server_log):
    return b"level=DEBUG" in server_log.read_bytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("agent", choices=AGENTS)
    parser.add_argument("program", help="the agent's program")
    parser.add_argument("model", help="the model's name in Ollama")
    parser.add_argument("tasks", nargs="*", default=["development"], help="as for aries eval")
    parser.add_argument("--results", type=Path, required=True, help="gains a line a task; a second run goes on")
    parser.add_argument("--server-log", type=Path, help="Ollama's log under OLLAMA_DEBUG=1, for uncached tokens")
    parser.add_argument("--ctx", type=int, default=DEFAULT_WINDOW)
    parser.add_argument("--max-time", type=float, default=DEFAULT_SECONDS)
    parser.add_argument("--keep", type=Path)
    aider = parser.add_argument_group("for aider")
    aider.add_argument("--edit-format", default="whole", help="whole is aider's own choice for a small model")
    aider.add_argument("--ask", action="store_true", help="put questions in its ask mode, as its user might")
    aider.add_argument("--repo-map", action="store_true", help="give it a map and no files, as a real project needs")
    try:
        asyncio.run(compare(parser.parse_intermixed_args()))
    except AriesError as error:
        tell(str(error))
        return error.exit_code
    except OSError as error:
        tell(str(error))
        return 1
    except (KeyboardInterrupt, asyncio.CancelledError):
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
