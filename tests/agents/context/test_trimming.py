import random

import pytest

from aries.agents import events as ev
from aries.agents.config import load_config
from aries.agents.context.trimming import Trimming, transcript
from aries.agents.messages import Call, Message, ToolSpec, Usage, tokens_in
from aries.agents.providers.catalog import endpoint_of
from aries.agents.providers.failures import Failure, refusal
from aries.agents.session.history import History
from aries.agents.session.tokens import Calibration, size_of, window_that_cut

STANDING = [Message(role="user", text="This still holds:\nConstraint: no new files", origin="standing")]


def epoch(history=(), *, native):
    tools = (ToolSpec(name="read_file", description="", parameters={}),) if native else ()
    return ev.EpochStarted(model="m", local=True, mode="native", system="", tools=tools, history=tuple(history))


def random_log(rng):
    def text():
        return rng.choice(["word ", "слово ", "漢字😀"]) * rng.choice([1, 30, 400, 3000])

    log = [ev.RunStarted(prompt="Find the pelican")]
    for step in range(rng.randint(2, 9)):
        count = rng.choice([0, 1, 1, 3, 12])
        calls = [Call(id=f"c{step}_{n}", name="read_file", arguments={"path": text()}) for n in range(count)]
        log.append(ev.ModelReply(model="m", kind="work", text=text(), calls=tuple(calls)))
        answered = calls[: rng.choice([count, count, count - 1])]
        log += [ev.ToolFinished(call_id=call.id, name=call.name, ok=True, output=text()) for call in answered]
        if answered != calls or rng.random() < 0.3:
            said = ev.UserMessage(text=f"Steering {step}.")
            log.append(rng.choice([said, ev.RuntimeMessage(text=text(), purpose="context")]))
    return [*log, ev.RunFinished(status="interrupted")]


def assert_paired(messages):
    waiting = []
    for message in messages:
        if message.role == "tool":
            assert message.call_id == waiting.pop(0)
        else:
            assert not waiting
            waiting = [call.id for call in message.calls]
    assert not waiting and messages[0].role == "user"


@pytest.mark.parametrize("seed", range(12))
def test_compacting_at_every_cut_point_keeps_pairs_and_the_request(seed):
    rng = random.Random(seed)
    log, native = random_log(rng), seed % 3 > 0
    for cut in range(1, len(log)):
        history, said, room = History(), [], rng.choice([800, 2500, 9000])
        history.apply(epoch(native=native))
        for n, event in enumerate(log, 1):
            history.apply(event)
            said += [event.prompt] if n == 1 else [event.text] if isinstance(event, ev.UserMessage) else []
            if n == cut or (n > cut and rng.random() < 0.1):
                trimming = Trimming(history.messages, "\n".join(said), STANDING, room)
                shorter = trimming.stubbed() or trimming.dropped(rng.choice(["", "Done: some."]))
                assert tokens_in(transcript(trimming.older, room)) <= room
                assert history.unanswered or trimming.loose(shorter) <= room + size_of(STANDING)
                history.apply(epoch(shorter, native=native))
        assert_paired(history.messages)
        assert [each.text for each in history.messages if each.origin == "user"] == said
        assert history.messages.count(STANDING[0]) == 1


def test_flat_results_and_supplied_files_are_stubbed_and_a_pending_question_is_not():
    history = History()
    source = "def add(a, b): ...\n" * 100
    for event in (
        epoch(native=False),
        ev.RunStarted(prompt="Fix it"),
        ev.RuntimeMessage(text=f"The check fails.\n{source}", purpose="context", files=("calc.py",)),
        ev.ModelReply(model="m", kind="choice", text="{}", calls=(Call(id="c", name="read_file", arguments={}),)),
        ev.ToolFinished(call_id="c", name="read_file", ok=True, output=source),
        ev.ModelReply(model="m", kind="choice", text='{"action":"edit"}'),
        ev.RuntimeMessage(text=f"{source}Write the function.", purpose="write", files=("calc.py",)),
    ):
        history.apply(event)
    _, supplied, _, result, *last = Trimming(history.messages, "Fix it", [], 1200).stubbed()
    assert supplied.text == "The check fails.\n[The rest, with calc.py, was left out to make room.]"
    assert result.text.startswith("Result of read_file:\n[") and last == history.messages[-2:]


@pytest.mark.parametrize(
    ("reports", "scale"),
    [
        ([(2000, 3000)], 1.5),
        ([(2000, 3000), (2500, 0)], 1.5),
        ([(2000, 3000), (2500, 500)], 1.5),
        ([(2000, 3000), (3000, 2400)], 1.5),
        ([(2000, 3000), (4000, 4400)], 1.1),
        ([(2000, 1800)], 1),
        ([(20, 90)], 1),
    ],
)
def test_calibration_ignores_counts_that_leave_something_out(reports, scale):
    calibration = Calibration()
    for estimate, reported in reports:
        calibration.learn(ev.ModelReply(model="m", kind="work", estimate=estimate, usage=Usage(input=reported)))
    assert calibration.scale == pytest.approx(scale)


def test_other_scripts_cost_more():
    assert [tokens_in(letter * 400) for letter in "aя漢"] == [100, 250, 400]


@pytest.mark.parametrize(
    ("reported", "window"), [(2050, 4096), (4096, 4096), (4095, 4096), (0, 0), (700, 0), (3000, 0), (8192, 0)]
)
def test_a_cut_prompt_is_told_from_a_cached_one(reported, window):
    assert window_that_cut(9000, reported) == window


@pytest.mark.parametrize(
    ("message", "window"),
    [
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        ("This model's maximum context length is 8192 tokens. However, you requested 9000 tokens", 8192),
        ("request (9000 tokens) exceeds the available context size (4096 tokens)", 4096),
        ("The input token count (99999) exceeds the maximum number of tokens allowed (32768)", 32768),
        ("input length and `max_tokens` exceed context limit: 198000 + 21333 > 200000", 200_000),
        ("Your input exceeds the context window of this model", 0),
    ],
)
def test_the_window_is_read_from_an_overflow(project, model, message, window):
    endpoint = endpoint_of("compatible", load_config(project.root))
    error = refusal(endpoint, "m", 400, {"error": {"message": message}})
    assert (error.kind, error.window) == (Failure.OVERFLOW, window)
