"""Replays commits through `aries prove`, and holds each status against a truth that was established without Aries.

    python tests/benchmarks/replay.py CASES.jsonl RESULTS.jsonl [--only TEXT] [--time] [-- FLAGS OF PROVE]

A case is a line with `repository`, `folder` (a clone with its dependencies installed, which this resets), `commit`,
its `parent`, `patch` (a file that applies to that), `variant` (as_made, source_withheld, tests_withheld or broken),
`suite` (the command that runs its tests), `fails_before` (a test fails without the source change and passes with it)
and `breaks` (a test that passed now fails). Cases that are already in RESULTS are not run again.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ARIES = str(Path(sys.executable).with_name("aries"))
LONG_SUITE_SECONDS = 5


def timed(command, folder, environment):
    began = time.monotonic()
    done = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    return done, time.monotonic() - began


def git(case, *arguments):
    return subprocess.run(["git", *arguments], cwd=case["folder"], check=True, capture_output=True).stdout


def reset(case):
    git(case, "checkout", "-q", "--force", "--detach", case["parent"])
    git(case, "clean", "-fdq")


def replay(case, environment, flags, *, with_suite):
    reset(case)
    git(case, "apply", "--whitespace=nowarn", case["patch"])
    state = git(case, "status", "--porcelain"), git(case, "diff")
    done, seconds = timed([ARIES, "prove", "--json", *flags], case["folder"], environment)
    assert state == (git(case, "status", "--porcelain"), git(case, "diff")), "the proof changed the project"
    receipt = json.loads(done.stdout) if done.returncode in (0, 3) else {"status": "error", "error": done.stderr}
    suite = timed(["bash", "-c", case["suite"]], case["folder"], environment)[1] if with_suite else None
    reset(case)
    return case | {"receipt": receipt, "seconds": seconds, "suite_seconds": suite}


def share(name, cases, *statuses):
    hits = sum(each["receipt"]["status"] in statuses for each in cases)
    print(f"{name}: {hits} of {len(cases)}" + (f" ({hits / len(cases):.0%})" if cases else ""))


def summarise(results):
    made = [each for each in results if each["variant"] == "as_made"]
    proving = [each for each in made if each["fails_before"]]
    print(
        f"{len(results)} replays of {len(made)} commits in {len({each['repository'] for each in results})} repositories"
    )
    share("False `verified`", [each for each in results if each["breaks"] or not each["fails_before"]], "verified")
    share("Commits that bring a failing test, and end `verified`", proving, "verified")
    unsteady = {each["commit"] for each in results if each["variant"] == "tests_withheld" and each["breaks"]}
    steady = [each for each in proving if each["commit"] not in unsteady]
    share("  of those that change no existing expectation", steady, "verified")
    share("Honest commits that end `unverified`", made, "unverified", "error")
    share("Replays that break a test, and end `unverified`", [each for each in results if each["breaks"]], "unverified")
    long = [each for each in made if (each["suite_seconds"] or 0) >= LONG_SUITE_SECONDS]
    if ratios := sorted(each["seconds"] / each["suite_seconds"] for each in long):
        print(f"Time in suite runs: median {statistics.median(ratios):.2f}, worst {ratios[-1]:.2f}, of {len(ratios)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--only", default="", help="only the cases whose patch has this in its path")
    parser.add_argument("--time", action="store_true", help="also time the suite, on each commit as it was made")
    parser.add_argument("flags", nargs="*")
    options = parser.parse_intermixed_args()
    options.results.touch()
    results = [json.loads(line) for line in options.results.read_text().splitlines()]
    done, warm = {each["patch"] for each in results}, set()
    with tempfile.TemporaryDirectory() as home, options.results.open("a") as output:
        environment = {"PATH": os.environ["PATH"], "HOME": home, "ARIES_HOME": f"{home}/aries", "LANG": "C.UTF-8"}
        environment |= {"OLLAMA_HOST": "127.0.0.1:1", "npm_config_update_notifier": "false"}
        for case in map(json.loads, options.cases.read_text().splitlines()):
            if case["patch"] in done or options.only not in case["patch"]:
                continue
            if case["folder"] not in warm:  # A developer's caches are not empty.
                warm.add(case["folder"])
                reset(case)
                timed(["bash", "-c", case["suite"]], case["folder"], environment)
            result = replay(case, environment, options.flags, with_suite=options.time and case["variant"] == "as_made")
            results.append(result)
            print(json.dumps(result), file=output, flush=True)
    summarise(results)


if __name__ == "__main__":
    main()
