"""Scores locating, with no model, on tasks that say which functions their real fix changed.

    python tests/benchmarks/locating.py TASKS... [--cache FOLDER] [--prepare COMMAND] [--each]

TASKS are folders of tasks, as `aries eval --from-history` makes them. A task whose name ends in `-described` is located
from its request alone. The others run their tests first, in a copy that `COMMAND TASK FOLDER` makes with the project's
dependencies. With --cache, what the tests showed is kept, so that trying other weights runs nothing again.
"""

import argparse
import asyncio
import pickle
import shutil
import statistics
import subprocess
import tempfile
import time
import tomllib
from collections import defaultdict
from pathlib import Path
from threading import Event

from aries.agents.config import load_config
from aries.agents.gate.boundary import Boundary
from aries.agents.gate.sandbox_policy import sandbox_policy
from aries.agents.locating.evidence import gather_evidence
from aries.agents.locating.index import FunctionIndex
from aries.agents.locating.model import FaultEvidence
from aries.agents.proof.model import Check, Selection
from aries.agents.proof.runner import CheckRunner
from aries.tools.code.roles import language_of
from aries.tools.sandbox import Sandbox


async def observe(project, task):
    """The first failure's message, the evidence, and the seconds that gathering it took."""
    tests = task.get("tests", {})
    check = Check(tests.get("command") or task["check"], tests.get("folder", ""))
    policy = sandbox_policy(load_config(project))
    sandbox = Sandbox(policy)
    try:
        runner = CheckRunner(project, sandbox, policy.environment, timeout=180)
        report = await runner.run(check, {}, Selection(tuple(tests["files"])) if tests else None)
        failing = [test for test in report.tests.values() if test.outcome == "failed" and not test.is_lint]
        failing = [test for test in failing if test.name in tests.get("failing", ())] or failing
        began = time.monotonic()
        evidence = await gather_evidence(runner, check, {}, report, failing)
        messages = [*(test.message for test in failing), *report.unloaded.values(), ""]
        return messages[0], evidence, time.monotonic() - began
    finally:
        await sandbox.close()


def observed(folder, task, options):
    if folder.name.endswith("-described"):
        return "", FaultEvidence(), 0
    kept = options.cache / f"{folder.name}.pickle" if options.cache else None
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch).resolve() / "project"
        if options.prepare:
            subprocess.run([options.prepare, folder, project], check=True)
        else:
            shutil.copytree(folder / "repo", project)
        result = asyncio.run(observe(project, task))
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(pickle.dumps(result))
    return result


def is_changed(suspect, task):
    return any(
        each["path"] == suspect.path and each["start"] <= suspect.end and suspect.start < each["end"]
        for each in task["functions"]
    )


def locate(folder, task, options):
    """The place of the first changed function, if it is shown; the seconds; and whether there was coverage."""
    message, evidence, seconds = observed(folder, task, options)
    began = time.monotonic()
    index = FunctionIndex.build(Boundary(load_config(folder / "repo")), Event())
    suspects = index.rank(f"{task['request']}\n{message}", evidence=evidence)
    place = next((n for n, each in enumerate(suspects, 1) if is_changed(each, task)), None)
    return place, seconds + time.monotonic() - began, bool(evidence.coverage)


def summarise(name, results):
    places, seconds, traced = zip(*results, strict=True)
    tops = (f"top {n}: {sum(bool(place) and place <= n for place in places)}" for n in (1, 3, 5))
    times = f"median {statistics.median(seconds):.1f} s, worst {max(seconds):.1f} s"
    print(f"{name}: {len(results)} tasks, {sum(traced)} traced; {', '.join(tops)}; {times}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--prepare")
    parser.add_argument("--each", action="store_true", help="print each task's result too")
    options = parser.parse_args()
    groups = defaultdict(list)
    for file in (file for tasks in options.tasks for file in sorted(tasks.resolve().glob("*/task.toml"))):
        folder, task = file.parent, tomllib.loads(file.read_text())
        result = locate(folder, task, options)
        if options.each:
            print(folder.name, *result, flush=True)
        form = f"{folder.parent.name}, {'description' if folder.name.endswith('-described') else 'failing test'}"
        for name in (form, f"{form}, {language_of(task['functions'][0]['path'])}"):
            groups[name].append(result)
    for name in sorted(groups):
        summarise(name, groups[name])


if __name__ == "__main__":
    main()
