"""A work tree's receipt as plain text that is safe to print, and as Markdown for a pull request.

In Markdown, outside text goes into code spans, where GitHub reads no markup, link or @-mention. The limits on lines
and lists keep the whole under the 65,536 characters of a comment.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...tools.common.text import counted, one_line
from ..proof.receipt import Receipt
from ..proof.summary import detail_of, proof_lines, proof_rows
from .describe import changed_line, status_word

if TYPE_CHECKING:
    from ..proof.hunks import Hunk

MAX_UNNOTICED_NAMED = 50
MAX_UNTRIED_NAMED = 20
MAX_TESTS_LISTED = 10
MAX_HUNKS_LISTED = 20
MAX_NOTES_LISTED = 10
MAX_SPAN_CHARACTERS = 200


def as_text(receipt: Receipt) -> str:
    proof = receipt.proof
    passing = f"  ({proof.passing:,} passing)" if proof.passing else ""
    details = [*proof_lines(proof), *hunk_lines(receipt)]
    if proof.checks:
        details.append(f"Ran: {one_line('; '.join(proof.checks), 500)}{passing}")
    if receipt.changed:
        details.append(f"{changed_line(receipt.as_event())}  ({receipt.since})")
    return "\n".join([f"{_status(receipt)}  {receipt.summary}", *(f"  {line}" for line in details)])


def hunk_lines(receipt: Receipt) -> list[str]:
    if not receipt.hunks or receipt.verdict is None:
        return []
    unnoticed, untried = receipt.hunks.unnoticed, receipt.hunks.untried
    lines = [f"{'✓' if receipt.hunks.noticed and not (unnoticed or untried) else '-'} {receipt.hunk_summary}"]
    lines += _group("! No test notices", unnoticed, MAX_UNNOTICED_NAMED)
    for reason in dict.fromkeys(untried.values()):
        hunks = [hunk for hunk, why in untried.items() if why == reason]
        lines += _group(f"? No answer: {one_line(reason, 200)}", hunks, MAX_UNTRIED_NAMED)
    return lines


def as_markdown(receipt: Receipt) -> str:
    proof = receipt.proof
    blocks = [f"### {_status(receipt)}: {receipt.summary}"]
    for mark, label, names in proof_rows(proof):
        tests = [_item(name, detail_of(proof, name)) for name in names]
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


def _status(receipt: Receipt) -> str:
    return status_word(receipt.status, unproven=receipt.unproven).upper()


def _group(heading: str, hunks: Sequence["Hunk"], limit: int) -> list[str]:
    named = [f"  {one_line(hunk.place, 200)}  {hunk.text}" for hunk in hunks[:limit]]
    more = [f"  and {len(hunks) - limit:,} more"] if hunks[limit:] else []
    return [heading, *named, *more] if hunks else []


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
