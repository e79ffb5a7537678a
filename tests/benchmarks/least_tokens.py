"""The fewest tokens that an agent has a model read before it can propose a fix. No model takes part.

    python tests/benchmarks/least_tokens.py aries PATH/TO/aries tokenizer.json TASKS...
    python tests/benchmarks/least_tokens.py aider PATH/TO/aider tokenizer.json TASKS...    # under unshare -n

It is for an agent that first asks which file to change and then asks for the code, as aider and the first release of
Aries do. A stand-in for Ollama names the right file at once, and the agent is stopped at its next request. What the
two share at their start counts once, and the chat template is not counted. TASKS must list the `functions` to change.
"""

import argparse
import asyncio
import json
import os
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace

from aiohttp import web
from aiohttp.test_utils import TestServer
from comparison import AGENTS
from tokenizers import Tokenizer

from aries.agents.config import load_config
from aries.agents.evals.scratch import scratch_project
from aries.agents.evals.task import find_tasks
from aries.agents.evals.trial import set_up
from aries.agents.providers.ollama import DEFAULT_WINDOW

MODEL, SECONDS = "ollama/small-model", 90
DETAILS = {"parameter_size": "3.1B"}


class Oracle:
    def __init__(self):
        self.path, self.prompts, self.run = "", [], None

    async def __call__(self, request):
        if request.path != "/api/chat":
            models = [{"name": MODEL.partition("/")[2], "details": DETAILS}]
            return web.json_response({"models": models, "details": DETAILS, "capabilities": ["completion", "tools"]})
        if not (body := await request.json()).get("messages"):  # It only loads the model.
            return web.json_response({"done": True})
        self.prompts.append("\n".join(each["content"] for each in body["messages"]))
        if len(self.prompts) > 1:
            self.run.cancel()
            return web.json_response({"error": "That is all."}, status=400)
        text = json.dumps({"action": "edit", "paths": [self.path]}) if body.get("format") else f"Add {self.path}"
        message = {"role": "assistant", "content": text}
        return web.json_response({"model": body["model"], "message": message, "done": True, "done_reason": "stop"})


async def measure(options):
    tasks, oracle, app = find_tasks(options.tasks), Oracle(), web.Application(client_max_size=2**26)
    tokenizer = Tokenizer.from_file(options.tokenizer).compile()
    app.router.add_route("*", "/{rest:.*}", oracle)
    async with TestServer(app) as server:
        os.environ["OLLAMA_HOST"] = address = str(server.make_url("")).rstrip("/")
        user = load_config(Path.cwd(), model=MODEL)
        model = SimpleNamespace(name=MODEL, window=DEFAULT_WINDOW, endpoint=SimpleNamespace(base_url=address))
        async with AGENTS[options.agent].open(options, model, user, tasks) as agent:
            for task in tasks:
                oracle.path, oracle.prompts = task.terms.functions[0].path, []
                async with scratch_project(user, SECONDS) as config:
                    await set_up(task, config)
                    oracle.run = asyncio.create_task(agent(task.terms.request, config))
                    await asyncio.wait([oracle.run])
                prompts = [list(tokenizer.encode(each).ids) for each in oracle.prompts[:2]]
                shared = takewhile(lambda pair: pair[0] == pair[1], zip(*prompts, strict=False)) if prompts[1:] else ()
                read = sum(map(len, prompts)) - len(list(shared))
                file = len(tokenizer.encode((task.folder / "repo" / oracle.path).read_text()).ids)
                line = {"name": task.name, "prompts": list(map(len, prompts)), "read": read, "file": file}
                print(json.dumps(line), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("agent", choices=AGENTS)
    parser.add_argument("program")
    parser.add_argument("tokenizer", help="the model's tokenizer.json")
    parser.add_argument("tasks", nargs="+")
    parser.add_argument("--edit-format", default="whole")
    parser.set_defaults(ask=False, repo_map=True)
    asyncio.run(measure(parser.parse_args()))
