import json
import os
import pty
import select
import signal
import threading
from dataclasses import replace

import pytest

from support.harness import CHECK, wait_until
from support.scenes import script_a_refactoring
from support.scripted_model import Reply, call, needs, review, say

WRITE = call("write_file", path="a.txt", content="whiskers\n")


def test_the_answer_goes_to_stdout_and_the_rest_to_stderr(cli, model):
    model.play(call("glob", pattern="*"), say("Nothing."))
    done = cli("run", "-", stdin="\ufeffWhat is\r\nhere?\r\n".encode())
    assert (done.code, done.stdout) == (0, "Nothing.\n") and "glob *" in done.stderr and "ANSWERED" in done.stderr
    assert model.requests[0].body["messages"][1]["content"] == "What is\nhere?"


def test_json_is_the_stored_log_and_the_trace_shows_it(cli, model, project):
    project.plant_bug()
    model.play(WRITE, say("Done."))
    done = cli("--verify", CHECK, "run", "Go on", "--json")
    session = done.lines[-1]["session"]
    assert (done.code, done.lines[-1]["status"], project.has("a.txt")) == (3, "unverified", False)
    assert "no terminal" in model.requests[1].text
    assert cli("trace", session[:6], "--json").lines == done.lines
    assert cli("sessions", "--json").json == [
        {"id": session, "title": "Go on", "status": "unverified", "unproven": False}
    ]
    plain = cli("trace", session).stdout
    assert "ask write_file a.txt" in plain and "exit 1" in plain and "UNVERIFIED" in plain
    assert "| check |" in cli("trace", session, "--markdown").stdout
    second = [line["seq"] for line in done.lines if line["type"] == "model_reply"][1]
    sent = cli("trace", session, "--step", str(second)).stdout
    parts = (part for message in model.requests[1].body["messages"] for part in message["content"].split("\n\n"))
    assert all(part in sent for part in parts)


def test_a_terminal_gets_the_answer_before_the_review_and_only_once(cli, model):
    seen = threading.Event()
    model.aside = replace(review(work_asked=False), before=lambda: seen.wait(60))
    model.play(call("glob", pattern="*"), say("Nothing."))
    ours, theirs = pty.openpty()
    process = cli.start("run", "Look", stdout=theirs)
    assert select.select([ours], [], [], 30)[0] and process.poll() is None
    seen.set()
    assert process.wait(30) == 0 and os.read(ours, 4096) == b"Nothing.\r\n"


def test_a_pipe_gets_only_the_last_answer(cli, model):
    model.aside = needs("file", "a.txt")
    model.play(say("Done."), WRITE, say("Now it is done."))
    done = cli("run", "Write a.txt", "--yolo")
    assert (done.code, done.stdout) == (0, "Now it is done.\n") and "Sent back" in done.stderr


@pytest.mark.slow
def test_an_unproven_run_and_goal_are_listed_as_such(cli, model, project):
    script_a_refactoring(project, model)
    done = cli("run", "Tidy calc.py", "--yolo")
    assert done.code == 0 and "UNPROVEN  no test shows the change" in done.stderr
    script_a_refactoring(project, model)
    goal = cli("goal", "add", "Tidy calc.py", "--yolo", "--json").json["id"]
    cli("worker", "--until-idle")
    for listing in (["sessions"], ["goal", "list"]):
        assert {(each["status"], each["unproven"]) for each in cli(*listing, "--json").json} == {("answered", True)}
        assert "unproven" in (plain := cli(*listing).stdout) and "answered" not in plain
    assert "○ Tidy calc.py  unproven" in cli("goal", "show", goal).stdout


