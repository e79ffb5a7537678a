"""`aries run` with piped text, a schema and a worktree."""

import json
import re
from pathlib import Path

import pytest

from support.guided import form, reading
from support.scripted_model import call, say

SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


def test_a_long_piped_log_keeps_its_end_and_can_be_searched(cli, model):
    model.play(say("Over."))
    log = "".join(f"\x1b[32mstep {number}\x1b[0m\r\n" for number in range(60_000)) + "error: no kettle"
    assert cli("run", "Why?", stdin=log.encode("utf-16")).code == 0
    told = model.requests[0].text
    assert "no kettle" in told and "step 30000" not in told
    assert "step 30000\n" in Path(re.search(r"whole text is in (\S+\.txt)", told)[1]).read_text()
    refused = cli("run", "Why?", stdin=bytes(range(8)) * 50)
    assert refused.code == 2 and "neither text nor an image" in refused.stderr


def test_only_json_that_fits_the_schema_is_printed(cli, model, project):
    project.write("schema.json", "\ufeff" + json.dumps(SCHEMA))
    model.play(say('{"count": "two"}'), say('Here:\n```json\n{"count": 2}\n```'))
    assert cli("run", "How many?", "--schema", "schema.json").stdout == '{"count": 2}\n'
    assert "JSON Schema" in model.requests[0].text and "$.count" in model.requests[1].text
    assert cli("run", "How many?", "--schema", "schema.json", "--json").lines[-1]["value"] == {"count": 2}
    model.play(say('{"count": NaN}'))
    failed = cli("run", "How many?", "--schema", "schema.json")
    assert (failed.code, failed.stdout) == (3, "") and "does not fit the schema" in failed.stderr


def test_a_guided_model_writes_its_answer_again_under_the_schema(cli, model, project, configure):
    configure('tool_mode = "guided"')
    project.write("schema.json", json.dumps(SCHEMA))
    project.write("a.txt", "x\ny\n")
    model.reading = reading("question")
    model.play(say("Two."), form(count=2))
    assert cli("run", "How many lines has a.txt?", "--schema", "schema.json").json == {"count": 2}
    assert model.requests[-1].body["format"] == SCHEMA


@pytest.mark.parametrize("text", ["{", "[]", '{"type": "thing"}'])
def test_a_bad_schema_is_named_before_any_request(cli, model, project, text):
    project.write("schema.json", text)
    outcome = cli("run", "How many?", "--schema", "schema.json")
    assert (outcome.code, model.requests) == (2, []) and "no JSON Schema" in outcome.stderr


def test_a_session_works_in_its_own_worktree_and_goes_back_there(cli, model, project):
    project.write("a.txt", "old\n")
    assert "at least one commit" in cli("run", "Go", "--worktree").stderr
    project.commit_all()
    project.write(".aries.toml", 'deny_commands = ["edit:kept.txt"]')
    model.play(say("Over."))
    assert "are gone" in cli("run", "Look", "--worktree").stderr and project.git("branch").split() == ["*", "main"]
    model.play(*(call("write_file", path=name, content="new\n") for name in ("a.txt", "kept.txt")), say("Over."))
    assert "git merge aries/change-it-" in cli("run", "Change it", "--worktree", "--yolo").stderr
    model.play(call("write_file", path="b.txt", content="more\n"), say("Over."))
    assert cli("run", "Go on", "--resume", "--yolo").code == 0
    (tree,) = project.root.with_name("project.worktrees").iterdir()
    assert sorted(file.name for file in tree.glob("*.txt")) == ["a.txt", "b.txt"]
    assert (project.read("a.txt"), project.has("b.txt")) == ("old\n", False)
