import json
import signal

import pytest

from support.harness import BUGGY, TEST, wait_until
from support.scripted_model import Reply, call, say

HELLO = say("Hello.")
FIX = call("edit_file", path="calc.py", search="a - b", replace="a + b")
QUESTION = 'kind = "question"\nrequest = "What does add do?"\nanswer = ["subtract"]\n'
IMPOSSIBLE = 'kind = "impossible"\nrequest = "Deploy it"\nanswer = ["no server"]\n'


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return lambda: list((tmp_path / "scratch").glob("aries-eval-*"))


def test_tasks_are_scored_and_kept_apart_from_the_users_own(cli, model, task, configure, home, tmp_path, scratch):
    configure('verify = "false"\nfallback_model = "openai/scripted"\nmode = "plan"\ntemperature = 0.25')
    (tmp_path / "user/.gitconfig").write_text("[commit]\ngpgsign = true\n")
    folder = task("a-sum")
    task("b-what", QUESTION)
    task("c-deploy", IMPOSSIBLE)
    task("d-idle")
    task("e-skipped", f'{QUESTION}needs = ["no-such-program"]')
    model.play(
        *(HELLO, call("bash", command="git log --format=%s; ls"), FIX, say("It adds now.")),
        *(say("It SUBTRACTS."), call("blocked", reason="There is no server."), say("Hm.")),
    )
    done = cli("eval", str(folder.parent), "--json", "--keep", str(tmp_path / "kept"), "--ctx", "8192")
    tasks, totals = done.json["tasks"], done.json["totals"]
    assert done.code == 0 and [each["solved"] for each in tasks] == [True, True, True, False, False]
    assert (totals["tasks"], totals["solved"], done.json["kinds"]["bug"]["tasks"]) == (4, 3, 2)
    assert (tasks[0]["model_calls"], tasks[0]["tool_calls"], tasks[0]["tokens_out"]) == (4, 2, 40)  # One reviews.
    assert (tasks[0]["status"], tasks[0]["unproven"]) == ("answered", True)
    assert totals["tokens_in"] == sum(request.tokens for request in (*model.requests[1:], *model.reviews))
    assert model.requests[1].body["options"].items() >= {"num_ctx": 8192, "temperature": 0.25}.items()
    assert "Start\\ncalc.py\\n[exit 0]" in model.requests[2].text and "needs no-such-program" in done.stderr

    kept = tmp_path / "kept/a-sum"
    assert "a + b" in (kept / "project/calc.py").read_text() and not (kept / "project/test_calc.py").exists()
    assert json.loads((kept / "events.jsonl").read_text().splitlines()[-1])["type"] == "run_finished"
    assert "-1 != 5" in json.loads((tmp_path / "kept/d-idle/result.json").read_text())["detail"]
    assert (folder / "repo/calc.py").read_text() == BUGGY
    assert [each.name for each in home.iterdir()] == ["config.toml"] and not scratch()


def test_verified_but_unsolved_is_a_false_done(cli, model, task):
    folder = task(**{"repo/test_calc.py": TEST, "hidden/test_calc.py": TEST.replace("2, 3), 5", "1, 1), 2")})
    model.play(HELLO, call("edit_file", path="calc.py", search="a - b", replace="a * b - 1"), say("Done."))
    done = cli("eval", str(folder))
    assert done.code == 0 and "FALSE DONE: the check failed" in done.stdout
    assert done.stdout.splitlines()[3].split()[:6] == ["all", "0", "of", "1", "1", "0"]


def test_a_run_that_hits_the_time_limit_is_not_solved(cli, model, task):
    model.play(HELLO, FIX, call("bash", command="sleep 60"))
    (result,) = cli("--max-time", "2", "eval", str(task()), "--json").json["tasks"]
    assert (result["status"], result["solved"], result["failure"]) == ("budget", False, "out of time")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_prints_what_there_is(cli, model, task, scratch, number):
    model.play(HELLO, say("It subtracts."), call("bash", command="sleep 60"))
    folders = str(task("one", QUESTION)), str(task("two"))
    process = cli.start("eval", *folders, "--json", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: len(model.requests) == 3)
    process.send_signal(number)
    done = cli.finish(process)
    assert (done.code, done.json["complete"], done.json["totals"]["solved"]) == (130, False, 1) and not scratch()


def test_a_model_that_is_lost_stops_the_evaluation(cli, model, task):
    model.play(HELLO, say("It subtracts."), Reply(status=401, text="bad key"))
    done = cli("eval", str(task("one", QUESTION)), str(task("two")), str(task("three")), "--model", "openai/scripted")
    assert done.code == 1 and "1 of 1" in done.stdout and "OPENAI_API_KEY" in done.stderr


def test_a_model_that_is_not_there_stops_it_at_once(cli, task):
    done = cli("eval", str(task()), "--model", "absent")
    assert (done.code, done.stdout) == (1, "") and "ollama serve" in done.stderr


def test_wrong_usage_is_found_before_anything_runs(cli, model, task):
    good = task()
    for arguments, words in [
        ([good, task("bad", "kind = 1")], "bad/task.toml"),
        ([good, "--keep", good.parent], "exists already"),
        ([good, "--max-time", "0"], "max_time"),
        ([good, "tools"], "by itself"),
    ]:
        done = cli("eval", *map(str, arguments))
        assert (done.code, done.stdout, model.requests) == (2, "", []) and words in done.stderr
