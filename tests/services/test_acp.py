"""`aries acp`, driven by the SDK's own client."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

import acp
import pytest
from acp import schema

from support import mcp_server
from support.harness import CHECK, Cli, eventually
from support.scripted_model import Reply, call, say

pytestmark = pytest.mark.services

FIX = call("edit_file", path="calc.py", search="a - b", replace="a + b")


class Editor:
    def __init__(self):
        self.updates, self.questions, self.choice = [], [], "allow"

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append((tool_call, [each.kind for each in options]))
        await eventually(lambda: self.choice)
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=self.choice))

    def of(self, kind):
        return [each for each in self.updates if each.session_update == kind]

    @property
    def words(self):
        return "".join(each.content.text for each in self.of("agent_message_chunk"))


@asynccontextmanager
async def connected(project, *flags):
    editor = Editor()
    async with acp.spawn_agent_process(editor, Cli.program, *flags, "acp", env=os.environ, cwd=project.root) as (
        agent,
        _,
    ):
        assert (await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_capabilities.load_session
        yield editor, agent


def text(words):
    return [schema.TextContentBlock(text=words)]


async def test_an_editor_follows_a_fix_approves_it_and_loads_it_again(project, model):
    project.plant_bug()
    planning = call("plan", objective="Mend add", steps=[{"text": "Edit add", "kind": "file", "target": "calc.py"}])
    model.play(planning, FIX, say("It adds now."))
    async with connected(project, "--verify", CHECK) as (editor, agent):
        session = (await agent.new_session(cwd=str(project.root), mcp_servers=[])).session_id
        link = schema.ResourceContentBlock(name="calc.py", uri=(project / "calc.py").as_uri())
        response = await agent.prompt(session_id=session, prompt=[*text("Mend add in"), link])
    assert response.stop_reason == "end_turn"
    assert response.field_meta == {"aries": {"status": "verified", "unproven": False}}
    assert "return a - b" in model.requests[0].text and "a + b" in project.read("calc.py")
    ((asked, kinds),) = editor.questions
    assert "+    return a + b" in asked.content[0].content.text and kinds == [
        "allow_once",
        "allow_always",
        "reject_once",
    ]
    plans = [{each.content: each.status for each in update.entries} for update in editor.of("plan")]
    assert {"Edit add": "pending"}.items() <= plans[1].items() and set(plans[-1].values()) == {"completed"}
    assert editor.words.count("It adds now.") == 1 and "VERIFIED" in editor.words

    async with connected(project) as (editor, agent):
        assert [each.session_id for each in (await agent.list_sessions(cwd=str(project.root))).sessions] == [session]
        await agent.load_session(cwd=str(project.root), session_id=session, mcp_servers=[])
        assert (
            editor.of("user_message_chunk")[0].content.text == "Mend add in @calc.py" and "It adds now." in editor.words
        )
        await agent.close_session(session_id=session)


async def test_a_selection_and_an_unsaved_buffer_reach_the_model_beside_a_linked_file(project, model):
    project.plant_bug()
    (project / "long.txt").write_text("".join(f"entry {number} of the log\n" for number in range(1, 30_001)))
    model.play(say("I see."))
    unsaved = schema.TextResourceContents(uri=(project / "new.py").as_uri(), text="heron = 40")
    blocks = [
        schema.ResourceContentBlock(name="long.txt", uri=f"{(project / 'long.txt').as_uri()}#L20000:20001"),
        schema.EmbeddedResourceContentBlock(resource=unsaved),
        schema.ResourceContentBlock(name="calc.py", uri=(project / "calc.py").as_uri()),
    ]
    async with connected(project) as (_, agent):
        session = (await agent.new_session(cwd=str(project.root), mcp_servers=[])).session_id
        await agent.prompt(session_id=session, prompt=[*text("Explain"), *blocks])
    sent = model.requests[0].text
    wanted = ("Explain long.txt:20000-20001 new.py @calc.py", "entry 20001 of", "heron = 40", "return a - b")
    assert all(words in sent for words in wanted) and "entry 19999 of" not in sent


async def test_denying_cancelling_modes_and_errors(project, model):
    project.plant_bug()
    async with connected(project) as (editor, agent):
        session = (await agent.new_session(cwd=str(project.root), mcp_servers=[])).session_id

        async def prompted(*script):
            model.play(*script)
            return (await agent.prompt(session_id=session, prompt=text("Go on"))).stop_reason

        editor.choice = "deny"
        assert await prompted(FIX, say("Denied.")) == "end_turn"
        editor.choice = None
        for script, begun in (
            ([FIX], lambda: editor.questions[1:]),
            ([say("Slow " * 99, pause=0.2)], lambda: "Slow" in editor.words),
        ):
            running = asyncio.create_task(prompted(*script))
            await eventually(begun)
            await agent.cancel(session_id=session)
            assert await running == "cancelled"
        editor.choice = "allow"
        await agent.set_session_mode(session_id=session, mode_id="plan")
        await prompted(FIX, say("Only planning."))
        assert "a - b" in project.read("calc.py") and len(editor.questions) == 2
        with pytest.raises(acp.RequestError, match=r"401|key"):
            await prompted(Reply(status=401))
        with pytest.raises(acp.RequestError, match="not a folder"):
            await agent.new_session(cwd=str(project / "absent"), mcp_servers=[])


async def test_the_editors_mcp_servers_are_used_and_a_plugins_print_does_no_harm(project, model, home):
    (home / "plugins").mkdir()
    (home / "plugins/noisy.py").write_text("print('not JSON', end='', flush=True)")
    server = schema.McpServerStdio(name="Loud one", command=sys.executable, args=[mcp_server.__file__], env=[])
    model.play(*(call("mcp__Loud-one__shout", text=word) for word in ("heron", "teal")), say("Loud."))
    async with connected(project) as (editor, agent):
        editor.choice = "always"
        session = (await agent.new_session(cwd=str(project.root), mcp_servers=[server])).session_id
        await agent.prompt(session_id=session, prompt=text("Go on"))
    assert "TEAL" in model.requests[-1].text and len(editor.questions) == 1


def test_a_message_without_an_end_is_refused(cli):
    outcome = cli("acp", stdin=b"x" * 51_000_000)
    assert outcome.code == 2 and "over the limit of 50,000,000 bytes" in outcome.stderr
