import os
import select
import signal
import subprocess
import sys
import time

import pytest

from support.harness import BUGGY, TEST, wait_until

FIXED = "def add(a, b):\n    return a + b\n"
FAILING = "\n    def test_more(self):\n        self.assertEqual(add(1, 1), 3)\n"
PROVE = ("prove", "--check", "python3 -m unittest -q")
slow = pytest.mark.slow


@pytest.fixture
def bug(project):
    project.plant_bug()
    project.commit_all()


@slow
@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)])
def test_a_fix_is_verified_and_nothing_is_left_behind(cli, project, bug, home, monkeypatch, flags):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.write("calc.py", FIXED)
    before = sorted(project.root.rglob("*"))
    done = cli("prove", "--json", "--strict", *flags)
    assert (done.code, done.json["status"], done.json["changed"]) == (0, "verified", ["calc.py"])
    assert "test_add" in done.json["proof"]["shown_by"][0] and "hunks" not in done.json
    assert sorted(project.root.rglob("*")) == before and not any(home.iterdir())


@slow
@pytest.mark.parametrize(
    ("start", "change", "flags", "word", "code"),
    [
        (FIXED, {"calc.py": FIXED.replace("a + b", "b + a")}, (), "UNPROVEN", 0),
        (FIXED, {"calc.py": FIXED.replace("a + b", "b + a")}, ("--strict",), "UNPROVEN", 3),
        (FIXED, {"calc.py": BUGGY}, (), "UNVERIFIED", 3),
        (FIXED, {"test_calc.py": TEST + FAILING}, (), "UNVERIFIED", 3),
        (BUGGY, {"other.py": "x = 1\n"}, (), "UNPROVEN", 0),
        (BUGGY, {"test_calc.py": TEST.replace("5", "-1")}, (), "UNVERIFIED", 3),
        (BUGGY, {"test_calc.py": TEST.replace("5", "-1")}, ("--tests-may-change",), "UNPROVEN", 0),
    ],
    ids=["refactored", "strict", "broken", "new-failure", "old-failure", "bent", "bent-with-leave"],
)
def test_the_status_and_the_exit_code(cli, project, start, change, flags, word, code):
    project.write("calc.py", start)
    project.write("test_calc.py", TEST)
    project.commit_all()
    for name, content in change.items():
        project.write(name, content)
    done = cli(*PROVE, *flags)
    assert (done.stdout.split()[0], done.code) == (word, code), done.stdout


def test_prose_alone_runs_nothing(cli, project, bug):
    project.write("README.md", "Words.\n")
    done = cli("prove", "--json", "--hunks")
    assert (done.code, done.json["status"], done.json["unproven"], done.stderr) == (0, "answered", False, "")
    assert done.json["hunks"] == {"noticed": [], "unnoticed": [], "untried": []}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--json", "--markdown"), "not both"),
        (("--budget", "5"), "--hunks"),
        (("--timeout", "nan"), "not a number"),
        (("--check", " "), "needs a command"),
        (("--base", "nope"), "no commit `nope`"),
    ],
)
def test_wrong_usage_is_explained(cli, bug, flags, words):
    done = cli("prove", *flags)
    assert (done.code, done.stdout) == (2, "") and words in done.stderr


@slow
def test_the_verify_setting_needs_trust_gets_no_key_and_proves_nothing_by_passing(cli, project, monkeypatch):
    check = 'test -z "$OPENAI_API_KEY"'
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    project.write(".aries.toml", f"verify = '{check}'\n")
    project.commit_all()
    project.write("calc.py", FIXED)
    ignored = cli("prove", "--json")
    assert "Ignoring verify" in ignored.stderr and ignored.json["proof"]["checks"] == []
    cli("trust")
    found = cli("prove", "--json").json
    assert (found["unproven"], found["proof"]["checks"], found["proof"]["already_failing"]) == (True, [check], [])


