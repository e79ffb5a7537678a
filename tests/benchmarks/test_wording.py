"""pytest -m benchmark -s"""

import time

import pytest

from aries.agents.ledger.wording import intent
from aries.agents.ledger.wording.claims import read_claims
from aries.agents.ledger.wording.requests import read_request

pytestmark = pytest.mark.benchmark

PLAIN = "I created a.txt, and the tests pass. Please send it to sam@example.org. "
UNITS = [
    "change ",
    "a/",
    "A",
    '"',
    "'",
    "`",
    "word\n",
    "- a.txt\n",
    "update the ",
    "x@y.org or ",
    "- ",
    " ",
    "*",
    "I ",
    "| ",
]


def seconds_for(unit):
    text, began = unit * (2_000_000 // len(unit)), time.perf_counter()
    read_claims(text, read_request(text))
    intent.permits_test_changes(text), intent.seeks_repair(text), intent.removed_things(text)
    return time.perf_counter() - began


@pytest.mark.parametrize("unit", UNITS)
def test_no_text_takes_much_longer_to_read_than_prose(unit):
    assert seconds_for(unit) <= 10 * seconds_for(PLAIN + str(UNITS.index(unit)))
