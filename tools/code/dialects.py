"""What counts as a comment, a string and a word in each kind of file. Where unsure, less is forgiven."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Literal

NOTHING = "(?!)"
_SPACED_HASH = r"(?<!\S)#(?=\s|$)"
_TRIPLE = ('"""', "'''")
_CODE_WORD = r"\.?\d[\w.]*|[\w$]+|[-+*/%&|^<>=!:]=+|\+\+|--|\*\*|//|&&|\|\||<<|>>|->|=>|::|\S"
# Spaces separate arguments and values here, so they may be widened but not added or left out.
_PLAIN_WORD = r"""(?:\\.|[^\s"'])+|\s+"""


@dataclass(frozen=True)
class Dialect:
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
_REGEX = r"(?:(?<=[(=,:])|(?<=[(=,:~] )|(?<=return ))/(?![/*])(?:\\.|[^/\\]){1,200}+/"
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
