"""The conditions and simple statements of a function that failing tests point to. It blocks.

A small model seldom finds the wrong line of a long function, but often mends it once it is pointed out.
"""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from ...tools.code.syntax import parse, text_of
from ...tools.common.terms import stems
from ...tools.contract import Record
from ..locating.model import FaultEvidence, Frame, Suspect
from ..proof.syntax import descendants
from .excerpt import bare_lines
from .patch import digest_of

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SITES = 12
MAX_CHARACTERS = 200
# Added to a row's Ochiai score. Tests that fail and pass run a wrong condition alike, so it needs a start.
CRASH, GUARDS_CRASH, CONDITION, WORDS = 0.4, 0.35, 0.15, 0.1

_STATEMENTS = frozenset(
    {"return_statement", "expression_statement", "lexical_declaration", "variable_declaration", "let_declaration"}
    | {"assignment_statement", "short_var_declaration", "local_variable_declaration", "inc_statement"}
)
_KEYWORD = re.compile(r"(?:\} *)?(?:else +if|elif|if|while)\b *")
_COMPARISON = re.compile(r" (?:[=!]==?|[<>]=?|and|or|&&|\|\|) ")
_LEFT_SIDE = re.compile(r"(?:return|yield)\b *|[\w$.,\[\] ]+? *[-+*/|&:]?=(?!=) *")


class Site(Record):
    """The bytes from `start` up to `end`."""

    # Of the text that it is in.
    digest: str
    start: int
    end: int
    row: int
    is_condition: bool = False
    # The failure is raised here.
    is_crash: bool = False


def sites_in(
    source: str, suspect: Suspect, evidence: FaultEvidence, failure: str, crash: Frame | None = None
) -> tuple[Site, ...]:
    """Likeliest first. Where it is known what the failing tests ran, only those."""
    if not (root := parse(suspect.path, source)):
        return ()
    inside, words = range(suspect.start, suspect.end), stems(failure)
    ran = {row: score for row, score in evidence.coverage.get(suspect.path, {}).items() if row in inside}
    crashes = {each.row for each in evidence.frames if f"/{suspect.path}".endswith(f"/{each.path}")}.intersection(
        inside
    )
    scored, digest = [], digest_of(source)
    for node, owner in _nodes(root, inside):
        rows = _rows(node)
        if len(text := text_of(node)) > MAX_CHARACTERS or (evidence.coverage and ran.keys().isdisjoint(rows)):
            continue
        own = stems(text)
        score = _best(ran, rows) + CRASH * bool(crashes.intersection(rows)) + WORDS * len(own & words) / (len(own) or 1)
        if not owner and node.type == "return_statement" and _COMPARISON.search(text):
            score += CONDITION
        if owner:
            # What sets the failing tests apart is the branch that they take.
            branches = [_rows(each)[:2] for each in _branches(node, owner)]
            score += max([0, *(_best(ran, each) - _best(ran, rows) for each in branches)]) + CONDITION
            score += GUARDS_CRASH * any(crashes.intersection(each) for each in branches)
        is_crash = crash is not None and crash.path == suspect.path and crash.row in rows
        span = {"start": node.start_byte, "end": node.end_byte, "row": rows[0]}
        scored.append((score, Site(digest=digest, is_condition=bool(owner), is_crash=is_crash, **span)))
    return tuple(site for _, site in sorted(scored, key=lambda pair: (not pair[1].is_crash, -pair[0]))[:MAX_SITES])


def line_of(path: str, source: str, site: Site) -> str:
    """With the rest of its first and last rows, as one line."""
    last = site.row + source.encode()[site.start : site.end].count(b"\n")
    return " ".join(line.strip() for line in bare_lines(path, source)[site.row : last + 1])


def with_correction(path: str, source: str, site: Site, correction: str) -> str:
    """A model gives the whole line or only its expression, and may leave out a colon or a keyword."""
    data = source.encode()
    before, old, after = (part.decode() for part in (data[: site.start], data[site.start : site.end], data[site.end :]))
    new = "\n".join(filter(None, bare_lines(path, correction.strip().strip("`"))))
    # The line may hold more than the site, as the heading of a `for` does.
    head, tail = before.rpartition("\n")[2].lstrip(), bare_lines(path, source)[before.count("\n") + old.count("\n")]
    tail = tail.rpartition(old.rpartition("\n")[2])[2]
    if new.startswith(head) and new.endswith(tail):
        new = new.removeprefix(head).removesuffix(tail)
    if site.is_condition:
        keyword = _KEYWORD.match(new)
        new = new[keyword.end() if keyword else 0 :].partition("\n")[0].rstrip(" :{")
        new = new[1:-1] if keyword and before.endswith("(") and new[:1] + new[-1:] == "()" else new
    else:
        left = _LEFT_SIDE.match(old)
        is_expression = not (_LEFT_SIDE.match(new) or _KEYWORD.match(new) or new.startswith(("raise ", "throw ")))
        new = (left[0] if left and is_expression else "") + new + ";" * (old.endswith(";") and new[-1:] not in ";}")
    indent = re.findall(r"^[ \t]*", before.rpartition("\n")[2])[0]
    is_same = re.sub(r"[\s'\"]", "", new) == re.sub(r"[\s'\"]", "", old) and not re.search(r"""["'] *["']""", new + old)
    return source if is_same or not new else before + new.replace("\n", f"\n{indent}") + after


def _nodes(root: "Node", inside: range) -> Iterator[tuple["Node", "Node | None"]]:
    """Each with the statement whose condition it is, if any."""
    for top in (
        each
        for each in root.named_children
        if each.start_point.row < inside.stop and each.end_point.row >= inside.start
    ):
        for node in descendants(top):
            if node.start_point.row not in inside:
                continue
            if node.type.endswith(("statement", "clause", "if_expression")) and (
                test := node.child_by_field_name("condition")
            ):
                yield (
                    test.named_children[0] if test.type == "parenthesized_expression" and test.named_children else test,
                    node,
                )
            elif node.type in _STATEMENTS and node.named_children and node.children[0].type != "string":
                yield node, None


def _branches(condition: "Node", owner: "Node") -> list["Node"]:
    """Where the condition leads if it holds, and if it does not, unless that is to another condition."""
    later = [each for each in owner.named_children if each.start_byte > condition.end_byte and each.type != "comment"]
    statement = owner.parent if owner.type == "elif_clause" and owner.parent else owner
    otherwise = later[1] if later[1:] else owner.next_named_sibling or statement.next_named_sibling
    is_condition = otherwise and otherwise.child_by_field_name("condition")
    return [*later[:1], *([otherwise] if otherwise and not is_condition else [])]


def _rows(node: "Node") -> range:
    return range(node.start_point.row, node.end_point.row + 1)


def _best(ran: Mapping[int, float], rows: range) -> float:
    return max((ran.get(row, 0) for row in rows), default=0)