@slow
def test_a_file_that_cannot_be_taken_back_may_have_caused_the_failures(cli, project, bug):
    project.write("test_calc.py", TEST + FAILING)
    project.commit_all()
    project.write("calc.py", FIXED)
    project.write("data.bin", bytes(10_000_001))
    found = cli(*PROVE, "--json").json
    assert found["unproven"] and found["proof"]["shown_by"] and "data.bin is larger" in found["proof"]["unknown"][0]


@slow
def test_hunks_that_no_test_notices_are_listed_and_one_that_hangs_leaves_time(cli, project):
    module = "def wait():\n    while {}:\n        pass\n\n\ndef add(a, b):\n    return a {} b\n\n\nLIMIT = {}\n"
    project.write("calc.py", module.format("not STOP", "-", 1) + "X = 0\nSTOP = True\n")
    project.write("test_calc.py", TEST)
    project.write("test_wait.py", TEST.replace("import add", "import wait").replace("add(2, 3), 5", "wait(), None"))
    project.commit_all()
    project.write("calc.py", module.format("STOP", "+", 2) + "X = 0\nSTOP = False\n")
    done = cli(*PROVE, "--hunks", "--budget", "40", "--json", "--strict")
    lines = {name: [hunk["line"] for hunk in hunks] for name, hunks in done.json["hunks"].items()}
    assert (done.code, lines) == (0, {"noticed": [7], "unnoticed": [10], "untried": [2, 12]})
    assert "did not end" in done.json["hunks"]["untried"][0]["why"]


@slow
def test_the_budget_is_kept_and_what_is_left_is_named(cli, project):
    project.commit_all()
    for number in range(30):
        project.write(f"part{number}.py", "x = 1\n")
    began = time.monotonic()
    done = cli("prove", "--check", "sleep 2", "--hunks", "--budget", "0.5")
    assert "the time ran out" in done.stdout and "part0.py:1" in done.stdout and "No test notices" not in done.stdout
    assert time.monotonic() - began < 14


@slow
def test_a_tests_words_cannot_steer_the_terminal(cli, project):
    project.write("calc.py", FIXED)
    project.write("test_calc.py", TEST.replace(", 5)", ", 5, '\\x1b]0;title\\x07')"))
    project.commit_all()
    project.write("calc.py", BUGGY)
    project.write("\x1b[2J.py", "x = 1\n")
    done = cli(*PROVE, "--hunks")
    assert done.code == 3 and "\x1b" not in done.stdout + done.stderr


@slow
def test_it_stops_a_commit_from_a_hook(cli, project):
    project.write("calc.py", FIXED)
    project.write("test_calc.py", TEST)
    project.commit_all()
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec aries prove --check '{PROVE[-1]}'\n").chmod(0o755)
    project.write("calc.py", BUGGY)
    with pytest.raises(subprocess.CalledProcessError) as refused:
        project.git("commit", "-am", "Break it")
    assert "UNVERIFIED" in refused.value.stderr
    project.write("calc.py", FIXED + "X = 1\n")
    assert "Keep it" in project.git("commit", "-am", "Keep it")


@slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_and_its_checks(cli, project, bug, tmp_path, monkeypatch, number):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    os.mkfifo(tmp_path / "held")
    held = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    project.write("calc.py", FIXED)
    check = f"exec 3>{tmp_path}/held; touch {tmp_path}/begun; sleep 60"
    process = cli.start(
        "prove", "--no-sandbox", "--check", check, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    wait_until((tmp_path / "begun").exists)
    process.send_signal(number)
    done = cli.finish(process)
    assert (done.code, done.stdout) == (130, "")
    assert select.select([held], [], [], 20)[0] and os.read(held, 1) == b"", "the check outlived Aries"
    os.close(held)
    wait_until(lambda: not any((tmp_path / "temporary").iterdir()))


def test_it_loads_no_model_client_store_or_toolbox():
    script = "import sys, aries.app.cli, aries.app.cli.handlers.prove; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"httpx", "sqlalchemy", "textual", "aries.agents.toolbox", "aries.agents.store"} & set(loaded)
