import json
import os
import random
import re
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from statistics import mean, quantiles

import pytest

from aries.agents.config import load_config
from aries.agents.memory.store import MemoryStore

pytestmark = pytest.mark.benchmark


def filled(folder, episodes):
    folder.mkdir()
    (folder / "episodes.jsonl").write_text("".join(json.dumps(each) + "\n" for each in episodes))
    memories = MemoryStore(load_config(folder))
    memories.import_file(folder / "episodes.jsonl")
    return closing(memories)


def seconds(work, queries):
    def once():
        began = time.perf_counter()
        for query in queries:
            assert work(query)
        return (time.perf_counter() - began) / len(queries)

    return min(once() for _ in range(3))


def test_a_query_over_100_000_episodes_costs_at_most_three_bare_ones(tmp_path):
    """Words follow Zipf's law. None is a stop word, so both sides look up the same ones."""
    chance = random.Random(9)
    words = ["".join(chance.choices("bdgkmnptvz", k=7)) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(50, len(words) + 50)))
    texts = [" ".join(chance.choices(words, cum_weights=weights, k=20)) for _ in range(100_000)]
    queries = [" ".join(chance.choices(words, cum_weights=weights, k=5)) for _ in range(60)]
    episodes = ({"text": text, "source": f"talk {n // 20}"} for n, text in enumerate(texts))
    with filled(tmp_path / "large", episodes) as memories, closing(sqlite3.connect(tmp_path / "bare.db")) as bare:
        bare.execute("CREATE VIRTUAL TABLE rows USING fts5(text, tokenize=porter)")
        bare.executemany("INSERT INTO rows VALUES (?)", zip(texts))
        bare.commit()
        sql = "SELECT text FROM rows WHERE rows MATCH ? ORDER BY rank LIMIT 10"
        plain = seconds(lambda query: bare.execute(sql, [query.replace(" ", " OR ")]).fetchall(), queries)
        ours = seconds(lambda query: memories.search(query, 10), queries)
        dated = seconds(lambda query: memories.search(f"{query} in the past week", 10), queries[:5])
    print(f"\nbare {plain * 1000:.1f} ms, Aries {ours * 1000:.1f} ms, with all in the period {dated * 1000:.1f} ms")
    assert ours <= 3 * plain and dated <= 20 * plain


@pytest.mark.skipif("ARIES_TEST_LOCOMO" not in os.environ, reason="needs LoCoMo's JSON file")
@pytest.mark.parametrize("by_meaning", [False, True])
def test_evidence_recall_on_locomo(tmp_path, request, by_meaning):
    """LoCoMo is by Maharana et al. (2024), under CC BY-NC 4.0, and is not in this repository.

    Tune on its first three conversations only.
    """
    if by_meaning:
        request.getfixturevalue("embeddings")
    everything, times = [], []
    for sample in json.loads(Path(os.environ["ARIES_TEST_LOCOMO"]).read_text()):
        turns, shares = dict(turns_of(sample["conversation"])), []
        with filled(tmp_path / sample["sample_id"], turns.values()) as memories:
            # The fifth category has no answer in the conversation.
            for question in (each for each in sample["qa"] if each["category"] < 5):
                places = re.findall(r"D:?0*(\d+):0*(\d+)", " ".join(question["evidence"]))
                if evidence := {turns[place]["text"] for place in places if place in turns}:
                    began = time.perf_counter()
                    found = {hit.memory.text for hit in memories.search(question["question"], 10)}
                    times.append(time.perf_counter() - began)
                    shares.append(len(evidence & found) / len(evidence))
        print(f"\n{sample['sample_id']}: {mean(shares):.3f} over {len(shares)}", end="")
        everything += shares
    print(f"\nall: {mean(everything):.3f} over {len(everything)}")
    print(f"ms a query: mean {mean(times) * 1000:.0f}, 99th percentile {quantiles(times, n=100)[-1] * 1000:.0f}")
    assert mean(everything) >= (0.83 if by_meaning else 0.79) and mean(times) < 0.2


def turns_of(conversation):
    for name, turns in conversation.items():
        for turn in turns if isinstance(turns, list) else ():
            when = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            text = " ".join(f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".split())
            yield tuple(turn["dia_id"][1:].split(":")), {"text": text, "source": name, "time": when.isoformat()}
