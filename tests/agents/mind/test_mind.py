import json
import random

import pytest

from aries.agents import Agent
from aries.agents import events as ev
from aries.agents.mind.state import Appraiser, Attention, Mind, phi
from aries.tools import Evidence
from support.dreams import CHANGED, keeps
from support.harness import collect
from support.scripted_model import call, say


def failing(count):
    return [call("read_file", path=f"missing-{number}") for number in range(count)]


def reply(estimate=100):
    return ev.ModelReply(model="m", kind="work", estimate=estimate, window=1000)


def samples(seed, *groups, noise=0.1):
    """Modules with the same letter follow one hidden signal."""
    chance = random.Random(seed)
    hidden = [{group: chance.gauss() for group in groups} for _ in range(64)]
    return [[each[group] + chance.gauss(0, noise) for group in groups] for each in hidden]


@pytest.mark.parametrize("seed", range(10))
def test_phi_orders_coupled_split_and_independent_signals(seed):
    coupled, loose = phi(samples(seed, *"aaaaaa")), phi(samples(seed, *"aaaaaa", noise=1))
    split, independent = phi(samples(seed, *"aaabbb")), phi(samples(seed, *"abcdef"))
    assert 1 >= coupled > 0.95 and coupled > loose > independent and 0.45 > split > independent and independent < 0.1


def test_phi_by_hand():
    wave, other = [0, 1] * 4, [0, 0, 1, 1] * 2
    assert phi(list(zip(wave, wave, other, other, strict=True))) == pytest.approx(2 / 6 * 0.5 * 0.5)
    assert phi([[1, 1]] * 8) == 0 and phi(list(zip(wave, wave, strict=True))[:7]) is None


async def test_the_state_follows_events_and_a_replay_gives_the_same(run, cli, model):
    good = Mind(await run("Go", [*(call("glob", pattern=f"*{n}") for n in range(9)), say("So.")]))
    bad = Mind(events := await run("Go", [*failing(9), say("So.")]))
    assert bad.emotions["frustration"] > 0.7 > good.emotions["frustration"]
    assert good.emotions["confidence"] > 0.5 > bad.emotions["confidence"] and 0 <= bad.phi <= 1
    assert cli("mind", "--json").json == {"session": events.end.session, "kept_user": None} | bad.as_json()
    assert "Frustration has my attention: read_file missing-" in cli("trace", events.end.session).stdout
    assert len(model.requests) == 10 and not events.of("notice")


def test_fatigue_and_plasticity_wear_and_are_restored():
    mind = Mind(reply(estimate=10 * number) for number in range(60))
    tired, stiff = mind.fatigue, mind.plasticity
    assert tired > Mind([reply(600)]).fatigue > Mind([reply()]).fatigue and stiff < 0.5
    mind.apply(
        ev.EpochStarted(model="", local=True, mode="native", system="", tools=(), history=(), tokens=200, window=1000)
    )
    assert mind.fatigue < tired - 0.3
    mind.apply(ev.Dreamt(learnt=1))
    assert mind.fatigue == pytest.approx(0.2) and mind.plasticity > stiff + 0.3


def test_one_signal_has_the_attention_and_it_wears_off():
    workspace = Attention()
    assert workspace.compete({"doubt": 0.42, "fatigue": 0.3}, 1, "x") is None
    assert workspace.compete({"doubt": 0.7, "fatigue": 0.6}, 2, "x").attention == "doubt"
    assert "fatigue" in {
        t.attention for n in range(12) if (t := workspace.compete({"doubt": 0.7, "fatigue": 0.6}, n, "x"))
    }


@pytest.mark.parametrize(("steps", "status"), [(0, "replaced"), (400, "active")])
async def test_a_stiff_session_only_proposes_to_revise_memory(project, model, monkeypatch, steps, status):
    monkeypatch.setattr("aries.agents.mind.state.FADING", -0.9 if steps else -0.01)
    async with Agent.open(project.root) as agent:
        await agent.memory.use(lambda memories: memories.add("Always use pip for installs"))
        model.play(say("Fine."))
        await collect(agent, "From now on, always use uv instead of pip for installs.")
        model.play(keeps("always use uv", kind="rule"), CHANGED)
        dream = await agent.memory.dream()
        assert (bool(dream.learnt), bool(dream.proposed)) == (status == "replaced", status == "active")
        assert (await agent.store.events(agent.session.id))[-1].type == "dreamt"


