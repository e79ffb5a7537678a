"""A text as sentences in which quotations are gone, and paths, addresses and code are single marked words."""

import re
from dataclasses import dataclass
from functools import cached_property

MAX_READ_CHARACTERS = 40_000
MAX_SENTENCE_CHARACTERS = 600
MAX_WORD_CHARACTERS = 2000

_EXTENSIONS = (
    "py|pyi|ipynb|js|mjs|cjs|jsx|ts|tsx|vue|svelte|go|rs|c|h|cc|cpp|hpp|java|kt|cs|swift|rb|php|pl|lua|r|sh|bash|ps1|bat"
    "|sql|html?|css|scss|md|mdx|rst|adoc|txt|tex|csv|tsv|jsonl?|ya?ml|toml|ini|cfg|conf|env|lock|mod|xml|log|out|dat"
    "|bin|db|sqlite|parquet|pdf|docx?|xlsx?|pptx?|png|jpe?g|gif|svg|webp|ico|mp3|mp4|wav|zip|gz|tgz|tar|xz|whl|ics|eml"
    "|proto|tf|mk|patch|diff|example|bak|backup|orig|old|tmp|woff2?|[ot]tf|iso|deb|rpm|dmg|exe|jar|7z|bz2|zst|epub|rtf"
    "|od[ts]|bib|vcf|srt|geojson|ndjson|sha256|md5|pkl|npy|properties|gradle|graphql|less|dot|mmd"
)
_FILE = (
    rf"(?:[\w.~@+-]{{0,80}}/){{0,12}}(?:\.?[\w@+-][\w.@+-]{{0,120}}\.(?i:{_EXTENSIONS})"
    r"|\.(?:\w+ignore|\w+rc|env|editorconfig|gitattributes)|(?:Make|Docker|Proc|Gem|Just)file|LICENSE|README|CHANGELOG)"
    r"|(?:[\w-]{1,80}/){1,12}[\w-]{1,120}\.[a-z]{2,8}"
)
_NOT_FILES = re.compile(
    r"(?i:(node|vue|next|nuxt|react|express|three|d3|chart)\.js|console\.log|process\.env|system\.out)"
)
_ENTITY = re.compile(
    r"`(?P<c>[^`\n]{1,500})`"
    r"|(?P<u>https?://[^\s<>\"'`)\]]*[^\s<>\"'`)\].,;:!?*])"
    r"|(?<![\w.+-])(?P<m>[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)"
    rf"|(?<![\w./*@+-])(?P<p>{_FILE})(?![\w(/-]|\.\w)"
)
_TEST_COMMAND = re.compile(r"\b(?:pytest|unittest|(?:make|npm|yarn|go|cargo) test)\b")
_BARE_COMMAND = re.compile(
    r"\b((?i:run|ran|with|via|using|get|ensure|sure|until|and) )"
    r"(make (?:tests?|lint|build|check)\b(?! (?:pass\b|green|cases?|data|files?))|npm (?:test|run \w+)"
    r"|python3? (?:-m \w+(?:\.\w+)*|[\w/]+\.py))(?![^`\n]*`(?:\W|$))"
)
_SPACED_NAME = re.compile(
    rf"""\b((?:called|named|as|to|in|into|file) )["“'`]([\w -]{{1,60}} [\w-]+\.(?:{_EXTENSIONS}))["”'`]"""
)
_FENCE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r'"([^"]{0,1000})"|“([^”]{0,1000})”|(?<!\w)\'((?:[^\'\n]|(?<=\w)\'(?=\w)){0,300})\'(?!\w)')
_BULLET = re.compile(r"^\s*(?:[-*•+]|\d+[.)])\s+(?:\[[xX]\]\s*)?")
_BARE_ITEM = re.compile(r"\s*§[pum]\d+(?: (?:->|→|to|as) §p\d+)?\W*")
_BREAK = re.compile(r"(?<=[.!?])\s+|\s*;\s+|\s+[—-]{1,2}\s+|[—\u2013]")


