"""Approvals for a reply's edits, auto mode, the model's questions, and what the model is told of its place."""

import pytest

from aries.agents import Agent
from aries.agents.errors import UsageError
from aries.tools.code.diff import diff_stat, files_in, unified_diff
from support.harness import collect
from support.scripted_model import Reply, call, say

DONE = say("Over.")


def reply(*calls):
    return Reply(calls=[each.calls[0] for each in calls])


def edit(path, search, replace):
    return call("edit_file", path=path, search=search, replace=replace)


@pytest.fixture
def edits(project, model):
    project.write("a.txt", "one\ntwo\n")
    project.write("b.txt", "three\n")
    new = call("write_file", path="c.txt", content="four\n")
    calls = [edit("a.txt", "one", "1\n1½"), edit("b.txt", "three", "3"), edit("b.txt", "nowhere", "x"), new]
    model.play(reply(*calls, edit("a.txt", "1½", "1.5"), edit("c.txt", "four", "4")), DONE)


async def test_the_edits_of_a_reply_are_one_approval_with_one_diff(project, edits):
    async with Agent.open(project.root) as agent:
        events = await collect(agent, "Go", allow=True)
    (question,) = events.of("approval_requested")
    assert [name for name, _ in files_in(question.preview.text)] == ["a.txt", "b.txt", "c.txt"]
    assert "½" not in question.preview.text and diff_stat(question.preview.text) == "+4 -2"
    assert [project.read(name) for name in ("a.txt", "b.txt", "c.txt")] == ["1\n1.5\ntwo\n", "3\n", "4\n"]
    assert sorted(each.call_id for each in events.of("approval")) == sorted(each.call_id for each in events.results)


async def test_a_file_can_be_left_out_even_after_a_restart(project, edits):
    async with Agent.open(project.root) as agent:
        await collect(agent, "Go")
    async with Agent.open(project.root, resume="last") as agent:
        with pytest.raises(UsageError, match=r"no edit of d\.txt"):
            await agent.answer(agent.question, allow=True, leave_out=["d.txt"])
        await agent.answer(agent.question, allow=True, leave_out=["a.txt"])
        events = await collect(agent)
    assert (project.read("a.txt"), project.read("b.txt"), project.read("c.txt")) == ("one\ntwo\n", "3\n", "4\n")
    assert "left this file out" in events.results[0].output


async def test_a_no_is_for_all_and_a_file_that_changed_meanwhile_is_asked_about_again(project, edits, model):
    async with Agent.open(project.root) as agent:
        assert not any(each.ok for each in (await collect(agent, "Go", allow=False)).results)
        model.play(reply(edit("a.txt", "one", "1"), edit("b.txt", "three", "3")), DONE)
        await collect(agent, "Again")
        project.write("b.txt", "mine\nthree\n")
        await agent.answer(agent.question, allow=True)
        await collect(agent)
        assert "changed since" in agent.question.reason and project.read("b.txt") == "mine\nthree\n"


def test_content_that_looks_like_a_heading_stays_content():
    diff = unified_diff("a", "-- x\n", "++ y\n") + unified_diff("empty", "", "") + unified_diff("b", "p", "q\n")
    assert [(name, len(lines)) for name, lines in files_in(diff)] == [("a", 3), ("empty", 0), ("b", 4)]


@pytest.mark.parametrize(
    ("mode", "command", "options", "asks"),
    [
        ("ask", "git log --oneline | head -3; ls", {}, False),
        ("ask", "git branch -a; grep -rn x --include=*.py .; command -v node", {}, False),
        ("ask", "git branch new", {}, True),
        ("ask", "git diff /dev/null /etc/passwd", {}, True),
        ("ask", "echo $SHOP_DB_URL", {}, True),
        ("ask", "jq -n env", {}, True),
        ("auto", "git stash clear", {}, True),
        ("ask", "ls", {"network": True}, True),
        ("ask", "ls > list.txt", {}, True),
        ("ask", "find . -delete -name x", {}, True),
        ("auto", "for n in 1 2; do touch $n; done", {}, False),
        ("auto", "git fetch", {}, True),
        ("auto", "ls", {"sandbox": False}, True),
    ],
)
async def test_what_runs_unasked_in_the_sandbox_and_never_without_one(project, model, mode, command, options, asks):
    for sandbox, expected in (({}, asks), ({"enabled": False}, True)):
        model.play(call("bash", command=command, **options), DONE)
        async with Agent.open(project.root, mode=mode, sandbox=sandbox) as agent:
            if not sandbox and not (await agent.toolbox.sandbox.status()).active:
                pytest.skip("needs the sandbox")
            await collect(agent, "Go")
            assert bool(agent.question) == expected


async def test_the_history_of_a_secret_file_stays_hidden(tools, project):
    project.write("deploy/.env", "WORD=heron\n")
    project.write("z.txt", "kestrel\n")
    project.commit_all()
    shown = (await tools.bash("git log -p")).output
    assert "heron" not in shown and "+kestrel" in shown


async def test_a_site_is_asked_about_once(run, site, other_site):
    for server in (site, other_site):
        server.pages.update({f"/{name}": (200, "text/plain", b"words") for name in "abc"})
    script = [call("web_fetch", url=url) for url in (f"{site.url}/a", f"{site.url}/b", f"{other_site.url}/a")]
    events = await run("Go", [*script, DONE], allow=True)
    assert [each.call_id for each in events.of("approval_requested")] == [each.call_id for each in events.results[::2]]


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ({"allow": True, "words": "2"}, "The user answered: PostgreSQL"),
        ({"allow": False, "words": "DuckDB"}, "The user answered: DuckDB"),
        ({"allow": False}, "The user said no."),
    ],
)
async def test_the_models_question_is_asked_in_every_mode(project, model, answer, told):
    model.play(call("ask_user", question="Which store?", options=["SQLite", "PostgreSQL"]), DONE)
    async with Agent.open(project.root, yolo=True) as agent:
        assert (await collect(agent, "Go"))[-1].preview.text == "Which store?\n1. SQLite\n2. PostgreSQL"
        await agent.answer(agent.question, **answer)
        assert (await collect(agent)).results[0].output.endswith(told)


async def test_a_packages_instructions_come_once_with_its_files(run, project, model):
    project.write("web/AGENTS.md", "Use tabs.")
    for name in ("web/ui/a.ts", "web/b.ts", "api/c.py", "node_modules/x/AGENTS.md", "node_modules/x/d.js"):
        project.write(name, "Words.")
    reads = [call("read_file", path=name) for name in ("api/c.py", "node_modules/x/d.js", "web/ui/a.ts", "web/b.ts")]
    await run("Go", [*reads, DONE])
    assert [each.text.count("The project's instructions") for each in model.requests] == [0, 0, 0, 1, 1]


async def test_a_new_day_or_branch_is_a_message_and_the_prompts_start_stays(run, project, model):
    project.commit_all()
    first = await run("Hello", [DONE], timezone="Etc/GMT+12")
    before = model.requests[0].body["messages"][0]
    assert "branch main" in before["content"] and str(project.root) in before["content"]
    project.git("checkout", "-qb", "heron")
    events = await run("Again", [call("glob", pattern="*"), DONE], resume=first.end.session, timezone="Asia/Tokyo")
    (news,) = (each.text for each in events.of("runtime_message") if each.purpose == "place")
    assert "heron" in news and "Asia/Tokyo, +0900" in news and model.requests[-1].body["messages"][0] == before
