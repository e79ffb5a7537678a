"""What calls did beyond the project, whether through a tool or through a program such as curl."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from ...tools import Evidence
from ...tools.shell.script import Part, Script, read_script
from .. import events as ev
from .ledger import Ledger

_MAILERS = frozenset({"mail", "mailx", "sendmail", "msmtp", "mutt"})
_ADDRESS = re.compile(r"(https?|ftp|file)://")
_CURL_REMOTE_NAME = re.compile(r"-[fsSLkJ#v]*O[fsSLkJ#vO]*|--remote-name(-all)?")
_STATUS_LINE = re.compile(r"^[< ]*HTTP/[\d.]+ (\d{3})", re.MULTILINE)
_NOWHERE = ("-", "/dev/null", "/dev/stdout")


@dataclass(frozen=True)
class Effect:
    """Evidence of the kind `url`, `download` or `sent`, with the result that it came in."""

    evidence: Evidence
    result: ev.CallEnded
    # Where a download was saved, if that is known: from the project's folder, or absolute.
    path: str = ""


def effects_of(ledger: Ledger, *kinds: str, earlier: bool = False) -> list[Effect]:
    """Newest first."""
    effects: list[Effect] = []
    for each in ledger.proofs(*kinds, "command", earlier=earlier):
        if each.evidence.kind == "command":
            effects += reversed(list(_of_command(each.evidence, each.result)))
        else:
            saved = (other.target for other in each.result.evidence if other.kind == "file")
            path = next(saved, "") if each.evidence.kind == "download" else ""
            effects.append(Effect(each.evidence, each.result, path))
    return [each for each in effects if each.evidence.kind in kinds]


def programs_in(command: str) -> set[str]:
    return {posixpath.basename(part.argv[0]) for part in read_script(command).parts if part.argv}


def file_name_of(address: str) -> str:
    """The last part of an address's path, or of a path."""
    path = re.sub(r"^\w+://[^/]*|[?#].*", "", address) if "://" in address else address
    return unquote(posixpath.basename(path))


def _of_command(command: Evidence, result: ev.CallEnded) -> Iterator[Effect]:
    script = read_script(command.target)
    # The evidence is not ok if a pipe hid a failure, and a page's text is usually piped on.
    may_hide_failure = re.search(r"\|\||;|\n.|&(?![&\d>])(?<!&&)", command.target)
    # curl exits with 0 on any answer, unless it is told otherwise.
    statuses = _STATUS_LINE.findall(result.output)
    is_refused = bool(statuses) and int(statuses[-1]) >= 400
    folder = ""
    for index, part in enumerate(script.parts):
        if part.argv[:1] == ["cd"]:
            folder = posixpath.join(folder, part.argv[-1])
        ok = command.ok and (part.decisive or not may_hide_failure)
        for kind, target, path in _of_part(part, _output_of(script, index)):
            evidence = Evidence(kind=kind, target=target, ok=ok and (kind == "sent" or not is_refused))
            saved = posixpath.normpath(posixpath.join(folder, path)) if path else ""
            if kind == "download" and re.search(r"[$`~]", saved):
                saved = result.changed[0] if len(result.changed) == 1 else ""
            yield Effect(evidence, result, saved)


def _output_of(script: Script, index: int) -> str | None:
    """The file that a part's output goes to; empty if it is only made into one, and None if it goes to none."""
    files = [
        (each.part, each.target.text)
        for each in script.redirects
        if each.writes and not each.target.text.startswith("/dev/") and not each.target.text.isdigit()
    ]
    if own := [name for part, name in files if part == index]:
        return own[0]
    fed = {n: part for n, part in enumerate(script.parts) if script.parts[index] in part.fed_by}
    if copies := [part.argv[-1] for part in fed.values() if part.argv[:1] == ["tee"] and part.argv[1:]]:
        return copies[0]
    unpacks = any(part.argv[:1] == ["tar"] for part in fed.values())
    return "" if unpacks or (fed and any(part > index for part, _ in files)) else None


def _of_part(part: Part, output: str | None) -> Iterator[tuple[str, str, str]]:
    program, *arguments = part.argv or [""]
    program = posixpath.basename(program)
    urls = [word for word in arguments if _ADDRESS.match(word)]
    if program in _MAILERS:
        yield from (("sent", word, "") for word in arguments if "@" in word)
    elif part.argv[:2] == ["git", "clone"]:
        yield from (("download", url, "") for url in urls)
    elif program in ("curl", "wget"):
        only_looks = not {"--spider", "-I", "--head"}.isdisjoint(arguments)
        for url, name in zip(urls, _names(program, arguments, urls), strict=True):
            path = output if name in _NOWHERE else name
            is_saved = path is not None and not only_looks and name != "/dev/null"
            yield ("download", url, path or "") if is_saved else ("url", url, "")


def _names(program: str, arguments: Sequence[str], urls: Sequence[str]) -> list[str]:
    """What each address is saved as, with `-` for the program's output."""
    if program == "wget":
        named = _values(arguments, "-[qcvN]*O", "--output-document")
        folder = "".join(_values(arguments, "-[qcvN]*P", "--directory-prefix")[-1:])
        return [named[-1] if named else posixpath.join(folder, file_name_of(url) or "index.html") for url in urls]
    named = _values(arguments, "-[fsSLkJ#v]*o", "--output")
    folder = "".join(_values(arguments, "--output-dir", "--output-dir")[-1:])
    keeps_name = any(map(_CURL_REMOTE_NAME.fullmatch, arguments))
    names = [*named, *(file_name_of(url) if keeps_name else "-" for url in urls[len(named) :])]
    return [name if name in _NOWHERE else posixpath.join(folder, name) for name in names[: len(urls)]]


def _values(arguments: Sequence[str], short: str, long: str) -> list[str]:
    """An option's values, whether they follow it or are joined to it."""
    option = re.compile(rf"{long}(?:=|$)|{short}")
    pairs = zip(arguments, [*arguments[1:], ""], strict=False)
    return [word[match.end() :] or following for word, following in pairs if (match := option.match(word))]
