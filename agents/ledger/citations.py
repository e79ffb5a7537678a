"""The sources that a receipt lists. They come from the log, so the model's words cannot improve on them."""

import asyncio
import html
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...tools.code.roles import is_prose, is_test
from ...tools.common.addresses import page_of, targets_in
from ...tools.common.patterns import deferred
from ...tools.common.text import one_line
from ...tools.shell.script import read_script
from .. import events as ev
from ..events import Citation
from .effects import Effect, effects_of, file_name_of, programs_in
from .snapshot import ProjectSnapshot

MAX_REPORTS = 20
MAX_REPORT_BYTES = 1_000_000

_REPORT = deferred(r"\.(txt|text|html?|tex|org)$", re.IGNORECASE)
_BUILD_FILE = deferred(r"(^|/)(requirements|constraints|CMakeLists|robots)[^.]*\.txt$")
# What these put in the project was written by somebody else.
_IMPORTERS = frozenset({"git", "tar", "unzip", "7z", "npm", "npx", "pnpm", "yarn", "pip", "uv", "cargo", "go"})

MAX_MENTIONS = 500

_STATUS = deferred(r"(?<![\w.,:/-])[45]\d\d(?!\w|[.,]\d)", re.ASCII)
_ADDRESS = deferred(r"https?://[^\s<>\"'`\u3001\u3002\uff00-\uff1f]+", re.IGNORECASE)
# What comes just before a link's target in Markdown, HTML, reStructuredText or LaTeX.
_LINK_START = deferred(r"(?:\]\(\s*|<|\bhref\s*=\s*[\"']?|\\(?:href|url)\{)$", re.IGNORECASE)
_FOOTNOTE = deferred(r"[\s>*-]*(?:\[\^?[^\]]{1,100}\]:|\[\^?\d{1,4}\]\s|\.\. [_\[])")
_FENCED = deferred(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_IMAGE = deferred(r"!\[[^\]\n]{0,500}\]\([^)\n]{0,2000}\)")
_UNSEEN = deferred(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_BLOCK = deferred(r"</?(?:p|li|tr|div|br|h\d|dd)\b[^<>]*>", re.IGNORECASE)
_OTHER_TAG = deferred(r"<(?!a\s|https?:)[a-z!?/][^<>]*>", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    url: str
    # Empty for the answer.
    file: str
    # It is the target of a link or a footnote.
    is_link: bool
    # The numbers on its line that could be HTTP statuses of failure.
    statuses: tuple[str, ...]


@dataclass(frozen=True)
class _Page:
    """What the log shows of one address."""

    tries: Sequence[Effect]
    # The review says that it is reported as unreachable.
    is_called_dead: bool

    @property
    def was_opened(self) -> bool:
        return any(each.evidence.ok for each in self.tries)

    @property
    def failure(self) -> str:
        """What happened, if the last try failed."""
        if not self.tries or (last := self.tries[0]).evidence.ok:
            return ""
        statuses = statuses_in(last.evidence.detail or last.result.output)
        return f"HTTP {statuses[-1]}" if statuses else one_line(last.evidence.detail, 100) or "no answer"

    def citing(self, mentions: Sequence[Mention]) -> list[Mention]:
        """Those of its mentions that give it as a source, and do not just say that it is dead."""
        if self.was_opened and not self.failure:
            return list(mentions)
        observed = set(statuses_in(self.failure))
        is_dead = bool(self.failure) and not self.was_opened
        cited = [each for each in mentions if observed.isdisjoint(each.statuses) and (each.is_link or not is_dead)]
        # To call it dead in one place does not take back a link to it in another.
        if self.is_called_dead:
            return [each for each in cited if each.is_link] if len(cited) < len(mentions) else []
        return cited

    def citation(self, mention: Mention) -> Citation:
        detail = "opened" if self.was_opened else f"failed: {self.failure}" if self.failure else "not opened"
        place = f", in {mention.file}" if mention.file else ""
        return Citation(url=mention.url, supported=self.was_opened, detail=detail + place)


async def citations_of(snapshot: ProjectSnapshot, answer: str, dead_links: Collection[str]) -> tuple[Citation, ...]:
    """For a run that has been on the web: the quotations that were checked, and what its answer and reports cite."""
    ledger = snapshot.ledger
    if not any(ledger.proofs("url", "results")):
        return ()
    quoted = [
        Citation.model_validate(each.facts)
        for result in ledger.results
        for each in result.evidence
        if each.kind == "citation"
    ]
    mentions = await asyncio.to_thread(mentions_in, answer)
    for path in list(_reports(snapshot))[:MAX_REPORTS]:
        mentions += await _added_to(path, snapshot)
    by_page: dict[str, list[Mention]] = {}
    for mention in mentions:
        by_page.setdefault(page_of(mention.url), []).append(mention)
    tries: dict[str, list[Effect]] = {}
    for effect in effects_of(ledger, "url", "download", earlier=True):
        tries.setdefault(page_of(effect.evidence.target), []).append(effect)
    dead = set(map(page_of, dead_links))
    listed = {page_of(each.url) for each in quoted}
    named: list[Citation] = []
    for address, own in by_page.items():
        if address not in listed:
            page = _Page(tries.get(address, ()), address in dead)
            named += map(page.citation, page.citing(own))
    return tuple(dict.fromkeys([*quoted, *named]))


def _reports(snapshot: ProjectSnapshot) -> Iterator[str]:
    downloads = [each.path for each in effects_of(snapshot.ledger, "download") if each.path]
    for path in snapshot.changed:
        is_text = is_prose(path) or (_REPORT.search(path) and not is_test(path) and not _BUILD_FILE.search(path))
        writers = (result for result in snapshot.ledger.results if path in result.changed)
        if is_text and path not in downloads and any(_is_author(each, path, downloads) for each in writers):
            yield path


def _is_author(result: ev.CallEnded, path: str, downloads: Sequence[str]) -> bool:
    """Whether the call wrote the file, and did not just unpack it or copy it from a download."""
    for command in (each.target for each in result.evidence if each.kind == "command"):
        if any(each.writes and path.endswith(each.target.text) for each in read_script(command).redirects):
            return True
        if programs_in(command) & _IMPORTERS or any(file_name_of(each) in command for each in downloads):
            return False
    return True


async def _added_to(path: str, snapshot: ProjectSnapshot) -> list[Mention]:
    text = await asyncio.to_thread(_read, snapshot.workspace.project, path)
    mentions = await asyncio.to_thread(mentions_in, text, path)
    baseline = snapshot.ledger.baseline
    before = await snapshot.workspace.content(baseline, path) if baseline and mentions else None
    if before is not None:
        old = await asyncio.to_thread(mentions_in, before[:MAX_REPORT_BYTES].decode(errors="replace"), path)
        pages = {page_of(each.url) for each in old}
        return [each for each in mentions if page_of(each.url) not in pages]
    # No checkpoint holds the file, so the edits themselves must show what is new.
    diffs = [result.diff for result in snapshot.ledger.results if path in result.changed]
    if not all(diffs) or path in (await snapshot.workspace.changes(baseline, snapshot.now) or {}):
        return mentions
    lines = "\n".join(line for diff in diffs for line in diff.splitlines() if line.startswith("+"))
    pages = {page_of(each.url) for each in await asyncio.to_thread(mentions_in, lines)}
    return [each for each in mentions if page_of(each.url) in pages]


def _read(project: Path, path: str) -> str:
    """Empty for what is gone, is no text, or leads out of the project."""
    try:
        file = (project / path).resolve()
        if not (file.is_relative_to(project.resolve()) and file.is_file()):
            return ""
        with file.open("rb") as content:
            data = content.read(MAX_REPORT_BYTES)
    except (OSError, RuntimeError):
        return ""
    return "" if b"\0" in data else data.decode(errors="replace")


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
