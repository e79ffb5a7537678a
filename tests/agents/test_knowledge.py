import random

import pytest

from aries.agents import Agent
from aries.agents.context.attachments import MAX_ATTACHMENTS, mentions
from aries.agents.context.knowledge import MAX_MAP_TOKENS
from support.harness import collect
from support.scripted_model import call, say


def told(events, purpose):
    return [each for each in events.of("runtime_message") if each.purpose == purpose]


async def test_an_empty_project_has_no_map(run):
    assert not told(await run("hi", [say("Hello.")]), "map")


async def test_the_map_comes_once_and_then_only_its_relevant_news(project, model):
    project.plant_bug()
    model.play(call("read_file", path="calc.py"), *[say("So.")] * 4)
    async with Agent.open(project.root) as agent:
        (first,) = told(await collect(agent, "What does add do?"), "map")
        assert "calc.py: add(a, b)" in first.text and "calc.py: add(a, b)" in model.requests[0].text
        assert model.requests[0].body["messages"][-1]["content"].endswith("What does add do?")
        assert not told(await collect(agent, "What does add return?"), "map")
        project.write("tax.py", "def vat(net): ...\n")
        project.write("other.py", "def unrelated(): ...\n")
        (news,) = told(await collect(agent, "What is the VAT?"), "map")
        assert news.text.split("\n")[1:] == ["tax.py: vat(net)"]
        project.write("tax.py", "def vat(net, rate): ...\n")
        assert "vat(net, rate)" in told(await collect(agent, "And the VAT now?"), "map")[0].text
    sent = [each.body["messages"] for each in model.requests]
    assert all(later[: len(earlier)] == earlier for earlier, later in zip(sent, sent[1:], strict=False))  # noqa: RUF007


async def test_the_map_is_small_and_stays_out_of_a_full_window(project, run):
    for n in range(300):
        project.write(f"module_{n}.py", f"def work_{n}(first, second): ...\n")
    (sent,) = told(await run("hi", [say("Hello.")]), "map")
    assert len(sent.text) <= MAX_MAP_TOKENS * 4
    assert not told(await run("Is it so? " * 1700, [say("Yes.")], num_ctx=8192), "map")


@pytest.mark.parametrize(
    ("prompt", "files"),
    [
        ("What is in @a.txt?", ["a.txt"]),
        ("(See @a.txt), @./a.txt:3 and @a.txt's end.", ["a.txt"]),
        ('What of @"my notes.txt" and @a.txt...', ["my notes.txt", "a.txt"]),
        (r"What of @my\ notes.txt", ["my notes.txt"]),
        ("Who is me@a.txt, or @. or @/?", []),
        ("What are `@a.txt` and\n```\n@a.txt\n```\nand `x @property y`?", []),
    ],
)
async def test_a_mention_attaches_the_file(project, run, model, prompt, files):
    for name in ("a.txt", "my notes.txt"):
        project.write(name, f"inside {name}\n")
    events = await run(prompt, [say("So.")])
    assert [name for each in told(events, "attachment") for name in each.files] == files
    assert all(f"inside {name}" in model.requests[0].text for name in files) and not events.of("notice")


@pytest.mark.parametrize(
    ("prompt", "names", "level"),
    [
        ('What of @calk.py, @src/ and @"my notes"?', "calk.py, src/, my notes", "warning"),
        ("What of @Makefile?", "Makefile", "info"),
    ],
)
async def test_a_path_that_is_not_there_is_named_once(project, run, prompt, names, level):
    (notice,) = (await run(prompt, [call("glob", pattern="*.py"), say("So.")])).of("notice")
    assert (notice.text, notice.level) == (f"Not attached: there is no {names}.", level)


