import pytest

from aries.agents.messages import Usage
from aries.agents.providers import pricing
from support.wire import chat, delta


def used(**more):
    return chat(
        delta(content="Hi"), {"choices": [], "usage": {"prompt_tokens": 2000, "completion_tokens": 100, **more}}
    )


async def test_the_users_price_beats_the_reported_one(ask, configure):
    assert (await ask("openrouter/m", used(cost=0.5))).cost == 0.5
    configure('[models."openrouter/m"]\ninput_price = 1\noutput_price = 10')
    assert (await ask("openrouter/m", used(cost=0.5))).cost == pytest.approx(0.003)


async def test_local_is_free_and_unlisted_is_unknown(ask):
    assert (await ask("own/m", used())).cost == 0
    assert (await ask("cline/unheard-of", used())).cost is None


async def test_tokens_and_the_listed_price_are_recorded_for_each_call(talk):
    (reply,) = (await talk("gemini/gemini-2.5-flash", used())).of("model_reply")
    assert reply.usage == Usage(input=2000, output=100)
    assert reply.cost == pricing.listed_price("gemini/gemini-2.5-flash", reply.usage) > 0
