"""The adapters against llama.cpp's own server and Ollama, which run a tiny model that is made on the spot."""

import json
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from aries.agents import Agent
from aries.agents.config import load_config
from aries.agents.messages import Call, Message, ToolSpec
from aries.agents.providers.base import Request
from aries.agents.providers.failures import Failure, ProviderError
from aries.agents.providers.model import Model
from support.exchanges import replay
from support.harness import collect
from support.model_servers import llama_server, ollama_server
from support.wire import Heard

pytestmark = pytest.mark.services
# It needs the gguf package, which the quick tests do without.
tiny = pytest.importorskip("support.tiny_model")

KEY = "dummy-llama-key"
LLAMA_WINDOW = 12_288
MODELS = ["llama/tiny", "ollama/plain"]
# With tools on offer, the user is answered with a call.
OLLAMA_TEMPLATE = """\
{{ if .Tools }}<|tools|>{{ json .Tools }}{{ end }}{{ $role := "" }}{{ $text := "" }}
{{- range .Messages }}<|{{ .Role }}|>THINKING{{ .Content }}{{ $role = .Role }}{{ $text = .Content }}
{{- if .ToolCalls }}<tool_call>
{{- range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}</tool_call>
{{- end }}</s>{{ end }}
{{- if and .Tools (eq $role "user") }}
{{- if eq (index .Tools 0).Function.Name "look_up" }}<|colours|>{{ else }}<|caller|>{{ end }}
{{- else if eq $text "4712" }}<|numbers|>{{ else }}OPENING{{ end }}"""
KEEPS_THINKING = "{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}"