async def test_the_model_of_the_user_is_kept_only_when_asked(project, model, cli, home):
    model.play(call("bash", command="pip install ."), say("Sorry."))
    async with Agent.open(project.root) as agent:
        await collect(agent, "Install it")
        await agent.answer(agent.question, allow=False, words="Nein, hier immer `uv sync`!!")
        await collect(agent)
    user, file = cli("mind", "--json").json["user"], home / "mind/user.md"
    assert user["expertise"] > 0.5 and user["impatience"] > 0.3 and "uv sync" in user["preferences"][0]
    assert not file.exists() and cli("mind", "--keep-user").code == 0
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"uv sync", b"uv run").replace(b"\n", b"\r\n"))
    assert "uv run" in cli("mind", "--json").json["kept_user"]["preferences"][0]
    file.write_bytes(file.read_bytes() + b"\r\nI am in no hurry.\r\n")
    assert cli("mind", "--keep-user").code == 0 and "I am in no hurry." in file.read_text()
    assert cli("mind", "--forget-user").code == 0 and not file.exists()


async def test_frustration_steps_back_once_and_then_offers_a_stronger_model(run, model):
    events = await run("Go", [*failing(12), say("So.")], mind={"step_back": True}, fallback_model="compatible/scripted")
    assert [each.cause for each in events.of("notice") if each.cause] == ["step_back", "stronger"]
    assert ["Step back" in each.text for each in model.requests[3:5]] == [False, True]
    assert events.of("model_reply")[-1].model == "compatible/scripted" and events.status == "answered"


@pytest.mark.parametrize("name", ["step_back", "ask"])
@pytest.mark.slow
async def test_a_guided_model_is_steered_between_attempts(run, model, project, name):
    project.write("calc.py", source := "def add(a, b):\n    return a - b\n")

    def guess(request):
        model.requests.append(request)
        code = f"```python\ndef add(a, b):\n    return a * {len(model.requests) + 9}\n```"
        return say('{"action":"edit","paths":["calc.py"]}' if request.body.get("format") else code)

    model.next_reply, check = guess, "python3 -c 'from calc import add; assert add(2, 3) == 5'"
    events = await run(
        "Fix calc.py", [say("")], yolo=True, tool_mode="guided", verify=check, mind={name: True}, max_calls=12
    )
    told = ["Step back" in each.text for each in model.requests]
    if name == "ask":
        assert events.status == "blocked" and project.read("calc.py") == source
    else:
        assert told == sorted(told) and told.count(True) >= 3


async def test_low_confidence_asks_the_user(run, model):
    events = await run("Go", failing(20), mind={"ask": True})
    assert events.status == "blocked" and "How should I proceed?" in events.end.reason and len(model.requests) == 6


async def test_fatigue_compacts_before_the_window_would(run, project):
    for number in range(5):
        project.write(f"{number}.txt", f"line {number} of a long file\n" * 170)
    script = [*(call("read_file", path=f"{number}.txt") for number in range(5)), say("Notes."), say("So.")]
    off, on = [await run("Go", script, num_ctx=8400, mind={"compact": each}) for each in (False, True)]
    assert [len(each.of("epoch_started")) for each in (off, on)] == [1, 2]
    assert Mind(on).fatigue < 0.6 < Mind(off).fatigue


def test_the_suite_reruns_only_what_an_intervention_would_touch(cli, model, project):
    for name in ("calm", "rough"):
        project.write(f"tasks/{name}/task.toml", f'kind = "question"\nrequest = "Be {name}"\nanswer = ["yes"]')
        project.write(f"tasks/{name}/repo/a.txt", "a")
    model.play(say("Yes."))
    model.play_to("Be rough", *[*failing(4), say("No.")] * 2, *failing(4), say("Yes."))
    report = json.loads(cli("eval", "tasks", "--suite", "mind", "--json").stdout)
    solved = {
        name: [arms[arm]["totals"]["solved"] for arm in ("off", "on")] for name, arms in report["interventions"].items()
    }
    assert solved["step_back"] == [0, 1] and report["interventions"]["ask"]["on"]["tasks"] == []


def experiment(appraiser, number, **facts):
    arguments = {"command": "pytest", "baseline": str(number)}
    appraiser.of(ev.CheckCalled(call_id=str(number), name="prove", arguments=arguments, by_user=True))
    evidence = Evidence(kind="proof", target="pytest", ok="broken" not in facts, facts=facts)
    result = ev.CheckFinished(call_id=str(number), name="prove", ok=evidence.ok, output="", evidence=(evidence,))
    return appraiser.of(result)


def test_an_experiment_gives_confidence_only_if_it_shows_the_change():
    appraiser = Appraiser()
    appraiser.of(ev.ToolCalled(call_id="0", name="edit_file", arguments={}))
    appraiser.of(ev.ToolFinished(call_id="0", name="edit_file", ok=True, output="", acted=True))
    assert experiment(appraiser, 1, already_failing=["test_a"]) is None
    assert [experiment(appraiser, n, broken=["test_b"]).frustration for n in (2, 3)] == [0.2, 0.3]
    shown = experiment(appraiser, 4, shown_by=["test_a"])
    assert shown.confidence > 0 and shown.learning > 0
