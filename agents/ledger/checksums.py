"""The checksums that a request gives, and the file that each is given for."""

import base64
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from ...tools.code.roles import is_prose, language_of
from .effects import file_name_of

MAX_CHARACTERS = 200_000
MAX_CHECKSUMS = 200
# By the length of a digest in hexadecimal.
ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}

_TOKEN = re.compile(
    r"(?P<address>\b[a-z]{2,10}://[!-~]+)"
    r"|\bsha(?:256-(?P<short>[a-z\d+/]{43})(?![a-z\d+/])|512-(?P<long>[a-z\d+/]{86})(?![a-z\d+/]))"
    r"|(?<![\w/@#.-])(?:(?:md5|sha-?\d{1,3})-)?(?P<hex>[\da-f]{32,128})(?![\w/-]|\.\w)"
    r"|(?<![\w.+-])(?P<name>[\w.+-]{1,200}\.(?:[a-z][a-z\d]{1,11}|7z))\b",
    re.IGNORECASE | re.ASCII,
)
_SENTENCE_END = re.compile(r"\n|[.;!?]\s|\u3002")
# Git's own name for the object, and its command line.
_GIT_BEFORE = re.compile(r"\b(?:commit|git\s+\S+)\W*(?:(?:id|sha|hash)\W*)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Checksum:
    # In lower-case hexadecimal.
    digest: str
    # The name of the file that it stands with, if any.
    file: str
    # The request names its algorithm, so it is no commit id or key that happens to be as long.
    is_labelled: bool

    @property
    def algorithm(self) -> str:
        return ALGORITHMS[len(self.digest)]

    @property
    def label(self) -> str:
        return self.algorithm.upper().replace("SHA", "SHA-")


def checksums_in(request: str, downloaded: Sequence[str]) -> list[Checksum]:
    """`downloaded` has the names of the files that were. Any other source file or document is no checksum's file."""
    text = request[:MAX_CHARACTERS]
    tokens = list(_TOKEN.finditer(text))
    names = [
        (token.start(), name)
        for token in tokens
        if (name := _name(token))
        and (name in downloaded or not (is_prose(name) or language_of(name) or name.endswith((".html", ".htm"))))
    ]
    ends = [end.start() for end in _SENTENCE_END.finditer(text)]
    labels = re.sub(r"[- ]", "", text.lower())
    checksums: list[Checksum] = []
    for token in tokens:
        digest = _digest(token)
        if len(digest) not in ALGORITHMS or len(checksums) == MAX_CHECKSUMS:
            continue
        if len(digest) == 40 and _GIT_BEFORE.search(text[max(token.start() - 40, 0) : token.start()]):
            continue
        checksums.append(Checksum(digest, _file_at(token.start(), names, ends), ALGORITHMS[len(digest)] in labels))
    return list(dict.fromkeys(checksums))


def _digest(token: re.Match[str]) -> str:
    if encoded := token["short"] or token["long"]:
        return base64.b64decode(f"{encoded}==").hex()
    return (token["hex"] or "").lower()


def _name(token: re.Match[str]) -> str:
    name = token["name"] or file_name_of((token["address"] or "").rstrip(".,;:!?)]>'\"`"))
    return name if "." in name else ""


def _file_at(place: int, names: Sequence[tuple[int, str]], ends: Sequence[int]) -> str:
    """The name before it in its sentence, or else the one after it there, or else the last one before it."""
    index = bisect_left(names, (place, ""))
    before = names[max(index - 1, 0) : index]
    near = [
        name for at, name in (*before, *names[index : index + 1]) if bisect_left(ends, at) == bisect_left(ends, place)
    ]
    return next(iter([*near, *(name for _, name in before)]), "")
