"""Lines taken apart into indentation, tokens and comment, in one pass and without a grammar."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePath
from typing import Literal, NamedTuple

NOTHING = "(?!)"

_SPACED_HASH = r"(?<!\S)#(?=\s|$)"
_TRIPLE = ('"""', "'''")
_CODE_WORD = r"\.?\d[\w.]*|[\w$]+|[-+*/%&|^<>=!:]=+|\+\+|--|\*\*|//|&&|\|\||<<|>>|->|=>|::|\S"
# Spaces separate arguments and values here, so they may be widened but not added or left out.
_PLAIN_WORD = r"""(?:\\.|[^\s"'])+|\s+"""
_REGEX = r"(?:(?<=[(=,:])|(?<=[(=,:~] )|(?<=return ))/(?![/*])(?:\\.|[^/\\]){1,200}+/"
_HEREDOC = re.compile(r"""<<<?[-~]?\s?["']?([A-Z_]+)\b""")
_QUOTED = re.compile(r"""(\"\"\"|'''|"|')(.*)\1""")


@dataclass(frozen=True)
class Dialect:
    """What counts as a comment, a string and a word in one kind of file. Where unsure, less is forgiven."""

    # Patterns: what starts a comment, a word, and a literal that is not quoted in the usual way.
    comment: str = NOTHING
    word: str = _CODE_WORD
    literal: str = NOTHING
    # The quotes of strings that may run over several lines.
    long_quotes: tuple[str, ...] = ()
    block_comments: bool = False
    heredocs: bool = False
    # When 'x' and "x" are one value: always, if nothing in them is expanded, or never.
    same_quotes: Literal["always", "plain", "never"] = "plain"


_C = Dialect(r"(?<![:\\])//", long_quotes=('"""', "`"), block_comments=True, same_quotes="never")
_SETTINGS = Dialect(r"(?<!\S)#", _PLAIN_WORD)
_DIALECTS = {
    ".py .pyi .pyx .bzl": Dialect("#", long_quotes=_TRIPLE, same_quotes="always"),
    ".js .jsx .mjs .cjs .ts .tsx .mts .cts .jsonc .json5": replace(_C, literal=_REGEX, same_quotes="always"),
    ".c .h .cc .cpp .hpp .java .kt .scala .cs .swift .go .zig .dart .proto": _C,
    ".rs": replace(_C, literal=r"'\w+\b(?!')", long_quotes=('"',)),
    ".php": replace(_C, long_quotes=('"', "'"), heredocs=True, same_quotes="plain"),
    ".rb .pl .ex .exs .r .tf": Dialect(_SPACED_HASH, literal=_REGEX, long_quotes=('"""', '"', "'"), heredocs=True),
    ".css .scss .less": Dialect(word=_PLAIN_WORD, block_comments=True, same_quotes="always"),
    ".sql": Dialect("--", long_quotes=("'",), block_comments=True, same_quotes="never"),
    ".lua": Dialect(r"--(?!\[)", same_quotes="always"),
    ".sh .bash .zsh": replace(_SETTINGS, long_quotes=('"', "'"), heredocs=True),
    ".yml .yaml .mk makefile gnumakefile dockerfile": _SETTINGS,
    ".ini .cfg .conf .properties": Dialect(r"^\s*[#;]", _PLAIN_WORD, same_quotes="never"),
    ".toml": Dialect("#", long_quotes=_TRIPLE),
    ".json": Dialect(),
    ".md .markdown .rst .adoc .html .htm .xml .svg .vue .svelte": Dialect(word=_PLAIN_WORD),
    ".csv .tsv .psv .dat .diff .patch": Dialect(word=".+", same_quotes="never"),
}
_BY_MARK = {mark: dialect for marks, dialect in _DIALECTS.items() for mark in marks.split()}
# `#fff` is a colour and `a // 2` a division, so only what can hardly be anything else is a comment.
_UNKNOWN = Dialect(rf"{_SPACED_HASH}|^\s*//|(?<=[;{{}}])\s+//", long_quotes=_TRIPLE)


def dialect_of(filename: str) -> Dialect:
    path = PurePath(filename.lower())
    return _BY_MARK.get(path.name) or _BY_MARK.get(path.suffix, _UNKNOWN)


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
