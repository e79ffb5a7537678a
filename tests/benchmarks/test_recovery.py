"""pytest -m benchmark -s"""

import time

import pytest

from aries.agents.modes.recovery import recover_calls
from support.call_forms import HOSTILE

pytestmark = pytest.mark.benchmark


def seconds_for(unit, size):
    text, began = unit * (size // len(unit)), time.process_time()
    recover_calls(text, {"glob"}, lambda path: False)
    return time.process_time() - began


@pytest.mark.parametrize("unit", HOSTILE)
def test_ten_times_the_text_takes_about_ten_times_as_long(unit):
    short, long = seconds_for(unit, 100_000), seconds_for(unit, 1_000_000)
    print(f"{unit[:30]!r}: {long:.2f} s for a million characters")
    assert long <= 25 * max(short, seconds_for("Plain words. ", 100_000))