def test_the_command_that_a_budget_prints_goes_on(cli, model):
    model.play(call("glob", pattern="a"), call("glob", pattern="b"), say("Over."))
    stopped = cli("run", "Look", "--max-calls", "1")
    command = stopped.stderr.rpartition("To go on: aries ")[2].split()
    assert stopped.code == 4 and cli(*command).stdout == "Over.\n"


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
@pytest.mark.slow
def test_a_stopped_command_dies_and_is_not_repeated(cli, model, project, number, code):
    model.play(call("bash", command="exec 3>held; echo once >> count; sleep 60"))
    os.mkfifo(project / "held")
    held = os.open(project / "held", os.O_RDONLY | os.O_NONBLOCK)
    process = cli.start("run", "Count", "--yolo", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: project.has("count") and project.read("count"))
    process.send_signal(number)
    assert cli.finish(process).code == code
    assert select.select([held], [], [], 20)[0] and os.read(held, 1) == b"", "the command outlived Aries"
    os.close(held)
    model.play(say("Unknown."))
    assert cli("run", "--resume", "And now?", "--yolo").code == 0
    assert "outcome unknown" in model.requests[0].text and project.read("count") == "once\n"


def test_what_was_typed_before_a_question_does_not_answer_it(cli, model, project):
    model.play(WRITE, say("Over."))
    ours, theirs = pty.openpty()
    os.write(ours, b"y\nwh")
    process, shown = cli.start("run", "Go on", stdin=theirs, stderr=theirs), b""
    wait_until(lambda: model.requests)
    wait_until(lambda: not select.select([theirs], [], [], 0)[0])
    os.write(ours, b"y\n")
    while b"Allow?" not in shown:
        assert select.select([ours], [], [], 30)[0]
        shown += os.read(ours, 4096)
    os.write(ours, b"n\n")
    assert process.wait(30) == 0 and b"not taken as an answer" in shown and not project.has("a.txt")


@pytest.mark.parametrize(("typed", "written"), [("y", True), ("", False), ("use b.txt", False)])
def test_a_terminal_is_asked(cli, model, project, typed, written):
    model.play(WRITE, say("Over."))
    ours, theirs = pty.openpty()
    process, shown = cli.start("run", "Go on", stdin=theirs, stderr=theirs), b""
    while b"Allow?" not in shown:
        assert select.select([ours], [], [], 30)[0]
        shown += os.read(ours, 4096)
    os.write(ours, f"{typed}\n".encode())
    assert process.wait(30) == 0 and b"+whiskers" in shown and project.has("a.txt") == written
    assert ("use b.txt" in model.requests[1].text) == (typed == "use b.txt")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run"], "Give a prompt"),
        (["run", " "], "empty"),
        (["run", "Hi", "--model", "antropic/x"], "anthropic/x"),
        (["run", "Hi", "--resume", "abc"], "no session"),
        (["run", "Hi", "--max-cost", "0"], "max_cost"),
        (["run", "Hi", "--allow", ""], "start of a command"),
        (["Hi"], "needs a terminal"),
        (["mind"], "no session yet"),
    ],
)
def test_wrong_usage_is_a_sentence(cli, model, arguments, words):
    done = cli(*arguments)
    assert (done.code, done.stdout) == (2, "") and words in done.stderr


def test_a_provider_error_ends_the_json_too(cli, model):
    model.play(Reply(status=401, text="bad key"))
    done = cli("run", "Hi", "--json", "--model", "openai/scripted")
    assert (done.code, done.lines[-1]["status"]) == (1, "error") and "OPENAI_API_KEY" in done.stderr


def test_tools_are_listed_and_called(cli, project):
    assert [each["name"] for each in cli("tools", "--namespace", "code", "--json").json][:2] == [
        "read_file",
        "write_file",
    ]
    assert cli("tools", "call", "write_file", json.dumps({"path": "a", "content": "x"}), "--json").json["ok"]
    outside = cli("tools", "call", "read_file", '{"path": "../user"}', "--json")
    assert (project.read("a"), outside.code) == ("x", 1) and "outside the project" in outside.json["output"]


def test_doctor_names_the_remedy(cli, model, monkeypatch):
    assert cli("doctor").code == 0
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:1")
    done = cli("doctor")
    assert done.code == 1 and "ollama serve" in done.stdout
