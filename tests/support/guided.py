"""What a guided model says."""

import json

from .harness import BUGGY, TEST
from .scripted_model import say

FIXED = BUGGY.replace("-", "+")
TWO_TESTS = TEST + "\n    def test_zero(self):\n        self.assertEqual(add(2, 0), 2)\n"


def form(**fields):
    return say(json.dumps(fields))


def reading(kind, tests="", *, command=False, keywords="", topic="code"):
    wants = {"bug": "bug fix", "add": "addition", "remove": "removal", "question": "answer"}.get(kind, kind)
    said = {"failing": "they fail", "forbidden": "do not run"}.get(tests, "nothing")
    return form(gist=keywords, topic=topic, wants=wants, tests=said, **({"then": "command"} if command else {}))


def choose(action, **arguments):
    return form(action=action, **arguments)


def edit(*paths):
    return choose("edit", paths=paths)


def code(text):
    return say(f"```python\n{text}```")


def adding(expression):
    return code(f"def add(a, b):\n    return {expression}\n")


MENDED = say("It subtracts.\n```python\n# calc.py\ndef add(a, b):\n    return a + b\n\nprint(add(1, 2))\n```")
DONE = choose("done", reply="Changed it.")


def offered(request):
    """Each action's arguments, by its name."""
    options = (option["properties"] for option in request.body["format"]["anyOf"])
    return {option["action"]["enum"][0]: option for option in options}


def last_words(request):
    return request.body["messages"][-1]["content"]
