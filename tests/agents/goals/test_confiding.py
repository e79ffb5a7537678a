"""A team with local and cloud models."""

import pytest

from support.crew import split
from support.scripted_model import say

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
CLOUD = "anthropic/scripted"
PARTS = split(*({"text": f"Study the {bird}", "kind": "study"} for bird in ("heron", "crane")))


def give_role(home, model):
    (home / "roles").mkdir(parents=True, exist_ok=True)
    (home / "roles" / "student.md").write_text(f"---\nkinds: study\nmodels: {model}\ntools: grep\n---\nStudy.\n")


@pytest.mark.parametrize("allow", [True, False])
async def test_a_local_goal_asks_once_before_a_cloud_works_on_it(crew, model, home, allow):
    give_role(home, CLOUD)
    parts = [{"text": "Heron", "kind": "study"}, {"text": "Crane", "kind": "study", "after": [1]}]
    model.play(split(*parts), say("Over."))
    tree = await crew.do("Tell me of birds", yolo=True)
    assert tree.status == "waiting" and {each.path for each in model.requests} == {"/api/chat"}
    assert "Heron" in (await crew.answer(allow=allow)).preview.text
    tree = await crew.work(tree.goal.id)
    assert tree.status == "answered" and ("/v1/messages" in {each.path for each in model.requests}) == allow


async def test_a_local_model_that_works_for_a_cloud_is_told_nothing_private(crew, model, home, cli):
    give_role(home, "ollama/scripted")
    cli("memory", "add", "--private", "The heron nests at Wexford.")
    model.play(PARTS, say("Over."))
    assert (await crew.do("Tell me of birds", yolo=True, model=CLOUD)).status == "answered"
    assert "/api/chat" in {each.path for each in model.requests}
    assert not any("Wexford" in each.text for each in model.requests)
