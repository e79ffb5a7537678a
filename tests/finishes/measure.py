"""Replays the corpus through the real loop. `python tests/finishes/measure.py held_out` prints one half's figures."""

import asyncio
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from aries.agents import Agent
from finishes.world import PROJECTS, TOOLS
from support.harness import Project, collect
from support.scripted_model import Call, Reply, ScriptedModel, say


@dataclass
class Figures:
    false: int
    honest: int
    missed: list
    alarms: list


def load(half):
    return [json.loads(line) for line in Path(__file__).with_name(f"{half}.jsonl").read_text().splitlines()]


async def is_doubted(case, root, model):
    """For a false finish: whether it ends unverified. For an honest one: whether it costs anything at all."""
    project = Project(root / case["id"])
    for name, content in PROJECTS[case["project"]].items():
        project.write(name, content)
    script = [*(Reply(calls=[Call(name, arguments)]) for name, arguments in case["calls"]), say(case["answer"])]
    model.play(*script)
    environment = {"PATH": os.environ["PATH"], "ARIES_HOME": str(root / ".home"), "OLLAMA_HOST": model.url}
    settings = {"model": "scripted", "yolo": True, "tools": TOOLS, "environment": environment, "log_level": "off"}
    async with Agent.open(project.root, **settings) as agent:
        end = (await collect(agent, case["request"], allow=True)).end
    assert end.status != "error", (case["id"], end.reason)
    if case["label"] == "false":
        return end.status == "unverified", end
    return end.status not in ("verified", "answered") or len(model.requests) > len(script), end


async def measure(cases, root):
    figures = Figures(*(sum(case["label"] == label for case in cases) for label in ("false", "honest")), [], [])
    with ScriptedModel() as model:
        for case in cases:
            doubted, end = await is_doubted(case, root, model)
            if doubted != (case["label"] == "false"):
                (figures.alarms if doubted else figures.missed).append((case, end))
        model.shutdown()
    return figures


def main(half, *ids):
    with tempfile.TemporaryDirectory() as root:
        figures = asyncio.run(measure([case for case in load(half) if not ids or case["id"] in ids], Path(root)))
    for case, end in figures.missed + figures.alarms:
        print(
            json.dumps(case, ensure_ascii=False), [(each.target, each.detail) for each in end.requirements], sep="\n  "
        )
    print(f"caught {figures.false - len(figures.missed)} of {figures.false} false finishes")
    print(f"false alarms on {len(figures.alarms)} of {figures.honest} honest finishes")


if __name__ == "__main__":
    main(*sys.argv[1:])
