import random
import sys

import pytest

from aries.agents.memory import drawing
from support.scripted_model import say


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("部署通过测试集群进行", "怎么部署?"),
        ("デプロイは金曜日に行わない", "デプロイ"),
        ("猫が好きです", "猫"),
        ("Деплой идёт через сервер", "на сервере"),
        ("배포는 금요일에 하지 않는다", "배포"),
        ("Das Café öffnet früh", "CAFE"),
        ("परीक्षण डेटाबेस यहाँ है", "डेटाबेस"),
        ("The engine is in C++", 'c++ "engine AND (*'),
    ],
)
def test_any_script_is_found(shelf, text, query):
    shelf.add("Something else entirely")
    shelf.add(text)
    assert shelf.found(query) == [text]


def test_no_punctuation_upsets_a_query(shelf):
    shelf.add("Deploys go through kestrel.")
    chance, pieces = (
        random.Random(8),
        [*"\"'*^:(){}[]-+%_\\\0\ud800é猫", " NEAR ", " NOT ", " in may 99 ", "2027-13-45"],
    )
    for _ in range(100):
        assert shelf.found(f"{''.join(chance.choices(pieces, k=6))} kestrel")


def test_an_answer_is_found_by_its_question(shelf):
    turns = [("Ann: Where did you park?", "a"), ("Bob: Behind the library.", "a"), ("Bob: Lovely weather.", "b")]
    shelf.episodes(*({"text": text, "source": source} for text, source in turns))
    assert shelf.found("park") == ["Ann: Where did you park?", "Bob: Behind the library."]


def test_who_and_when_decide_between_like_episodes(shelf):
    days = [("Ann", "2021-03-04"), ("Bob", "2021-03-04"), ("Ann", "2021-07-20")]
    shelf.episodes(*({"text": f"{who}: I baked bread {n}", "time": day} for n, (who, day) in enumerate(days)))
    assert shelf.found("What did Bob bake?", 1) == ["Bob: I baked bread 1"]
    assert shelf.found("What did Ann bake in March 2021?", 1) == ["Ann: I baked bread 0"]
    assert shelf.found("What did Ann bake?", 1) == ["Ann: I baked bread 2"]


def test_a_link_brings_what_shares_no_word(shelf):
    shelf.add("Invoices are made in billing.py.")
    shelf.add("billing.py counts in cents.")
    assert [hit.reasons for hit in shelf.search("invoice", 5)] == [("shares invoice",), ("is linked to billing.py",)]


def test_importance_and_failure_move_a_memory(shelf):
    low, high = (shelf.add(f"Deploy with {name}.", importance=n).memory for name, n in (("care", 0.4), ("haste", 0.9)))
    assert shelf.found("deploy") == [high.text, low.text]
    for run in range(3):
        shelf.note_run("s", run, "unverified", {high.id: high.wording})
    assert shelf.found("deploy") == [low.text, high.text] and shelf.find_with_track(high.id)[1].demoted


def test_a_busy_node_is_drawn_as_a_neighbourhood(shelf):
    shelf.episodes(*(f"Note {n} on core.py" for n in range(3000)))
    with shelf.index.reading() as view:
        lines = drawing.around(view, "file:core.py")
    assert len(lines) == 22 and lines[-1].remark == "… 2,980 more links"


def test_without_its_extra_a_search_by_meaning_says_so_and_goes_by_words(configure, shelf_of, project, monkeypatch):
    configure("memory.embeddings = true")
    monkeypatch.setitem(sys.modules, "fastembed", None)
    shelf = shelf_of(project.root)
    shelf.add("Deploys go through kestrel.")
    assert shelf.found("deploy") and "`embeddings` extra" in shelf.problems()[0]


async def test_a_likeness_in_meaning_is_recalled(run, model, embeddings, shelf_of, project):
    for text in ("The car is kept in the garage.", "The office plant is watered on Fridays."):
        shelf_of(project.root).add(text)
    await run("Where is my vehicle parked?", [say("There.")])
    assert "garage" in model.requests[0].text and "Fridays" not in model.requests[0].text
