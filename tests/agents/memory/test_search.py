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
def test_any_script_is_found(memories, text, query):
    memories.add("Something else entirely")
    memories.add(text)
    assert memories.found(query) == [text]


def test_no_punctuation_upsets_a_query(memories):
    memories.add("Deploys go through kestrel.")
    chance, pieces = (
        random.Random(8),
        [*"\"'*^:(){}[]-+%_\\\0\ud800é猫", " NEAR ", " NOT ", " in may 99 ", "2027-13-45"],
    )
    for _ in range(100):
        assert memories.found(f"{''.join(chance.choices(pieces, k=6))} kestrel")


def test_an_answer_is_found_by_its_question(memories):
    turns = [("Ann: Where did you park?", "a"), ("Bob: Behind the library.", "a"), ("Bob: Lovely weather.", "b")]
    memories.episodes(*({"text": text, "source": source} for text, source in turns))
    assert memories.found("park") == ["Ann: Where did you park?", "Bob: Behind the library."]


def test_who_and_when_decide_between_like_episodes(memories):
    days = [("Ann", "2021-03-04"), ("Bob", "2021-03-04"), ("Ann", "2021-07-20")]
    memories.episodes(*({"text": f"{who}: I baked bread {n}", "time": day} for n, (who, day) in enumerate(days)))
    assert memories.found("What did Bob bake?", 1) == ["Bob: I baked bread 1"]
    assert memories.found("What did Ann bake in March 2021?", 1) == ["Ann: I baked bread 0"]
    assert memories.found("What did Ann bake?", 1) == ["Ann: I baked bread 2"]


def test_a_link_brings_what_shares_no_word(memories):
    memories.add("Invoices are made in billing.py.")
    memories.add("billing.py counts in cents.")
    assert [hit.reasons for hit in memories.search("invoice", 5)] == [("shares invoice",), ("is linked to billing.py",)]


def test_importance_and_failure_move_a_memory(memories):
    low, high = (
        memories.add(f"Deploy with {name}.", importance=n).memory for name, n in (("care", 0.4), ("haste", 0.9))
    )
    assert memories.found("deploy") == [high.text, low.text]
    for run in range(3):
        memories.note_run("s", run, "unverified", {high.id: high.wording})
    assert memories.found("deploy") == [low.text, high.text] and memories.find_with_track(high.id)[1].demoted


def test_a_busy_node_is_drawn_as_a_neighbourhood(memories):
    memories.episodes(*(f"Note {n} on core.py" for n in range(3000)))
    with memories.index.reading() as view:
        lines = drawing.around(view, "file:core.py")
    assert len(lines) == 22 and lines[-1].remark == "… 2,980 more links"


def test_without_its_extra_a_search_by_meaning_says_so_and_goes_by_words(configure, memories_of, project, monkeypatch):
    configure("memory.embeddings = true")
    monkeypatch.setitem(sys.modules, "fastembed", None)
    memories = memories_of(project.root)
    memories.add("Deploys go through kestrel.")
    assert memories.found("deploy") and "`embeddings` extra" in memories.problems()[0]


async def test_a_likeness_in_meaning_is_recalled(run, model, embeddings, memories_of, project):
    for text in ("The car is kept in the garage.", "The office plant is watered on Fridays."):
        memories_of(project.root).add(text)
    await run("Where is my vehicle parked?", [say("There.")])
    assert "garage" in model.requests[0].text and "Fridays" not in model.requests[0].text


def test_words_spread_over_an_exchange_beat_one_word_said_often(memories):
    turns = [("Kiln, kiln, kiln.", "a"), ("Glaze, glaze.", "b"), ("Is the kiln hot?", "c"), ("The glaze melted.", "c")]
    memories.episodes(*({"text": text, "source": source} for text, source in turns))
    assert memories.found("kiln glaze", 1) == ["The glaze melted."]


def test_an_episode_is_found_by_a_word_of_like_meaning(embeddings, memories_of, project):
    memories = memories_of(project.root)
    memories.episodes("Ann: I am off to taekwondo.", "Ann: I am off to the gallery.", "Ann: The printer is broken.")
    assert memories.found("Which martial arts does Ann do?", 1) == ["Ann: I am off to taekwondo."]
    memories.add("The car is kept in the garage.")
    assert memories.found("vehicle", 1) == ["The car is kept in the garage."]
