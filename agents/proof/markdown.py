"""A receipt as Markdown for a pull request.

All outside text goes into code spans, where GitHub reads no markup, link or @-mention. The limits on lines and lists
keep the whole under the 65,536 characters of a comment.
"""

import re
from collections.abc import Sequence

from ...tools.common.text import counted, one_line
from ..views import describe
from .receipt import Receipt

MAX_TESTS_LISTED = 10
MAX_HUNKS_LISTED = 20
MAX_NOTES_LISTED = 10
MAX_SPAN_CHARACTERS = 200


def as_markdown(receipt: Receipt) -> str:
    proof = receipt.proof
    blocks = [f"### {receipt.word.upper()}: {receipt.summary}"]
    for mark, label, names in describe.proof_rows(proof):
        tests = [_item(name, describe.detail_of(proof, name)) for name in names]
        blocks += _section(f"{mark.strip('-')} {label}".strip(), tests, MAX_TESTS_LISTED)
    blocks += _section("? Unknown", list(map(_span, proof.unknown)), MAX_NOTES_LISTED)
    if receipt.hunks and receipt.verdict:
        blocks.append(f"{receipt.hunk_summary}.")
        unnoticed = [_item(hunk.place, hunk.text) for hunk in receipt.hunks.unnoticed]
        blocks += _section("! No test notices", unnoticed, MAX_HUNKS_LISTED)
        untried = [_item(hunk.place, why) for hunk, why in receipt.hunks.untried.items()]
        blocks += _section("? No answer", untried, MAX_HUNKS_LISTED)
    blocks += _section("Notes", list(map(_span, proof.notes)), MAX_NOTES_LISTED)
    blocks.append(_footnote(receipt))
    return "\n\n".join(blocks)


def _footnote(receipt: Receipt) -> str:
    proof = receipt.proof
    checks = ", ".join(map(_span, proof.checks[:MAX_NOTES_LISTED]))
    more = f" and {len(proof.checks) - MAX_NOTES_LISTED:,} more" if proof.checks[MAX_NOTES_LISTED:] else ""
    passing = f" ({proof.passing:,} passing)" if proof.passing else ""
    ran = f"`aries prove` ran {checks}{more}{passing}. " if checks else ""
    return f"{ran}{counted(len(receipt.changed), 'file')} changed {receipt.since}."


def _section(heading: str, items: Sequence[str], limit: int) -> list[str]:
    more = [f"and {len(items) - limit:,} more"] if items[limit:] else []
    return [f"**{heading}**", "\n".join(f"- {item}" for item in (*items[:limit], *more))] if items else []


def _item(name: str, detail: str) -> str:
    return f"{_span(name)}: {_span(detail)}" if detail.strip() else _span(name)


def _span(text: str) -> str:
    # GitHub's parser gives up on a very long delimiter.
    line = re.sub("`{3,}", "``", one_line(text, MAX_SPAN_CHARACTERS)) or " "
    if "`" not in line:
        return f"`{line}`"
    return f"``` {line} ```" if "``" in line else f"`` {line} ``"
