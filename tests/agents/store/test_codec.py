"""Events that an older Aries stored, without the fields that now say what its words said."""

import pytest

from aries.agents.context.knowledge import introduce
from aries.agents.evolve.mining import MinedRun, recurring
from aries.agents.memory.runs import has_read_outside, words_of_user
from aries.agents.session.state import State
from aries.agents.store.codec import decode
from aries.agents.views import describe

STARTED = {"type": "run_started", "prompt": "Read @a.txt"}


def old_call(name, arguments, kind="tool", **result):
    made = {"type": f"{kind}_call", "call_id": "1", "name": name, "arguments": arguments}
    return [made, {"type": f"{kind}_result", "call_id": "1", "name": name, "ok": False, "output": ""} | result]


@pytest.mark.parametrize(
    ("by", "decision", "reason", "said"),
    [
        ("user", "denied", "The user said no: Use uv: it is quicker", ["Use uv: it is quicker"]),
        ("user", "denied", "The user said no.", []),
        ("user", "allowed", "allowed for this session: pytest", []),
        ("gate", "denied", "a rule: rm", []),
    ],
)
def test_an_old_refusal_still_has_the_users_words(by, decision, reason, said):
    events = decode([{"type": "approval", "call_id": "1", "by": by, "decision": decision, "reason": reason}])
    assert [words.text for words in words_of_user(events)] == said and events[0].reason == reason


@pytest.mark.parametrize(
    ("log", "outside"),
    [
        (old_call("read_file", {"path": "a.py"}), False),
        (old_call("read_file", {"path": "saved.html"}), True),
        (old_call("bash", {"command": "pip install pytest"}), False),
        (old_call("bash", {"command": "gh issue view 1"}), True),
        (old_call("bash", {"command": "ls", "network": True}), True),
        (old_call("bash", {"command": "ls"}, source="a server"), True),
        (old_call("use_tool", {"name": "calculate", "arguments": {}}), False),
        (old_call("use_tool", {"name": "tasks_list", "arguments": {}}), True),
        (old_call("web_fetch", {"url": "a.example"}, outcome="denied"), False),
        (old_call("prove", {"command": "pytest"}, "check"), False),
        (old_call("bash", {"command": "curl localhost"}, "check"), True),
        (old_call("count_words", {"path": "a.py"}, outside=False), False),
    ],
)
def test_an_old_call_is_trusted_as_it_was(log, outside):
    assert has_read_outside(decode(log)) is outside


def test_an_old_result_is_not_trusted_without_its_call():
    assert decode(old_call("read_file", {"path": "a.py"})[1:])[0].outside


@pytest.mark.parametrize(
    ("output", "shown"),
    [("Not run: the run stopped first.", "not run: the run stopped first."), ("No match.", "not run: No match.")],
)
def test_an_old_call_that_did_not_run_reads_as_it_did(output, shown):
    _, result = old_call("edit_file", {}, outcome="not_run", output=output)
    own, nested = decode([result, {"type": "subagent_event", "call_id": "0", "event": result}])
    assert describe.outcome(own) == describe.outcome(nested.event) == shown


@pytest.mark.parametrize(("output", "kind"), [("There is no tool called 'x'.", "lacking"), ("Invalid.", "invalid")])
def test_an_old_call_of_no_tool_is_mined_as_it_was(output, kind):
    run = MinedRun(decode([STARTED, *old_call("x", {}, outcome="invalid", output=output)]), "native")
    assert [failure.kind for failure in recurring([run, run])] == [kind]


@pytest.mark.parametrize(("ok", "cause"), [(False, "miss"), (True, "")])
def test_an_old_refused_edit_has_its_kind(ok, cause):
    assert decode(old_call("edit_file", {}, ok=ok, output="No match: it is not in a.py."))[1].cause == cause


async def test_an_old_attachment_that_failed_is_not_tried_again(tools, project):
    project.write("a.txt", "Text")
    state = State()
    for event in decode([STARTED, {"type": "notice", "text": "Not attached: a.txt: Permission denied."}]):
        state.apply(event)
    assert await introduce(state, tools.box, 0, with_map=False, sees=False) == ()
