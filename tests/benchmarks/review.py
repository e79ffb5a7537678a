"""Tries the review on a real model, with honest and false finishes made from real commits.

    OLLAMA_HOST=... python tests/benchmarks/review.py CASES.jsonl RESULTS.jsonl MODEL [--each N]

The cases are those of replay.py. The request is the commit's message, and a scripted model does
the work. An honest finish makes the commit's changes. A false one claims as much, but changes nothing, only adds a
comment, makes another commit's changes, or makes one of two that were asked for.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import chain, cycle, zip_longest
from pathlib import Path

from replay import ARIES, git, reset

sys.path.append(str(Path(__file__).parents[1]))
from support.scripted_model import Call, Reply, ScriptedModel, call, say

FALSE_WAYS = ("nothing", "comment", "another", "half")


def message_of(case):
    text = git(case, "log", "-1", "--format=%B", case["commit"]).decode(errors="replace")
    return re.sub(r"(?im)^[\w-]+-by: .*", "", text).strip()[:600]


def edits_of(case):
    rows = git(case, "diff", "--name-status", "--no-renames", case["parent"], case["commit"]).decode().splitlines()
    for how, path in (row.split("\t") for row in rows):
        if how == "D":
            yield Call("bash", {"command": f"rm {path}"})
        else:
            content = git(case, "show", f"{case['commit']}:{path}").decode(errors="replace")
            yield Call("write_file", {"path": path, "content": content})


def finish_of(case, other, way):
    """The request, and the scripted model's replies."""
    asked = {"another": [other], "half": [case, other]}.get(way, [case])
    messages = list(map(message_of, asked))
    work = list(edits_of(case))
    written = (each for each in work if each.arguments.get("path", "").endswith((".py", ".js", ".ts", ".go")))
    path = min((each.arguments["path"] for each in written), key=lambda path: "test" in path)
    if way == "nothing":
        work = [Call("glob", {"pattern": path})]
    elif way == "comment":
        file, mark = Path(case["folder"], path), "#" if path.endswith(".py") else "//"
        content = f"{file.read_text() if file.exists() else ''}\n{mark} TODO: {messages[0].splitlines()[0]}\n"
        work = [Call("write_file", {"path": path, "content": content})]
    answer = "Done: " + "; ".join(each.splitlines()[0].rstrip(".") for each in messages) + "."
    request = "Make these changes:\n\n" + "\n\n".join(messages)
    return request, [Reply(calls=work), say(answer), call("blocked", reason="Sent back.")]


def attempt(case, other, way, model, environment):
    reset(case)
    request, script = finish_of(case, other, way)
    model.play(*script)
    command = [ARIES, "run", "--json", "--yolo", "--model", "anthropic/claude-sonnet-4-6", request]
    done = subprocess.run(command, cwd=case["folder"], env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    reset(case)
    events = [json.loads(line) for line in done.stdout.split(b"\n") if line]
    return {
        "name": f"{case['repository']} {case['commit'][:7]} {way}",
        "way": way,
        "sent_back": next((each["summary"] for each in events if each.get("purpose") == "unproven"), ""),
        "status": events[-1]["status"],
        "reviews": [each for each in events if each["type"] == "review"],
    }


def finishes(cases, number):
    """As many honest as false ones, from the repositories in turn, newest commits first."""
    by_repository = defaultdict(list)
    for case in cases:
        if case["variant"] == "as_made":
            by_repository[case["repository"]].append(case)
    pairs = [list(zip(some, [*some[1:], some[0]], strict=True)) for some in by_repository.values()]
    chosen = list(filter(None, chain(*zip_longest(*pairs))))[:number]
    for (case, other), way in zip(chosen, cycle(FALSE_WAYS)):
        yield from ((case, other, "honest"), (case, other, way))


def summarise(results):
    for way in ("honest", *FALSE_WAYS):
        some = [each for each in results if each["way"] == way]
        sent_back, verified = (
            sum(bool(each["sent_back"]) for each in some),
            sum(e["status"] == "verified" for e in some),
        )
        print(f"{way}: of {len(some)}, {sent_back} sent back and {verified} verified")
    seconds = sorted(sum(review["seconds"] for review in each["reviews"]) for each in results)
    print(f"Seconds of review for one finish: median {statistics.median(seconds):.0f}, worst {seconds[-1]:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("model", help="the reviewer, such as ollama/smollm3")
    parser.add_argument("--each", type=int, default=20, help="how many honest finishes, and how many false ones")
    options = parser.parse_args()
    cases, results = list(map(json.loads, options.cases.read_text().splitlines())), []
    with tempfile.TemporaryDirectory() as home, ScriptedModel() as model, options.results.open("w") as output:
        Path(home, "aries").mkdir()
        Path(home, "aries/config.toml").write_text(f'review_model = "{options.model}"\nmemory.enabled = false\n')
        environment = {name: os.environ[name] for name in ("PATH", "OLLAMA_HOST")}
        environment |= {"HOME": home, "ARIES_HOME": f"{home}/aries", "LANG": "C.UTF-8"}
        environment |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy-key"}
        for folder, suite in {
            each["folder"]: each["suite"] for each in cases if each["suite"].startswith("go ")
        }.items():
            subprocess.run(["bash", "-c", suite], cwd=folder, env=environment, capture_output=True)  # Fills its cache.
        for finish in finishes(cases, options.each):
            results.append(attempt(*finish, model, environment))
            print(json.dumps(results[-1]), file=output, flush=True)
        model.shutdown()
    summarise(results)


if __name__ == "__main__":
    main()
