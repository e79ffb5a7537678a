"""Which encoding some bytes are in. Whatever is not plainly Unicode is left to chardet."""

import codecs
import re
from itertools import islice

SAMPLE_BYTES = 65_536

# How `surrogateescape` carries a byte that is no character.
STRAY = re.compile("[\udc80-\udcff]")

MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}

_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# With the DOS, Mac and mainframe pages to choose from too, chardet takes a lone © or € for a letter.
_LEGACY = (
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("iso8859-2", "koi8-r", "koi8-u", "euc_jp", "gb18030", "big5"),
)
_DECLARATION = re.compile(rb"^.*(?:coding[:=]|charset=).*\n", re.MULTILINE | re.IGNORECASE)
_FOREIGN_LINE = re.compile(rb"^.*?[\x80-\xff].*", re.MULTILINE)
_PROLOGUE = re.compile(r"""(?:(?:#.*\n)?#.*?coding[:=]\s*|<\?xml[^>]*encoding=["'])(?!utf)([-\w]+)""", re.IGNORECASE)


def encoding_of(data: bytes) -> tuple[bytes, str] | None:
    """The byte order mark, if any, and the codec. None for binary data."""
    if mark := next(filter(data.startswith, MARKS), b""):
        return mark, MARKS[mark]
    candidates: tuple[str, ...] | None
    if b"\0" in data:
        sample, candidates = data[:SAMPLE_BYTES], _WIDE
    elif _is_utf8(data):
        return b"", "utf-8"
    else:
        # The ASCII of a source file would outweigh its few comments, and a log's colours would pass for binary.
        lines = b"\n".join(line[0] for line in islice(_FOREIGN_LINE.finditer(data), 1000)).replace(b"\x1b", b"")
        declared = _DECLARATION.search(data, 0, 1024)
        sample, candidates = (declared[0] + lines, None) if declared else (lines, _LEGACY)

    import chardet

    found = chardet.detect(sample, include_encodings=candidates, compat_names=False, no_match_encoding=None)["encoding"]
    return (b"", codecs.lookup(found).name) if found else None


def legacy_declared_in(text: str) -> str:
    """The encoding other than Unicode that a script's or an XML file's first lines name, if any."""
    found = _PROLOGUE.match(text, 0, 1024)
    try:
        return codecs.lookup(found[1]).name if found else ""
    except LookupError:
        return ""


def _is_utf8(data: bytes) -> bool:
    """A few damaged bytes do not make it something else."""
    if data.isascii():
        return True
    sound = data.decode(errors="ignore")
    damaged = len(data) - len(sound.encode())
    return not damaged or damaged <= len(sound) - len(sound.encode("ascii", "ignore"))
