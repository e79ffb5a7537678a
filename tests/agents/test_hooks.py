"""The user's `[[hooks]]`."""

import json

import pytest

from aries.agents.config import load_config
from aries.agents.errors import UsageError
from support.scripted_model import Reply, call, needs, say

DONE = say("Over.")


def hook(on, command, **more):
    return {"hooks": [{"on": on, "command": command, **more}]}


async def test_one_refuses_a_call_before_anyone_is_asked(run, project):
    guard = hook(
        "before_tool", "cat >> seen; grep -q secret seen && { echo not that >&2; exit 2; }; :", match="write_*"
    )
    script = [call("write_file", path=name, content="x") for name in ("a.txt", "secret.txt")]
    events = await run("Go", [call("glob", pattern="*"), *script, DONE], allow=True, **guard)
    assert [json.loads(line)["arguments"]["path"] for line in project.read("seen").splitlines()] == [
        "a.txt",
        "secret.txt",
    ]
    assert len(events.of("approval_requested")) == 1 and "not that" in events.results[2].output


async def test_a_formatter_runs_after_a_files_last_edit_and_its_change_is_known_and_undone(run, project, model, cli):
    project.write("src/a b.txt", "red\n")
    model.aside = needs("file", "src/a b.txt")
    pairs = (("red", "bed"), ("bed", "blue"))
    edits = [call("edit_file", path="src/a b.txt", search=old, replace=new).calls[0] for old, new in pairs]
    formatter = hook("after_edit", 'sed -i "s/.*/\\U&/" "$ARIES_FILE"', match="*.{txt,md}")
    events = await run("Change src/a b.txt", [Reply(calls=edits), DONE], allow=True, **formatter)
    assert (events.status, project.read("src/a b.txt")) == ("verified", "BLUE\n") and "+BLUE" in events.results[
        1
    ].output
    assert cli("undo", "--yes").code == 0 and project.read("src/a b.txt") == "red\n"


async def test_one_sends_the_model_back_and_at_last_ends_the_run(run, model):
    gate = hook("before_finish", "test -e ready || { echo make it ready >&2; exit 2; }")
    events = await run("Go", [DONE], **gate)
    assert (events.status, len(model.requests)) == ("unverified", 3) and "make it ready" in events.end.reason
    assert (await run("Go", [DONE, call("bash", command="touch ready"), DONE], yolo=True, **gate)).status == "answered"


async def test_the_end_is_told_and_a_failing_or_slow_hook_costs_a_warning(run, project):
    hooks = [{"on": "after_run", "command": command, "timeout": 0.3} for command in ("cat > end", "sleep 9", "exit 2")]
    events = await run("Go", [DONE], hooks=hooks)
    assert json.loads(project.read("end"))["status"] == events.status == "answered"
    assert ["ran over 0.3 s" in each.text for each in events.of("notice")] == [True, False]


def test_a_project_needs_trust_for_them_and_a_mistake_is_named(project):
    project.write(".aries.toml", '[[hooks]]\non = "after_run"\ncommand = "make"')
    assert not load_config(project.root).settings.hooks
    project.write(".aries.toml", '[[hooks]]\non = "after_run"\ncomand = "make"')
    with pytest.raises(UsageError, match="nearest known one is `command`"):
        load_config(project.root)
