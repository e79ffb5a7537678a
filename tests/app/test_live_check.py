"""`aries doctor --live`, and the replay of what it saves."""

import json
import os
import pty
import select
import signal
import stat

import pytest

from aries.agents.config import load_config
from aries.agents.diagnostics import live_check
from aries.agents.errors import UsageError
from aries.agents.providers.chat import ChatProvider, ChatStream
from aries.app.cli.handlers.live_check import try_model
from support import wire as w
from support.exchanges import replay
from support.harness import PROVIDERS, Outcome, wait_until
from support.scripted_model import Call, Reply, needs, say

KEY = "dummy-key-0123456789"
RED, BLUE = Call("look_up", {"colour": "red"}), Call("look_up", {"colour": "blue"})
COUNT, ANSWER, GOODBYE = say("1, 2, 3, 4, 5"), say("4711 and 4712", thinking="Two."), say("Goodbye.")
SCRIPT = (COUNT, Reply(calls=[RED]), Reply(calls=[RED, BLUE], thinking="Both at once."), ANSWER, GOODBYE)
PRICES = '[models."scripted"]\ninput_price = 10\noutput_price = 100'


def chat_call(*colours, **fields):
    pieces = (
        w.fragment(json.dumps({"colour": colour}), "look_up", index=index, id=f"call_{colour}")
        for index, colour in enumerate(colours)
    )
    return w.chat(w.delta(**fields), *pieces)


def chat_text(text, **fields):
    return w.chat(w.delta(content=text, **fields))


# The last answer also goes to the review.
CHAT = (chat_text("1, 2"), chat_call("red"), chat_call("red", "blue"), chat_text("4711"), chat_text('{"missing": []}'))


@pytest.fixture
def doctor(project, capsys):
    """`await doctor(model)`: the command in this process. It saves to `doctor.file`."""

    async def one(model=None, *, as_json=True, **flags):
        code = await try_model(load_config(project.root, model=model, **flags), one.file, as_json=as_json)
        return Outcome(code, *capsys.readouterr())

    one.file = project / "saved.json"
    return one


@pytest.fixture
def obedient(model):
    model.play(*SCRIPT)
    model.aside = needs("file", "hello.txt")
    return model


@pytest.fixture
def wire(configure, monkeypatch):
    """Behind a local provider named `own`, and behind Gemini."""
    with w.Wire() as server:
        for name in ("own", "gemini"):
            configure(f'[providers.{name}]\nbase_url = "{server.url}"\napi_key_env = "OWN_KEY"')
        monkeypatch.setenv("OWN_KEY", KEY)
        yield server
        server.shutdown()


def steps_of(done):
    return {step["name"]: step for step in done.json["steps"]}


def troubles(done):
    return {name: (step["status"], step["cause"]) for name, step in steps_of(done).items() if step["status"] != "ok"}


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_every_protocol_passes_and_replays(provider, obedient, doctor, project):
    project.write("AGENTS.md", "The project's own rule.")
    done = await doctor(f"{provider}/scripted")
    sent = [*obedient.requests, *obedient.reviews]
    assert done.code == 0 and not troubles(done), done.stdout
    assert done.json["estimate"]["requests"] == done.json["spent"]["requests"] == len(sent) == 6
    assert done.json["spent"]["usage"]["input"] == sum(request.tokens for request in sent)
    assert not any("own rule" in request.text or project.root.name + "/" in request.text for request in sent)
    assert ("Both at once." in sent[3].text) == (provider in ("ollama", "anthropic"))
    assert "4711 and 4712" in sent[4].text and sent[4].tool_names == ["look_up"]
    assert stat.S_IMODE(doctor.file.stat().st_mode) == 0o600 and "dummy-" not in doctor.file.read_text()
    await replay(doctor.file, project.root)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(("old", "new", "complaint"), [("Goodbye", "Bye", "now read as"), ("This is a", "A", "had")])
async def test_a_replay_notices_a_change(provider, old, new, complaint, obedient, doctor, project):
    await doctor(f"{provider}/scripted")
    saved = json.loads(doctor.file.read_text())
    step = saved["steps"][5]
    step["reply"]["text"] = step["reply"]["text"].replace(old, new)
    step["request"]["system"] = step["request"]["system"].replace(old, new)
    doctor.file.write_text(json.dumps(saved))
    with pytest.raises(AssertionError, match=f"next prompt .*{complaint}"):
        await replay(doctor.file, project.root)


async def test_a_refused_request_fails_its_replay_until_the_adapter_changes(wire, doctor, project, monkeypatch):
    wire.play(*CHAT[:4], w.whole({"error": {"message": "Each turn needs a mood"}}, 400))
    done = await doctor("own/x", as_json=False)
    assert done.code == 1 and "Each turn needs a mood" in done.stdout and "disagree on the protocol" in done.stdout
    with pytest.raises(AssertionError, match=r"next prompt .*still sends"):
        await replay(doctor.file, project.root)
    encode = ChatProvider._encode
    monkeypatch.setattr(ChatProvider, "_encode", lambda self, message: encode(self, message) | {"mood": "calm"})
    await replay(doctor.file, project.root)


