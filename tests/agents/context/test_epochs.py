from types import SimpleNamespace

from aries.agents import events as ev
from aries.agents.context.epochs import disclosure
from aries.agents.context.trimming import Trimming
from aries.agents.ledger.ledger import Suspicion
from aries.agents.messages import Message
from aries.agents.session.history import History
from aries.agents.session.state import State


def test_a_replay_starts_before_the_run_that_weakened_the_tests():
    state = State()
    compaction = ev.EpochStarted(model="m", local=True, mode="native", system="", tools=(), history=(), tokens=9)
    state.apply(ev.RunStarted(prompt="Make it pass", seq=1))
    state.ledger.suspicion = Suspicion("before", ("test_calc.py",))
    state.apply(ev.RunStarted(prompt="Go on", seq=20))
    state.apply(compaction)
    assert state.resume_seq <= 1
    state.ledger.suspicion = Suspicion()
    state.apply(compaction)
    assert state.resume_seq == 20


def test_requests_stored_without_an_origin_are_kept():
    steps = [Message(role="assistant", text="I go on. " * 300) for _ in range(6)]
    messages = [Message(role="user", text="Never wake the heron"), *steps]
    assert messages[0] in Trimming(messages, "Look", [], 3000).dropped("Notes")


def test_the_disclosure_names_attached_and_supplied_files():
    history = History()
    history.apply(ev.RuntimeMessage(text="Text", purpose="attachment", files=("diary.txt",)))
    history.apply(ev.RuntimeMessage(text="Text", purpose="context", files=("calc.py", "diary.txt")))
    messages = [*history.messages, Message(role="tool", text="Done", name="shell")]
    model = SimpleNamespace(endpoint=SimpleNamespace(name="Cloud"))
    assert "(among them diary.txt, calc.py)" in disclosure(model, messages)
