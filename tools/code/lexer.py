"""Lines taken apart into indentation, tokens and comment, in one pass and without a grammar."""

import re
from functools import cache
from typing import NamedTuple

from .dialects import NOTHING, Dialect

_HEREDOC = re.compile(r"""<<<?[-~]?\s?["']?([A-Z_]+)\b""")
_QUOTED = re.compile(r"""(\"\"\"|'''|"|')(.*)\1""")


class TokenLine(NamedTuple):
    text: str
    indent: str
    tokens: tuple[str, ...]
    # With the space before it.
    comment: str = ""
    # It begins inside a string, so its leading space is part of a value.
    in_string: bool = False
    in_docstring: bool = False
    # It holds nothing but part of a comment of several lines.
    in_block: bool = False


def scan(lines: list[str], dialect: Dialect) -> list[TokenLine]:
    scanned: list[TokenLine] = []
    known: dict[tuple[str, str, bool], tuple[TokenLine, str]] = {}
    closer, is_docstring, last_token = "", False, ":"
    for text in lines:
        if not closer:
            is_docstring = last_token == ":" and text.lstrip().startswith(('"""', "'''"))
        if (key := (text, closer, is_docstring)) not in known:
            known[key] = _continued(text, closer, is_docstring, dialect) if closer else _fresh(text, dialect)
        line, closer = known[key]
        last_token = line.tokens[-1] if line.tokens else last_token
        scanned.append(line)
    return scanned


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def without_quote_style(tokens: tuple[str, ...], dialect: Dialect) -> tuple[str, ...]:
    def unify(token: str) -> str:
        found = _QUOTED.fullmatch(token)
        if not found or (dialect.same_quotes == "plain" and re.search(r"[$`\\]|#\{", found[2])):
            return token
        return "\n" + re.sub(r"""\\(["'])|(\\.)""", r"\1\2", found[2])  # No other token has a newline in it.

    if dialect.same_quotes == "never":
        return tokens
    return tuple(unify(token) if token[0] in "\"'" else token for token in tokens)


def _fresh(text: str, dialect: Dialect) -> tuple[TokenLine, str]:
    indent = indent_of(text)
    tokens, comment, closer = _tokens(text, len(indent), dialect)
    return TokenLine(text, indent, tokens, comment, in_block=closer == "*/" and len(tokens) == 1), closer


def _continued(text: str, closer: str, is_docstring: bool, dialect: Dialect) -> tuple[TokenLine, str]:
    """A line that begins inside a string or a comment."""
    if closer[0].isalpha() or closer[0] == "_":
        ends = text.strip().rstrip(";") == closer
        return TokenLine(text, "", (f"\0{text}",), in_string=True), "" if ends else closer
    loose = is_docstring or closer == "*/"
    indent = indent_of(text) if loose else ""
    end = _end_of(closer).match(text)
    inner = text[len(indent) : end.end() if end else None]
    tokens, comment, after = _tokens(text, end.end(), dialect) if end else ((), "", closer)
    first = (f"\0{inner.rstrip() if loose else inner}",)
    return TokenLine(
        text, indent, first + tokens, comment, not loose, is_docstring, closer == "*/" and not tokens
    ), after


def _tokens(text: str, start: int, dialect: Dialect) -> tuple[tuple[str, ...], str, str]:
    """The tokens from `start` on, the comment, and what will close a string or comment that is left open."""
    tokens: list[str] = []
    comment = closer = ""
    for found in _token(dialect).finditer(text, 0 if not text[:start].strip() else start):
        kind, token = found.lastgroup, found[0]
        if kind == "comment":
            comment = text[len(text[: found.start()].rstrip()) :].rstrip()
        elif kind in ("open", "block"):
            tokens.append(token)
            closer = "*/" if kind == "block" else next(q for q in dialect.long_quotes if token.startswith(q))
        elif tokens or not token.isspace():
            tokens.append(" " if token.isspace() else token)
    if tokens[-1:] == [" "]:
        tokens.pop()
    if dialect.heredocs and not closer and (heredoc := _HEREDOC.search(text, start, len(text) - len(comment))):
        closer = heredoc[1]
    return tuple(tokens), comment, closer


@cache
def _token(dialect: Dialect) -> re.Pattern[str]:
    block = dialect.block_comments
    long = [rf"{quote}{_end_of(quote).pattern}" for quote in dialect.long_quotes]
    # An unfinished string takes the rest of its line, which also keeps the work linear.
    kinds = {
        "comment": rf"(?:{dialect.comment}).*" + (rf"|/\*{_end_of('*/').pattern}\s*$" if block else ""),
        "literal": dialect.literal + (rf"|/\*{_end_of('*/').pattern}" if block else ""),
        "block": r"/\*.*" if block else NOTHING,
        "triple": "|".join(each for each in long if each.startswith(('"""', "'''"))) or NOTHING,
        "long": "|".join(rf"(?!\"\"\"|''')(?:{each})" for each in long) or NOTHING,
        "open": "|".join(f"{quote}.*" for quote in dialect.long_quotes) or NOTHING,
        "string": r""""(?:\\.|[^"])*+"?|'(?:\\.|[^'])*+'?""",
        "word": dialect.word,
    }
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()))


@cache
def _end_of(closer: str) -> re.Pattern[str]:
    escape = "" if closer == "*/" else r"\\.|"
    return re.compile(rf"(?:{escape}(?!{re.escape(closer)}).)*+{re.escape(closer)}")