@dataclass(frozen=True)
class Sentence:
    text: str
    # The line that introduces the list that it stands in.
    heading: str = ""


class Prose:
    def __init__(self, text: str) -> None:
        text = shortened(text)
        self.has_code = bool(_FENCE.search(text))
        self._values: list[str] = []
        text = re.sub(r"^\s*>.*$", "", _FENCE.sub("", text.replace("\u2019", "'").replace("§", "")), flags=re.MULTILINE)
        text = re.sub(r"""(?<![^\s(\[])@(?=[\w.~/"'])""", "", text)  # The sign that attaches a file.
        text = _BARE_COMMAND.sub(r"\1`\2`", text)
        text = _SPACED_NAME.sub(lambda found: found[1] + self._marked("p", found[2]), text)
        text = _ENTITY.sub(self._mark, re.sub(r"\[([^\]\n]{1,200})\]\((?!http)[^)\s]{1,300}\)", r"\1", text))
        text = _QUOTED.sub(_unquote, text)
        self.sentences = _sentences(re.sub(r"\*+|(?<!\w)_+|_+(?!\w)|^#+ |(?<=\be\.g)\.", "", text, flags=re.MULTILINE))

    @cached_property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)

    def values(self, pattern: str, text: str) -> list[str]:
        """What the marked words of one kind in `text` stand for."""
        return [self._values[int(mark[2:])] for mark in re.findall(pattern, text)]

    def restore(self, text: str) -> str:
        return re.sub(r"§[pumc](\d+)", lambda mark: self._values[int(mark[1])], text)

    def with_test_names(self, text: str) -> str:
        """`text` with the marks that stand for a test or a test command spelled out again."""

        def spell(mark: re.Match[str]) -> str:
            value = self._values[int(mark[1])]
            return value if re.fullmatch(r"test_\w+", value) else "tests" if _TEST_COMMAND.search(value) else mark[0]

        return re.sub(r"§c(\d+)", spell, text)

    def _mark(self, found: re.Match[str]) -> str:
        kind = found.lastgroup or "c"
        value = found[kind].strip()
        if kind == "c" and (inner := _ENTITY.fullmatch(value)):
            kind = inner.lastgroup or "c"
        if kind == "p" and _NOT_FILES.fullmatch(value) and (value[0].isupper() or not value.endswith(".js")):
            kind = "c"
        return self._marked(kind, value)

    def _marked(self, kind: str, value: str) -> str:
        self._values.append(value)
        return f"§{kind}{len(self._values) - 1}"


def shortened(text: str) -> str:
    """The two ends of a long text, and the start of each endless word: patterns take too long on the rest."""
    if len(text) > MAX_READ_CHARACTERS:
        text = f"{text[: MAX_READ_CHARACTERS // 2]}\n{text[-MAX_READ_CHARACTERS // 2 :]}"
    return re.sub(r"\S+", lambda word: word[0][:MAX_WORD_CHARACTERS], text)


def _unquote(found: re.Match[str]) -> str:
    """A quoted name stays; quoted words are someone else's."""
    inside = found[found.lastindex or 0].strip()
    return inside if re.fullmatch(r"§\w+", inside) else "QUOTE" + ("." if inside.endswith((".", "!")) else "")


def _sentences(text: str) -> list[Sentence]:
    sentences, heading = [], ""
    for line in filter(str.strip, text.split("\n")):
        listed = bool(_BULLET.match(line) or (heading.endswith(":") and _BARE_ITEM.fullmatch(line)))
        line = re.sub(r" *\| *", ": ", _BULLET.sub("", line).strip().strip("|"))  # A table's row reads as labels.
        for piece in _BREAK.split(line):
            if words := re.sub(r"^[^\w§\[✅✔✓❌]+", "", " ".join(piece.split()))[:MAX_SENTENCE_CHARACTERS]:
                sentences.append(Sentence(words, heading if listed else ""))
        if not listed:
            heading = sentences[-1].text if sentences else ""
    return sentences
