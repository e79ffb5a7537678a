import random

import pytest
from mcp.types import Prompt, PromptArgument

from aries.tools import ToolError
from aries.tools.mcp.prompts import arguments_in
from support.mcp_server import PNG
from support.scripted_model import say

PROMPT = Prompt(name="review", arguments=[PromptArgument(name="branch"), PromptArgument(name="focus")])


async def test_resources_are_attached_as_data(run, model, mcp):
    mcp()
    words = "Compare @loud:note://heron, @loud:note://photo and @loud:note://absent with @other:note://heron."
    events = await run(words, [say("Alike.")], model="anthropic/scripted")
    assert all(part in model.requests[0].text for part in ("<untrusted", "Herons wade.", PNG))
    (notice,) = (each.text for each in events.of("notice") if "note://" in each.text)
    assert notice == "Not attached: loud:note://absent: Unknown"


def test_a_prompts_text_is_sent_but_does_not_speak_for_the_user(cli, model, project, mcp):
    mcp()
    project.write("notes.txt", "Not for sending.")
    assert cli("run", '/mcp__loud__review main "speed and size"').code == 0
    sent = model.requests[0].text
    assert "Review main for speed and size, and see @notes.txt" in sent and "Not for sending" not in sent


def test_an_unknown_prompt_names_those_that_there_are(cli, model, mcp):
    mcp()
    outcome = cli("run", "/mcp__loud__absent")
    assert outcome.code == 2 and "are: /mcp__loud__review." in outcome.stderr and not model.requests


@pytest.mark.parametrize(
    ("words", "given"),
    [
        ("main", {"branch": "main"}),
        ("main it's  a=b\nslow", {"branch": "main", "focus": "it's  a=b\nslow"}),
        ('focus="a b" main', {"branch": "main", "focus": "a b"}),
        ('"" focus=', {"branch": "", "focus": ""}),
    ],
)
def test_arguments_go_by_place_or_by_name(words, given):
    assert arguments_in(words, PROMPT) == given


def test_a_word_with_no_place_is_refused():
    with pytest.raises(ToolError, match="no argument left for 'c'"):
        arguments_in("branch=a focus=b c", PROMPT)


def test_no_typed_word_is_lost():
    rng = random.Random(1)
    for _ in range(500):
        words = "".join(rng.choices(["w", "w", " ", "\n", '"', "=", "'", "\\"], k=rng.randint(0, 20)))
        assert "".join(arguments_in(words, PROMPT).values()).count("w") == words.count("w"), words