async def test_an_unreadable_reply_fails_its_replay_until_the_adapter_changes(wire, doctor, project, monkeypatch):
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 30}}
    wire.play(w.chat(w.delta(words="1, 2"), usage), *CHAT[1:])
    assert troubles(await doctor("own/x")) == {"streaming": ("failed", "reply")}
    with pytest.raises(AssertionError, match="still cannot read"):
        await replay(doctor.file, project.root)
    take = ChatStream.take

    async def take_words(self, choice, usage):
        await take(self, {"delta": {"content": "1, 2"}} if "words" in choice.get("delta", ()) else choice, usage)

    monkeypatch.setattr(ChatStream, "take", take_words)
    await replay(doctor.file, project.root)


async def test_a_replay_keeps_the_hosts_quirks_and_reasoning(wire, doctor, project):
    refusal = w.whole({"error": {"message": "Unknown field stream_options"}}, 400)
    wire.play(refusal, *CHAT[:2], chat_call("red", "blue", reasoning_content="Both."), *CHAT[3:])
    done = await doctor("gemini/x")
    assert not troubles(done) and done.json["spent"]["requests"] == 7
    assert "skip_thought_signature_validator" in doctor.file.read_text()
    await replay(doctor.file, project.root)


async def test_a_model_that_ignores_its_tools_is_no_mismatch(obedient, doctor):
    obedient.play(say("Red is 7."))
    done = await doctor()
    assert done.code == 1 and "Red is 7." in steps_of(done)["call"]["detail"]
    failed = ("failed", "model")
    assert troubles(done) == {"call": failed, "parallel calls": failed, "results": ("skipped", "")}


