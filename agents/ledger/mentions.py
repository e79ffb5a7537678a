"""The web addresses in an answer or a report, and how each is written."""

import html
import re
from dataclasses import dataclass

from ...tools.common.addresses import targets_in

MAX_MENTIONS = 500

_STATUS = re.compile(r"(?<![\w.,:/-])[45]\d\d(?!\w|[.,]\d)", re.ASCII)
_ADDRESS = re.compile(r"https?://[^\s<>\"'`\u3001\u3002\uff00-\uff1f]+", re.IGNORECASE)
# What comes just before a link's target in Markdown, HTML, reStructuredText or LaTeX.
_LINK_START = re.compile(r"(?:\]\(\s*|<|\bhref\s*=\s*[\"']?|\\(?:href|url)\{)$", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[\s>*-]*(?:\[\^?[^\]]{1,100}\]:|\[\^?\d{1,4}\]\s|\.\. [_\[])")
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_IMAGE = re.compile(r"!\[[^\]\n]{0,500}\]\([^)\n]{0,2000}\)")
_UNSEEN = re.compile(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_BLOCK = re.compile(r"</?(?:p|li|tr|div|br|h\d|dd)\b[^<>]*>", re.IGNORECASE)
_OTHER_TAG = re.compile(r"<(?!a\s|https?:)[a-z!?/][^<>]*>", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    url: str
    # Empty for the answer.
    file: str
    # It is the target of a link or a footnote.
    is_link: bool
    # The numbers on its line that could be HTTP statuses of failure.
    statuses: tuple[str, ...]


def mentions_in(text: str, file: str = "") -> list[Mention]:
    """In a file, the addresses of code, images, scripts and styles are left out."""
    mentions: list[Mention] = []
    for line in (_prose(text, file) if file else text).splitlines():
        # The text of a link may be an address too, which is then no mention of its own.
        line = line.replace("](", "] ](")
        statuses = tuple(statuses_in(line))
        is_footnote = bool(_FOOTNOTE.match(line))
        links: dict[str, bool] = {}
        for match in _ADDRESS.finditer(line):
            is_link = is_footnote or bool(_LINK_START.search(line[max(match.start() - 20, 0) : match.start()]))
            for target in targets_in(match[0]):
                links[target.url] = links.get(target.url, False) or is_link
        mentions += [Mention(url, file, is_link, statuses) for url, is_link in links.items()]
        if len(mentions) >= MAX_MENTIONS:
            break
    return mentions[:MAX_MENTIONS]


def statuses_in(text: str) -> list[str]:
    return _STATUS.findall(_ADDRESS.sub(" ", text))


def _prose(text: str, file: str) -> str:
    if file.lower().endswith((".html", ".htm")):  # A line is then a block, wherever the source breaks.
        flowing = " ".join(_UNSEEN.sub(" ", text).split())
        return html.unescape(_OTHER_TAG.sub(" ", _BLOCK.sub("\n", flowing)))
    return _OTHER_TAG.sub(" ", _IMAGE.sub(" ", _FENCED.sub("", text)))
