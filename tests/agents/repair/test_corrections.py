import json
import re

import pytest

from aries.agents.repair.corrections import nearest_first, pattern_for


@pytest.mark.parametrize(
    ("line", "allowed", "refused"),
    [
        ("elif a or b:", ["elif a and b:", 'elif a == "\\d":'], ["return a", "else:", "elif a: return b:", "elif a"]),
        ("out.add('#')", ["out.add('#' * 2)"], ["Add a space.", "out.add(`x`)", "out.a\nout.b"]),
        ("} else if (a) {", ["} else if (!a) {"], [""]),
    ],
)
def test_a_correction_must_look_like_its_line(line, allowed, refused):
    fits = [bool(re.fullmatch(pattern_for(line, 200), json.dumps(each)[1:-1])) for each in allowed + refused]
    assert fits == [True] * len(allowed) + [False] * len(refused)


def test_each_edit_of_a_correction_is_a_candidate_and_the_smallest_come_first():
    found = nearest_first("if a or len(b) != 1:", ["if a and len(b) == 0:", "if a or len(b) != 1 or c:"], splits=True)
    singles = {"if a and len(b) != 1:", "if a or len(b) == 1:", "if a or len(b) != 0:"}
    assert singles < set(found) and len(found) == 5 and found[-1] == "if a and len(b) == 0:"