async def test_secrets_outsiders_and_binaries_are_refused_once(project, run, model, tmp_path):
    (tmp_path / "outside.txt").write_text("forbidden")
    (project / "link.txt").symlink_to(tmp_path / "outside.txt")
    project.write(".env", "KEY=forbidden")
    project.write("a.bin", b"\0\1\2forbidden\0" * 9)
    events = await run("What of @.env @link.txt @a.bin", [call("glob", pattern="*.py"), say("So.")])
    secret, outside, binary = (each.text for each in events.of("notice"))
    assert "holds secrets" in secret and "outside the project" in outside and "not text" in binary
    assert not told(events, "attachment") and "forbidden" not in model.requests[-1].text


async def test_a_folder_is_listed(project, run):
    for name in ("src/a.py", "src/deep/b.py", "src/.env", "src/made.log"):
        project.write(name, "")
    project.write(".gitignore", "*.log\n")
    (listing,) = told(await run("What is in @src/?", [say("So.")]), "attachment")
    assert "```\na.py\ndeep/b.py\n```" in listing.text and not listing.files


async def test_attachments_are_limited_and_share_the_window(project, run):
    project.write("long.txt", "a line of text\n" * 9000)
    names = [project.write(f"{n}.txt", "short\n").name for n in range(MAX_ATTACHMENTS)]
    events = await run(f"What of @long.txt @{' @'.join(names)}?", [say("So.")], num_ctx=8192)
    long, *short = told(events, "attachment")
    assert 8000 < len(long.text) < 11_000 and "of 9,000" in long.text and "cut to fit" in long.summary
    assert len(short) == MAX_ATTACHMENTS - 1 and "1 more file" in events.of("notice")[0].text


async def test_steering_attaches_and_the_file_may_then_be_rewritten(project, model):
    project.write("a.txt", "old\n")
    async with Agent.open(project.root, yolo=True) as agent:

        def steer():
            project.write("a.txt", "newer\n")
            agent.steer("It is now @a.txt")

        glob = call("glob", pattern="*")
        write = call("write_file", path="a.txt", content="newest\n")
        model.play(call("read_file", path="a.txt"), say("", calls=glob.calls, before=steer), write, say("So."))
        (attached,) = told(await collect(agent, "Look around"), "attachment")
    assert "newer" in attached.text and project.read("a.txt") == "newest\n"


async def test_guided_mode_gets_attachments(project, run, model):
    project.write("a.txt", "inside it\n")
    await run("What is in @a.txt?", [say('{"action": "answer"}'), *[say("So.")] * 4], tool_mode="guided")
    assert "The user attached a.txt" in model.requests[0].text


def test_a_mention_is_always_a_part_of_the_text():
    chance = random.Random(3)
    for _ in range(2000):
        text = "".join(chance.choices(["@", " ", "\n", '"', "'", "a", ".", ")", "/", "é", ":1"], k=20))
        assert all(name and name in text for readings in mentions(text) for name in readings)


async def test_instructions_that_link_to_a_secret_are_not_loaded(run, model, project):
    (project / "AGENTS.md").symlink_to(project.write(".env", "DB_PASSWORD=heron\n"))
    await run("hi", [say("Hello.")])
    assert "heron" not in model.requests[0].text


async def test_an_attachment_in_another_script_keeps_to_its_share(run, model, project):
    project.write("a.txt", "这是一行很长的中文句子\n" * 3000)
    events = await run("Look at @a.txt", [say("Seen.")], num_ctx=4096)
    assert len(events.of("epoch_started")) == 1 and "cut to fit" in model.requests[0].text


async def test_the_map_of_a_subfolder_heeds_the_repositorys_ignore_file(model, project):
    project.write(".gitignore", "dist/\n")
    project.write("app/dist/b.py", "def bundled_away():\n    pass\n")
    project.write("app/main.py", "def start_here():\n    pass\n")
    project.commit_all()
    model.play(say("Hello."))
    async with Agent.open(project / "app") as agent:
        await collect(agent, "hi")
    assert "start_here" in model.requests[0].text and "bundled_away" not in model.requests[0].text
