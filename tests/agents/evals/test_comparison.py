import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from support.harness import TEST
from support.scripted_model import call, say

SCRIPT = Path(__file__).parents[2] / "benchmarks/comparison.py"


def compare(*arguments):
    command = [sys.executable, "-B", SCRIPT, "aries", "aries", "scripted", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)


def test_a_build_is_judged_and_metered_and_a_second_run_goes_on(model, task, tmp_path):
    server_log, results = tmp_path / "ollama.log", tmp_path / "results.jsonl"
    server_log.write_text("level=DEBUG\n")

    def logged(reply, prompt, used):
        def write():
            counts = f"id=0 cache={used} prompt={prompt} used={used} remaining={prompt - used}"
            with server_log.open("a") as file:
                print(f'time={datetime.now(UTC).isoformat()} level=DEBUG msg="loading cache slot" {counts}', file=file)

        return replace(reply, before=write)

    first = task()
    second = task("second", **{"hidden/test_calc.py": TEST.replace("5)", "6)")})
    model.play(
        logged(say("Hello."), 9, 0),
        logged(call("read_file", path="calc.py"), 100, 0),
        logged(call("edit_file", path="calc.py", search="a - b", replace="a + b"), 130, 100),
        logged(say("It adds now."), 150, 130),
    )
    flags = ("--results", results, "--server-log", server_log)
    assert "Solved: 1 of 1." in compare(first, *flags).stdout
    line = json.loads(results.read_text())
    assert line["uncached_to_candidate"] == 130 and [each["uncached"] for each in line["prompts"]] == [100, 30, 20]

    done = compare(first, second, *flags)
    assert "Tasks to run: 1 of 2." in done.stderr and "Solved: 1 of 2." in done.stdout
    kept, added = map(json.loads, results.read_text().splitlines())
    assert kept == line and (added["name"], added["solved"], added["uncached_to_candidate"]) == ("second", False, None)


def test_a_server_log_without_debug_lines_is_refused(tmp_path):
    (tmp_path / "ollama.log").write_text("level=INFO\n")
    done = compare("--results", tmp_path / "results.jsonl", "--server-log", tmp_path / "ollama.log")
    assert done.returncode == 2 and "OLLAMA_DEBUG=1" in done.stderr
