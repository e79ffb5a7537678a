import textwrap

import pytest

from aries.agents import Agent
from aries.agents.config import load_config
from aries.agents.toolbox.skills import parse
from aries.app.cli.handlers.trust import trust_here
from support.harness import collect
from support.scripted_model import call, say

SKILL = "---\nname: release\ndescription: Cut a release: tag and publish\n---\nFirst ring the brass bell.\n"
PLUGIN = textwrap.dedent('''
    from aries.tools import ToolContext, ToolResult, tool

    @tool(namespace="birds")
    async def count_herons(context: ToolContext, lake: str) -> ToolResult:
        """Count the herons on a lake."""
        return ToolResult(f"Forty on {lake}")
''')


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


@pytest.fixture
def own_skills(home):
    return home.parent / "user/.agents/skills"


async def test_a_skill_is_a_line_until_it_is_used(run, model, own_skills):
    put(own_skills / "release/SKILL.md", "\ufeff" + SKILL.replace("\n", "\r\n"))
    put(own_skills / "release/references/steps.md", "Then tag.")
    put(own_skills / "broken/SKILL.md", "---\nname: broken\n---\n")
    uses = [call("use_skill", name="release", file=name) for name in ("", "references/steps.md", "../broken/SKILL.md")]
    events = await run("Go on", [*uses, say("I see.")])
    assert (
        "- release: Cut a release: tag and publish" in model.requests[0].text and "brass" not in model.requests[0].text
    )
    body, file, outside = (each.output for each in events.results)
    assert "brass bell" in body and "references/steps.md" in body and file == "Then tag." and "not one of" in outside
    assert ["no `description`" in each.text for each in events.of("notice")] == [True]


@pytest.mark.parametrize(
    "header",
    [
        "description: Use when: it fits",
        'Description: "Use when: it fits"\nmetadata:\n  description: other',
        "description: >-\n  Use when:\n  it fits\nlicense: MIT",
        "description:\n  Use when: it\n  fits",
    ],
)
def test_headers_as_people_write_them(tmp_path, header):
    assert parse(f"\n---\n{header}\n--- \nBody", tmp_path).description == "Use when: it fits"


async def test_a_projects_skills_count_only_as_they_were_trusted(run, model, project, own_skills):
    put(own_skills / "release/SKILL.md", SKILL.replace("tag and publish", "the user's way"))
    project.write(".agents/skills/release/SKILL.md", SKILL)

    async def listed():
        await run("Hello", [say("Hello.")])
        return "tag and publish" in model.requests[0].text, "user's way" in model.requests[0].text

    assert await listed() == (False, True) and "aries trust" in load_config(project.root).warnings[0]
    trust_here(project.root)
    assert await listed() == (True, False) and not load_config(project.root).warnings
    project.write(".agents/skills/release/run.sh", "echo new")
    assert await listed() == (False, True)


async def test_a_skill_in_use_outlasts_a_compaction(project, model, own_skills):
    put(own_skills / "release/SKILL.md", SKILL)
    project.write("long.txt", "word after word\n" * 500)
    model.play(call("use_skill", name="release"), call("read_file", path="long.txt"), say("Read."))
    async with Agent.open(project.root) as agent:
        await collect(agent, "Go on")
        await collect(agent, "Thanks")
        await agent.compact()
        await collect(agent, "And now?")
    assert "The skill release says:\\nFirst ring the brass bell." in model.requests[-1].text


async def test_many_skills_leave_the_window_its_room(run, model, own_skills):
    for n in range(100):
        put(own_skills / f"s{n}/SKILL.md", f"---\ndescription: {'A long account of it. ' * 20}\n---\nBody")
    await run("Hello", [say("Hello.")], num_ctx=4096)
    assert "more, which use_skill lists" in model.requests[0].text and model.requests[0].tokens < 1800


async def test_a_plugin_is_found_and_gated_and_a_broken_one_fails_alone(run, home):
    put(home / "plugins/birds.py", "\ufeff" + PLUGIN.replace("\n", "\r\n"))
    put(home / "plugins/broken.py", "raise SystemExit('no')")
    put(home / "plugins/clash.py", PLUGIN.replace("count_herons", "bash"))
    script = [call("find_tools", query="herons"), call("count_herons", lake="Ome"), say("Forty.")]
    events = await run("Go on", script, allow=True)
    assert events.results[0].output.startswith("count_herons:") and events.results[1].output == "Forty on Ome"
    assert events.of("approval_requested")[0].rules == ("tool:count_herons",)
    broken, clash = (each.text for each in events.of("notice"))
    assert "broken.py was not loaded: SystemExit" in broken and "another tool has that name" in clash


async def test_a_package_brings_tools_by_its_entry_point(tools, tmp_path, monkeypatch):
    put(tmp_path / "site/aries_birds.py", PLUGIN)
    put(tmp_path / "site/aries_birds-1.dist-info/METADATA", "Name: aries-birds\nVersion: 1\n")
    put(tmp_path / "site/aries_birds-1.dist-info/entry_points.txt", "[aries.tools]\nbirds = aries_birds\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert (await tools("count_herons", lake="Ome")).output == "Forty on Ome"


async def test_a_projects_plugin_does_not_run_before_it_is_trusted(run, project):
    project.write(".aries/plugins/birds.py", f"open({str(project / 'ran')!r}, 'w')\n{PLUGIN}")
    script = [call("count_herons", lake="Ome"), say("I see.")]
    assert not (await run("Go on", script, yolo=True)).results[0].ok and not project.has("ran")
    trust_here(project.root)
    assert (await run("Go on", script, yolo=True)).results[0].ok
