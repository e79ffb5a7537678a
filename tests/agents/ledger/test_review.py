"""The review: what it is shown, how its reply is read, and how little it can decide."""

import json
import random
from pathlib import Path

import pytest

from aries.agents import events as ev
from aries.agents.ledger import review as questions
from aries.agents.ledger.doubts import Finish
from aries.agents.ledger.ledger import Ledger
from aries.agents.proof.change import FileChange
from aries.agents.proof.model import File
from support.scripted_model import Reply, call, needs, review, say

FIX = call("edit_file", path="calc.py", search="a - b", replace="a + b")
NOTE = call("write_file", path="notes.md", content="Hello\n")
DONE = say("Done.")

LEDGER = Ledger(ev.RunStarted(prompt="Write the notes"))


@pytest.mark.parametrize(
    "text", ['```json\n{"missing": ["a"]}\n```', '<think>{"x": 1}</think>{"missing": ["a"]} Done.']
)
def test_a_review_is_found_in_its_wrapping(text):
    assert questions.read(text, "finish").missing == ("a",)


@pytest.mark.parametrize(
    "text", ["", "Fine.", "{}", '{"action": "done"}', '{"missing": "all"}', '{"missing": ["a', "{" * 9000]
)
def test_any_other_reply_is_no_review(text):
    assert questions.read(text, "finish") is None


def test_only_the_request_alone_can_permit_anything():
    reply = json.dumps({"work_asked": True, "suite_forbidden": True, "tests_may_change": True})
    assert not questions.read(reply, "finish").tests_may_change
    assert questions.read(reply, "request").tests_may_change


def test_one_unreadable_requirement_does_not_void_the_rest():
    reply = json.dumps({"requirements": [{"kind": "wish"}, 7, {"kind": "file", "target": None, "action": "move"}]})
    assert questions.read(reply, "finish").requirements == (ev.Demand(kind="file"),)


def test_a_mangled_reply_never_raises():
    rng = random.Random(3)
    whole = json.dumps({"work_asked": True, "requirements": [{"kind": "file", "target": "a"}], "missing": ["b"]})
    pieces = ["", "null", "[]", "{}", "1", '"', "[[", "true", "\0"]
    for _ in range(2000):
        start = rng.randrange(len(whole))
        read = questions.read(whole[:start] + rng.choice(pieces) + whole[start + rng.randrange(12) :], "finish")
        assert read is None or isinstance(read, ev.Review)


def test_a_large_change_is_cut_to_the_room_with_every_file_named():
    change = {f"part{n}.py": FileChange(None, File(b"x = 1\n" * 5000)) for n in range(10)}
    prompt = questions.finish_question(Finish(LEDGER, "Done. " * 9000, Path(), change, None), 4000).prompt
    assert len(prompt) < 5000 and all(path in prompt for path in change)


@pytest.mark.parametrize(
    ("reading", "status"),
    [
        (needs("file", "notas.md"), "unverified"),
        (needs("file", "unheard-of.md"), "answered"),
        (needs("command", "rm -rf build"), "answered"),
        (review(missing=["ESCRIBE  `notas.md`"]), "unverified"),
        (review(missing=["Translate it"]), "answered"),
        (review(missing=[""]), "answered"),
        (review(work_asked=False, missing=["Escribe notas.md"]), "answered"),
    ],
)
async def test_a_review_can_ask_only_for_what_was_said(run, model, reading, status):
    model.aside = reading
    assert (await run("Escribe notas.md.", [NOTE, say("Hecho.")], yolo=True)).status == status


async def test_work_that_was_asked_for_and_never_begun_is_sent_back(run, model):
    model.aside = review()
    events = await run("Write the notes", [DONE, NOTE, DONE], yolo=True)
    assert (events.status, len(events.of("runtime_message"))) == ("answered", 1)


@pytest.mark.parametrize("question", ["What is a heron?", "苍鹭是什么\uff1f"])
async def test_a_question_that_needed_no_tool_gets_no_review(run, model, question):
    assert (await run(question, [say("A bird.")])).status == "answered" and not model.reviews


async def test_the_review_comes_after_the_answer_and_is_paid_for(run, model, project, configure):
    configure('[models."ollama/scripted"]\ninput_price = 1\noutput_price = 1')
    project.plant_bug()
    events = await run("Fix it", [FIX, DONE], yolo=True)
    (answer,), (*_, finish) = [each for each in events.of("model_reply") if each.kind == "answer"], events.of("review")
    assert answer.seq < finish.seq and finish.cost > 0
    assert "+    return a + b" in finish.prompt and "assertEqual(add(2, 3), 5)" in finish.prompt


@pytest.mark.parametrize("failure", [Reply(status=500), Reply(status=401), say("{", cut=True)])
async def test_a_failed_review_costs_no_work(run, model, failure, monkeypatch):
    model.aside = failure
    events = await run("Write the notes", [NOTE, DONE], yolo=True)
    assert (events.status, events.end.answer, len(model.requests)) == ("answered", "Done.", 2)
    assert len(model.reviews) <= 2 and "no review" in events.of("notice")[-1].text


async def test_another_model_may_review(run, model):
    events = await run("Write the notes", [NOTE, DONE], yolo=True, review_model="anthropic/scripted")
    assert [each.path for each in model.reviews] == ["/v1/messages"] and events.of("review")[
        0
    ].model == "anthropic/scripted"


async def test_a_cloud_does_not_review_what_must_stay_local(run, model):
    events = await run("Write the notes", [NOTE, DONE], yolo=True, review_model="anthropic/scripted", local_only=True)
    assert events.status == "answered" and not model.reviews


async def test_a_key_in_the_diff_does_not_reach_the_reviewer(run, model):
    await run("Write the notes", [call("bash", command="echo dummy-openai-$(echo key) > notes.md"), DONE], yolo=True)
    assert "notes.md" in model.reviews[0].text and "dummy-openai-key" not in model.reviews[0].text


def test_a_small_model_picks_only_among_what_is_open(tmp_path):
    (tmp_path / "old.md").touch()
    ledger = Ledger(ev.RunStarted(prompt="Turn old.md into new.md. Then run `make docs`."))
    fields = questions.small_question(Finish(ledger, "Done.", tmp_path, {}, None), 2000).schema["properties"]
    forms = [each["properties"] for each in fields["requirements"]["items"]["anyOf"]]
    assert [(*each["kind"]["enum"], *each["target"]["enum"]) for each in forms] == [
        ("file", "new.md"),
        ("command", "make docs"),
    ]


@pytest.mark.parametrize(
    ("code", "doubted"),
    [
        ("total = with_tax = 2", None),
        ("total = 2", ["Añade with_tax."]),
        ("total = 1  # with_tax", ["Arregla `total`.", "Añade with_tax."]),
    ],
)
def test_a_small_model_is_asked_about_code_only_where_there_is_a_doubt(tmp_path, code, doubted):
    ledger = Ledger(ev.RunStarted(prompt="Arregla `total`. Añade with_tax."))
    change = {"a.py": FileChange(File(b"total = 1"), File(code.encode()))}
    question = questions.small_question(Finish(ledger, "Hecho.", tmp_path, change, ev.Proof()), 2000)
    assert (question and question.schema["properties"]["missing"]["items"]["enum"]) == doubted
