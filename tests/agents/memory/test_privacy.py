"""What was said to a local model reaches a cloud only with the user's word, and card numbers are never learnt."""

import random

import pytest

from aries.agents import Agent, AriesError
from aries.agents.memory.secret_screen import without_cards
from support.dreams import keeps
from support.harness import collect
from support.scripted_model import Reply, call, say

CLOUD = "anthropic/scripted"
OK = [say("Noted.")]
TOLD = "Remember that the heron nests at Wexford."
ASKED = "Where is it that the heron nests?"
# The card networks' published test numbers.
CARDS = ["4111111111111111", "4222222222222", "378282246310005", "5555555555554444", "2223003122003222"]
CARDS += ["30569309025904", "6011111111111117", "3530111333300000", "6200000000000005"]


async def dream(project, model, reply, name="ollama/scripted"):
    model.play(reply)
    async with Agent.open(project.root, model=name) as agent:
        return await agent.memory.dream()


def went_to_cloud(model):
    return "".join(each.text for each in (*model.requests, *model.reviews) if each.path == "/v1/messages")


@pytest.mark.parametrize("everything", [False, True])
async def test_what_a_local_session_taught_is_held_back_until_it_is_shared(
    memories, run, model, project, cli, everything
):
    own = memories.add("The landlord is called Zoë.", private=True).memory
    await run(TOLD, OK)
    (learnt,) = (await dream(project, model, keeps(TOLD))).learnt
    events = await run(ASKED, [call("recall", query="heron"), *OK], model=CLOUD)
    assert "Wexford" not in went_to_cloud(model) and "held back" in events.of("notice")[0].text
    await run(ASKED, OK)
    assert "Wexford" in model.requests[0].text
    assert learnt in [each["id"] for each in cli("memory", "list", "--private", "--json").json]
    assert cli("memory", "share", "--all" if everything else learnt).code == 0
    await run(ASKED, OK, model=CLOUD)
    assert "Wexford" in went_to_cloud(model) and ([each.id for each in memories.held_back()] == [own.id]) == everything


@pytest.mark.parametrize(("name", "private"), [("ollama/scripted", True), (CLOUD, False)])
async def test_origin_decides_and_not_the_words(memories, run, project, model, name, private):
    script = [call("remember", text="The build needs Java."), *OK]
    await run("Remember that I am allergic to walnuts.", script, model=name)
    await dream(project, model, keeps("allergic to walnuts"), name)
    assert [each.private for each in memories.listing(everything=True)] == [private] * 3


async def test_memories_without_an_origin_get_that_of_their_sessions(memories, run):
    proposing = [call("remember", text="traced"), *OK]
    sessions = {"here": await run("Hello", OK), "there": await run("Hello", proposing, model=CLOUD)}
    memories.reject(memories.waiting()[0].id)
    headers = {name: f"source: dream\nevents: {each.end.session}:1" for name, each in sessions.items()}
    headers |= {"gone": "source: dream\nevents: 0123456789ab:1", "proposal": "source: model", "own": "source: user"}
    headers |= {"traced": "source: model"}
    for name, header in headers.items():
        memories.folder.write(f"{memories.folder.project}/{name}.md", f"---\nprivate: false\n{header}\n---\n{name}\n")
    assert sorted(each.text for each in memories.listing() if each.private) == ["gone", "here", "proposal"]
    memories.share_all()
    assert not any(each.private for each in memories.listing())


async def test_a_local_session_goes_only_to_a_cloud_that_was_named_for_it(run, model, project, monkeypatch, cli):
    session = (await run(TOLD, OK)).end.session
    monkeypatch.setenv("ARIES_MODEL", CLOUD)
    refused = cli("run", "Go on", "--resume")
    assert refused.code == 2 and f"--resume {session} --model {CLOUD}" in refused.stderr
    async with Agent.open(project.root) as agent:
        await agent.switch_model(CLOUD)
        await agent.sessions.resume(session)
        for attempt in (collect(agent, "Go on"), agent.compact()):
            with pytest.raises(AriesError, match="nothing was sent"):
                await attempt
    assert not went_to_cloud(model)
    agreed = cli("run", "Go on", "--resume", session, "--model", CLOUD)
    assert "has been local" in agreed.stderr and "Wexford" in went_to_cloud(model)


async def test_a_cloud_keeps_its_own_words_though_a_private_memory_has_the_same(memories, project, model):
    memories.add("Use uv.", private=True)
    model.play(say("Use uv."))
    async with Agent.open(project.root, model=CLOUD) as agent:
        await collect(agent, "How do I install it?")
        assert not (await collect(agent, "Thanks")).of("epoch_started") and "Use uv." in model.requests[1].text


async def test_a_local_stand_in_for_a_cloud_is_told_nothing_private(memories, run, model):
    memories.add("The heron nests at Wexford.", private=True, pinned=True)
    down = Reply(status=401, text="No key")
    first = await run(ASKED, [down, *OK], model=CLOUD, fallback_model="ollama/scripted")
    assert model.requests[-1].path == "/api/chat" and "Wexford" not in model.requests[-1].text
    assert first.status == "answered"


@pytest.mark.parametrize("allow", [True, False])
async def test_a_cloud_reviews_a_local_session_only_after_one_yes(project, model, configure, allow):
    configure(f'review_model = "{CLOUD}"')
    async with Agent.open(project.root, yolo=True) as agent:
        asked = []
        for name in ("a.txt", "b.txt"):
            model.play(call("write_file", path=name, content="x"), say("Written."))
            events = await collect(agent, f"Write {name}", allow=allow)
            asked += events.of("approval_requested")
            assert {each.model for each in events.of("review")} == {CLOUD if allow else "ollama/scripted"}
    assert len(asked) == 1 and "Write a.txt" in asked[0].preview.text


@pytest.mark.parametrize("seed", range(20))
def test_a_card_number_is_found_however_it_is_spaced(seed):
    dice = random.Random(seed)
    for card in CARDS:
        gaps = ["", "", "", " ", "-", "  ", ".", "\n", "\u00a0", "\u2011", " - ", "\u200b"]
        spaced = card[0] + "".join(dice.choice(gaps) + digit for digit in card[1:])
        text = f"{dice.choice(['No. 2 ', 'card', '卡号', ''])}{spaced}{dice.choice([' 12/27 123', '.', ''])}"
        assert not any(map(str.isdigit, without_cards(text))), text


@pytest.mark.parametrize("text", ["4111111111111112", "1798761600004", "2027-03-01 09:30:00", "+44 20 7946 0000"])
def test_other_numbers_stay(text):
    assert without_cards(text) == text


async def test_no_card_number_is_learnt(memories, run, project, model):
    card = "4111 11111111 1111"
    first = await run(f"{'Pay the bill. ' * 7}Use {card}", [call("remember", text=f"The card is {card}."), *OK])
    await run("No, use the other account instead.", OK, resume=first.end.session)
    await run(f"Remember that my number is {card}.", OK)
    await dream(project, model, keeps("my number is", "the other account"))
    with pytest.raises(AriesError, match="card number"):
        memories.add(card)
    assert not first.results[0].ok and b"4111 1" not in memories.stored_bytes() and memories.listing()
