import random

from markdown_it import MarkdownIt

from aries.agents.events import Proof
from aries.agents.proof.hunks import Hunk, HunkFindings
from aries.agents.proof.receipt import Receipt
from aries.agents.views.receipt import as_markdown

PIECES = ["`", "``", "`" * 90, "\n", "\r", " ", "\\", "|", "@bait", "<b>bait", "[bait](x)", "\x1b[2J", "\u2028", "# "]


def receipt_naming(texts):
    groups = ("shown_by", "broken", "already_failing", "added_failing", "flaky", "unknown", "notes", "checks", "bent")
    changed = (*texts, *(f"{text}2" for text in texts))
    proof = Proof(**dict.fromkeys(groups, texts), changed_tests=changed, details={text: text for text in changed})
    hunks = [Hunk(text, 1, text) for text in texts]
    return Receipt("0" * 40, texts, "unverified", proof, HunkFindings({}, hunks, {hunk: hunk.text for hunk in hunks}))


def test_it_names_the_test_and_what_it_asserts():
    proof = Proof(shown_by=("test_a",), details={"test_a": "assert a() == 1"}, checks=("pytest",), passing=3)
    assert as_markdown(Receipt("abcdef012", ("a.py",), "verified", proof)).split("\n\n") == [
        "### VERIFIED: 1 test failed before and passes now",
        "**✓ Shown by**",
        "- `test_a`: `assert a() == 1`",
        "`aries prove` ran `pytest` (3 passing). 1 file changed since abcdef0.",
    ]


def test_outside_text_never_leaves_its_code_span():
    chance = random.Random(0)
    for _ in range(100):
        markdown = as_markdown(receipt_naming(("".join(chance.choices(PIECES, k=chance.randrange(8))),)))
        blocks = MarkdownIt().parse(markdown)
        tokens = [token for block in blocks for token in block.children or [block] if token.type != "code_inline"]
        assert not any("bait" in token.content or "`" in token.content for token in tokens), markdown
        assert "\x1b" not in markdown and all(token.type != "fence" for token in tokens)


def test_it_fits_a_comment_however_much_was_found():
    assert len(as_markdown(receipt_naming(tuple(f"{n}`{'x' * 5000}" for n in range(100))))) < 65_536
