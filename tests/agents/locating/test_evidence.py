import time

import pytest

from aries.agents.locating.evidence import frames_in, gather_evidence
from aries.agents.locating.model import Frame
from aries.agents.proof.model import Check, File
from aries.agents.proof.runner import CheckRunner

CHECK = Check("python -m unittest")
SIGNS = "def sign(n):\n    if n < 0:\n        return 1 // 0\n    return 1\n\ndef other():\n    return 1 // 0\n"
TESTS = """\
import sys, time, unittest
from signs import other, sign

class Sign(unittest.TestCase):
    def test_down(self): self.assertEqual(sign(-2), -1)
    def test_other(self): other()
    def test_up(self): self.assertEqual(sign(2), 1)
"""


@pytest.fixture
def gather(project, tools):
    async def run(tests, **options):
        project.write("signs.py", SIGNS)
        tree = {"test_signs.py": File(tests.encode())}
        runner = CheckRunner(project.root, tools.box.sandbox, tools.box.environment, timeout=120)
        report = await runner.run(CHECK, tree)
        failing = [test for test in report.tests.values() if test.name.endswith("test_down")]
        evidence = await gather_evidence(runner, CHECK, tree, report, failing, **options)
        assert [path.name for path in project.root.iterdir()] == ["signs.py"]
        return evidence

    return run


async def test_evidence_is_of_the_given_tests_alone(gather):
    evidence = await gather(TESTS)
    assert evidence.coverage["signs.py"] == {1: pytest.approx(0.5**0.5), 2: 1}
    assert evidence.frames == (Frame("signs.py", 2), Frame("test_signs.py", 4))
    assert evidence.test_names == ("Sign", "test_down")
    assert "sign" in evidence.test_words
    assert "other" not in evidence.test_words


@pytest.mark.slow
async def test_what_was_traced_before_the_budget_ran_out_is_kept(gather):
    began = time.monotonic()
    evidence = await gather(TESTS + "    def test_wait(self): time.sleep(100 if sys.gettrace() else 0)\n", seconds=5)
    assert time.monotonic() - began < 60
    assert evidence.coverage["signs.py"][2] == 1


async def test_a_file_that_cannot_load_still_gives_frames(gather):
    evidence = await gather("import signs\nsigns.other()\n")
    assert (evidence.frames[0], evidence.test_files, evidence.coverage) == (
        Frame("signs.py", 6),
        ("test_signs.py",),
        {},
    )


@pytest.mark.parametrize(
    "text",
    [
        '  File "b.py", line 9, in test\n  File "src/a.py", line 3, in f',
        "b.py:9: in test\nsrc/a.py:3: ValueError\nc.py:1: DeprecationWarning: old",
        "Error: no\n    at f (src/a.js:3:7)\n    at ./b.js:9:1",
        "panic: no\n\tsrc/a.go:3 +0x1d\n\tb.go:9 +0x2",
    ],
)
def test_frames_are_innermost_first(text):
    assert [(frame.path.partition(".")[0], frame.row) for frame in frames_in(text)] == [("src/a", 2), ("b", 8)]