async def test_a_server_that_drops_the_tools_is_not_blamed_on_the_model(wire, doctor):
    def counting(tokens):
        usage = {"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 2}}
        return w.chat(w.delta(content="Seven."), usage)

    wire.play(counting(45), counting(47), counting(95), CHAT[-1])
    done = await doctor("own/x")
    assert (troubles(done)["call"], troubles(done)["parallel calls"]) == (("failed", "request"), ("failed", "model"))
    assert "never saw it" in steps_of(done)["call"]["detail"]


async def test_one_call_at_a_time_and_calls_as_text_are_enough(obedient, doctor):
    written = say('<tool_call>{"name": "look_up", "arguments": {"colour": "red"}}</tool_call>')
    obedient.play(COUNT, written, written, ANSWER, GOODBYE)
    done = await doctor("compatible/scripted")
    assert done.code == 0 and troubles(done) == {"parallel calls": ("skipped", "model")}


@pytest.mark.parametrize(("capabilities", "requests"), [(["completion"], 4), (["completion", "tools"], 6)])
async def test_a_guided_model_needs_a_schema_and_no_calls(capabilities, requests, obedient, doctor):
    obedient.catalog["/api/show"] |= {"capabilities": capabilities, "model_info": {"general.parameter_count": 3e9}}
    obedient.play(say('{"colour": "blue"}'))
    done = await doctor()
    assert done.code == 0 and set(troubles(done)) == {"call", "parallel calls", "results"}
    assert done.json["spent"]["requests"] == requests and obedient.requests[-1].body["format"]
    obedient.play(say("Blue."))
    assert troubles(await doctor())["schema"] == ("failed", "request")


async def test_a_server_that_takes_no_tools_leads_to_guided_mode(wire, doctor):
    refusal = w.whole({"error": {"message": "tools param requires --jinja flag"}}, 500)
    wire.play(CHAT[0], refusal, CHAT[0], chat_text('{"colour": "red"}'), CHAT[-1])
    done = await doctor("own/x")
    assert (done.code, done.json["mode"], steps_of(done)["schema"]["status"]) == (0, "guided", "ok")


@pytest.mark.parametrize("status", [401, 402, 429])
async def test_trouble_with_the_account_ends_the_check_at_once(status, wire, doctor):
    wire.play(w.whole({"error": {"message": "Not today"}}, status, {"retry-after": "50"}))
    done = await doctor("own/x")
    assert done.code == 1 and len(wire.requests) == done.json["spent"]["requests"] == 1 and not wire.reviews
    assert troubles(done)["streaming"] == ("failed", "service") and "Not today" in done.stdout


async def test_a_server_that_is_down(doctor):
    done = await doctor("ollama/x")
    assert done.code == 1 and troubles(done) == {"set-up": ("failed", "service")} and "ollama serve" in done.stdout


async def test_a_silent_server_and_an_endless_reply_are_given_up(wire, doctor, monkeypatch):
    endless = f"data: {json.dumps(w.delta(content='la ' * 500))}\n\n".encode()
    wire.play(w.sse(forever=endless), w.sse(stall=True))
    monkeypatch.setattr(live_check, "LOCAL_STEP_SECONDS", 1)
    done = await doctor("own/x")
    assert list(troubles(done).values())[:2] == [("failed", "model"), ("failed", "service")]
    assert done.json["spent"]["uncounted"] == len(wire.requests) == 2


@pytest.mark.parametrize(
    ("name", "settings", "before", "after"),
    [
        ("ollama/scripted", "", "free", "free"),
        ("openai/scripted", "", "the price is unknown", "price unknown"),
        ("openai/scripted", PRICES, "about $0.11", "$0.02"),
        ("anthropic/claude-haiku-4-5", "", "about $0.00", "$0.00"),
    ],
)
async def test_it_says_the_cost_before_and_after(name, settings, before, after, obedient, doctor, configure):
    configure(settings)
    done = await doctor(name, as_json=False)
    assert f"6 small requests, about 3,300 tokens in all: {before}" in done.stderr
    assert f"60 out, {after}" in done.stdout.splitlines()[-1]


async def test_what_names_the_account_is_masked(wire, doctor, home, monkeypatch):
    private = {
        "key": KEY,
        "login": "marmot",
        "password": "s3cr3t",
        "path": "9f86d081884c7d659a2feaa0c55ad015",
        "cookie": "c00kie-value-1",
        "header": "0d9c1a52-7b7e-4f0e-9d11-aaaaaaaaaaaa",
        "org": "AbCdEfGhIjKlMnOpQrStUvWx",
        "user": "2aB3cD4eF5gH",
        "project": "123456789012",
        "tail": "Wxyz",
        "mail": "someone@example.com",
        "gateway": "tenant-seven",
    }
    url = wire.url.replace("//", "//{login}:{password}@") + "/v1/{path}/openai"
    (home / "config.toml").write_text(f'[providers.own]\nbase_url = "{url}"\napi_key_env = "OWN_KEY"'.format(**private))
    said = (
        "No: {key}, sk-ab********{tail}, org-{org}, {header}, {cookie}, {password}, {path}, {mail}, "
        "consumer 'project_number:{project}'"
    ).format(**private)
    headers = {
        "set-cookie": f"session={private['cookie']}; Path=/",
        "anthropic-organization-id": private["header"],
        "x-billed-to": private["gateway"],
    }
    wire.play(w.whole({"error": {"message": said}, "user_id": private["user"]}, 400, headers))
    shown = [(await doctor("own/x", as_json=as_json)).stdout for as_json in (True, False)]
    for text in (*shown, doctor.file.read_text()):
        assert "No: [hidden by Aries]" in text
        assert not [name for name, value in private.items() if value in text]
    assert json.loads(doctor.file.read_text())["steps"][1]["exchanges"][0]["path"] == "/chat/completions"


async def test_local_only_holds(obedient, doctor, configure):
    configure("local_only = true")
    obedient.catalog["/api/show"]["remote_host"] = "https://ollama.example"
    for name in ("openai/scripted", "ollama/scripted"):
        with pytest.raises(UsageError, match="local_only"):
            await doctor(name)
    assert not obedient.requests


async def test_a_place_that_cannot_be_saved_to_is_refused_first(obedient, doctor, project):
    project.write("notes.txt", "Mine")
    for name in ("notes.txt", "absent/saved.json", ".", "x" * 300):
        doctor.file = project / name
        with pytest.raises(UsageError):
            await doctor()
    assert not obedient.requests and project.read("notes.txt") == "Mine"


def test_save_needs_live(cli):
    done = cli("doctor", "--save", "saved.json")
    assert done.code == 2 and "--live" in done.stderr


@pytest.mark.parametrize(("typed", "code", "requests"), [(b"y\n", 0, 5), (b"\n", 1, 0)])
def test_a_terminal_is_asked_before_money_is_spent(typed, code, requests, obedient, cli, configure):
    configure(PRICES)
    ours, theirs = pty.openpty()
    process, shown = cli.start("doctor", "--live", stdin=theirs, stderr=theirs), b""
    while b"Go ahead?" not in shown:
        assert select.select([ours], [], [], 30)[0]
        shown += os.read(ours, 4096)
    assert b"$0.11" in shown and not obedient.requests
    os.write(ours, typed)
    assert (process.wait(30), len(obedient.requests)) == (code, requests)


def test_an_interrupted_check_still_says_and_saves_what_it_did(model, cli, project):
    model.play(COUNT, say("Slowly " * 100, pause=0.3))
    process = cli.start("doctor", "--live", "--save", "saved.json")
    wait_until(lambda: len(model.requests) == 2)
    process.send_signal(signal.SIGINT)
    done = cli.finish(process)
    assert done.code == 130 and "Spent: 2 requests" in done.stdout and "interrupted" in project.read("saved.json")