READ = ToolSpec(
    name="read_file",
    description="Read a file.",
    parameters={"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
CALLED = Message(role="assistant", calls=(Call(id="call00001", name="read_file", arguments={"path": "a.txt"}),))
RESULT = Message(role="tool", call_id="call00001", name="read_file", text="alpha")


def user(text):
    return Message(role="user", text=text)


def asking(*messages, **options):
    return Request("Be brief.", messages or [user("Hi")], **options)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return tiny.write_model(tmp_path_factory.mktemp("weights") / "tiny.gguf")


@pytest.fixture(scope="module")
def llama_url(weights):
    template = Path(__file__).with_name("strict_template.jinja")
    with llama_server(weights, template, "--ctx-size", str(LLAMA_WINDOW), "--api-key", KEY) as url:
        yield url


@pytest.fixture(scope="module")
def ollama_url(weights, tmp_path_factory):
    def modelfile(thinking, opening):
        template = OLLAMA_TEMPLATE.replace("THINKING", thinking).replace("OPENING", opening)
        return f'FROM {weights}\nTEMPLATE """{template}"""'

    models = {
        "plain": modelfile("", "<|assistant|>"),
        "thinker": modelfile(KEEPS_THINKING, "{{ if .Think }}<|thinker|>{{ else }}<|assistant|>{{ end }}"),
        "stubborn": modelfile(KEEPS_THINKING, "<|thinker|>"),
        "toolless": f'FROM {weights}\nTEMPLATE """{{{{ .Prompt }}}}<|assistant|>"""',
    }
    with ollama_server(tmp_path_factory.mktemp("ollama"), **models) as url:
        yield url


@pytest.fixture
def serve(request, configure, monkeypatch):
    """`serve(name)` points Aries at the server of that model, which is started only then."""

    def point(name):
        if name.startswith("ollama/"):
            monkeypatch.setenv("OLLAMA_HOST", request.getfixturevalue("ollama_url"))
        else:
            url = request.getfixturevalue("llama_url")
            configure(f'[providers.llama]\nbase_url = "{url}/v1"\napi_key_env = "LLAMA_KEY"')
            monkeypatch.setenv("LLAMA_KEY", KEY)
        return name

    return point


@pytest.fixture
async def open_model(project):
    async with AsyncExitStack() as cleanup:

        def one(name, **flags):
            model = Model(name, load_config(project.root, **flags))
            cleanup.push_async_callback(model.close)
            return model

        yield one


@pytest.mark.parametrize("name", MODELS)
async def test_a_reply_streams_and_is_counted(name, serve, open_model):
    reply = await open_model(serve(name)).ask(asking(), heard := Heard())
    assert reply.text == heard.said == tiny.ANSWER and not reply.cut_off
    assert reply.usage.input > len("Be brief.") and reply.usage.output == 3


async def test_llama_reports_how_far_it_has_read(serve, open_model):
    reports = []
    request = asking(user("Some long words. " * 300), on_reading=reports.append)
    assert (await open_model(serve("llama/tiny")).ask(request, Heard())).text == tiny.ANSWER
    estimate, *_, midway, last = reports
    assert estimate.done is None and 0 < midway.done < last.done == last.tokens and last.speed


@pytest.mark.parametrize("name", MODELS)
async def test_a_cap_and_a_stop_end_the_reply(name, serve, open_model):
    model = open_model(serve(name))
    capped, stopped = [await model.ask(asking(**limit), Heard()) for limit in ({"max_tokens": 1}, {"stop": " there"})]
    assert (capped.text, capped.cut_off, stopped.text, stopped.cut_off) == ("Hello", True, "Hello", False)


@pytest.mark.parametrize("name", MODELS)
async def test_the_grammar_holds_a_reply_to_its_schema(name, serve, open_model):
    colour = {"colour": {"type": "string", "enum": ["red", "blue"]}}
    schema = {"type": "object", "properties": colour, "required": ["colour"], "additionalProperties": False}
    reply = await open_model(serve(name)).ask(asking(schema=schema, max_tokens=50), Heard())
    assert json.loads(reply.text) in ({"colour": "red"}, {"colour": "blue"})


@pytest.mark.parametrize("name", MODELS)
async def test_a_run_calls_a_tool_and_takes_a_second_prompt(name, serve, project):
    project.plant_bug()  # The project's map is a user message of its own.
    project.write("a.txt", "alpha\n")
    async with Agent.open(project.root, model=serve(name), tool_mode="native") as agent:
        runs = [await collect(agent, "Look at a.txt") for _ in range(2)]
    for events in runs:
        assert (events.status, events.end.answer) == ("answered", tiny.ANSWER), events.end.reason
        assert [result.name for result in events.results] == ["read_file"]
    assert "alpha" in runs[0].results[0].output


@pytest.mark.parametrize(
    "messages",
    [
        pytest.param([user("One"), user("Two")], id="two user messages"),
        pytest.param([user("One"), CALLED, RESULT, user("Two")], id="a user message after a result"),
    ],
)
async def test_roles_alternate_for_a_strict_template(messages, serve, open_model, llama_url):
    call = {"id": "call00001", "type": "function", "function": {"name": "read_file", "arguments": "{}"}}
    raw = [{"role": each.role, "content": each.text, "tool_calls": [call] * len(each.calls)} for each in messages]
    async with httpx.AsyncClient(headers={"authorization": f"Bearer {KEY}"}, trust_env=False) as client:
        refused = await client.post(f"{llama_url}/v1/chat/completions", json={"messages": raw})
    assert refused.is_error and "it is not the user's turn" in refused.text

    reply = await open_model(serve("llama/tiny")).ask(asking(*messages, tools=[READ]), Heard())
    assert reply.text == tiny.ANSWER


async def test_no_request_is_lost_on_a_connection_that_llama_is_closing(serve, open_model):
    model = open_model(serve("llama/tiny"))
    replies = [await model.ask(asking(user("One"), user("Two")), Heard(), retries=False) for _ in range(40)]
    assert {reply.text for reply in replies} == {tiny.ANSWER}


async def test_a_templates_refusal_is_quoted_and_not_repeated(serve, open_model):
    request = asking(Message(role="assistant", text="Hi"), user("Hi"))
    with pytest.raises(ProviderError, match="it is not the assistant's turn"):
        await open_model(serve("llama/tiny")).ask(request, heard := Heard())
    assert not heard.retries


async def test_a_template_without_tools_is_known_before_any_request(weights, tmp_path, configure, open_model):
    (template := tmp_path / "plain.jinja").write_text("{% for each in messages %}{{ each.content }}{% endfor %}")
    with llama_server(weights, template, "--ctx-size", "512") as url:
        configure(f'[providers.plain]\nbase_url = "{url}/v1"')
        assert not (await open_model("plain/tiny").connect()).native_tools


async def test_an_overflow_names_llamas_real_window(serve, open_model):
    with pytest.raises(ProviderError) as raised:
        await open_model(serve("llama/tiny")).ask(asking(user("x" * LLAMA_WINDOW)), Heard())
    assert (raised.value.kind, raised.value.window) == (Failure.OVERFLOW, LLAMA_WINDOW)


async def test_ollama_refuses_an_overflow_instead_of_dropping_the_start(serve, open_model):
    model = open_model(serve("ollama/plain"), num_ctx=2048)
    # A byte is a token here, so Aries's own estimate lets it through.
    request = asking(user("x" * 1500), Message(role="assistant", text="Yes"), user("y" * 1500))
    with pytest.raises(ProviderError) as raised:
        await model.ask(request, Heard())
    assert (raised.value.kind, model.window) == (Failure.OVERFLOW, 2048)


async def test_a_bad_key_is_named(serve, open_model, monkeypatch):
    name = serve("llama/tiny")
    monkeypatch.setenv("LLAMA_KEY", "dummy-wrong-key")
    with pytest.raises(ProviderError, match=r"refused the key \(Invalid API Key\). Check LLAMA_KEY"):
        await open_model(name).ask(asking(), Heard())


async def test_ollama_describes_its_models(serve, open_model):
    thinker, toolless = open_model(serve("ollama/thinker"), num_ctx=100_000), open_model("ollama/toolless")
    info = await thinker.connect()
    assert info.is_small and info.thinks and info.native_tools and not info.sees
    assert thinker.window == tiny.WINDOW
    assert replace(info, thinks=False, native_tools=False) == await toolless.connect()
    with pytest.raises(ProviderError) as raised:
        await toolless.ask(asking(tools=[READ]), Heard())
    assert raised.value.kind is Failure.NO_TOOLS


async def test_a_missing_model_names_the_pull(serve, open_model):
    with pytest.raises(ProviderError, match="ollama pull absent"):
        await open_model(serve("ollama/absent")).connect()


async def test_thinking_is_off_only_where_the_reply_is_capped(serve, open_model):
    model = open_model(serve("ollama/thinker"))
    free, capped = await model.ask(asking(), Heard()), await model.ask(asking(max_tokens=3), heard := Heard())
    assert (free.thinking, free.text) == (tiny.THOUGHT, tiny.ANSWER)
    assert (capped.thinking, capped.text, heard.retries) == ("", tiny.ANSWER, [])


@pytest.mark.parametrize("limit", [{"max_tokens": 2}, {"stop": "see"}])
async def test_a_model_that_always_thinks_is_given_room(limit, serve, open_model):
    reply = await open_model(serve("ollama/stubborn")).ask(asking(**limit), Heard())
    assert (reply.thinking, reply.text) == (tiny.THOUGHT, tiny.ANSWER)


@pytest.mark.parametrize(("name", "mode"), [("llama/tiny", "native"), ("ollama/thinker", "guided")])
async def test_the_live_check_passes_and_its_file_replays(name, mode, serve, cli, project):
    done = cli("doctor", "--live", "--json", "--model", serve(name), "--save", "saved.json")
    assert {step["status"] for step in done.json["steps"]} == {"ok"}, done.stdout
    assert (done.code, done.json["mode"]) == (0, mode) and KEY not in project.read("saved.json")
    await replay(project / "saved.json", project.root)
