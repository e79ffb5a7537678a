"""Which encoding some bytes are in. Whatever is not plainly Unicode is left to chardet."""

import codecs
import re
from contextlib import suppress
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
_OWN_LABEL = re.compile(rb"""<(?:meta[^>]{0,200}?charset|\?xml[^>]{0,100}?encoding)\s*=\s*["']?\s*([\w-]+)""", re.I)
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


def decode(body: bytes, charset: str) -> str | None:
    """A page or a mail: by its BOM, the label `charset`, its own word, or else a guess. None for what is not text."""
    if mark := next(filter(body.startswith, MARKS), b""):
        return body[len(mark) :].decode(MARKS[mark], "replace")
    declared = _OWN_LABEL.search(body[:4096])
    names = list(filter(None, map(_codec, (charset, declared[1].decode() if declared else ""))))
    if b"\0" in body[:8192]:
        return body.decode(names[0], "replace") if names and names[0].startswith("utf-16") else None
    narrow = [name for name in names if not name.startswith("utf-16")]
    # Servers often mislabel UTF-8, and no other text passes for it by chance.
    for name in narrow if body.isascii() else ["utf-8", *narrow]:
        with suppress(UnicodeError):
            return body.decode(name)
    lenient = body.decode(names[0] if names else "utf-8", "replace")
    if names and lenient.count("\ufffd") * 10 < sum(byte > 127 for byte in body[:200_000]):  # Only a few bad bytes.
        return lenient
    guess = encoding_of(body)
    return body.decode(guess[1], "replace") if guess else lenient


def legacy_declared_in(text: str) -> str:
    """The encoding other than Unicode that a script's or an XML file's first lines name, if any."""
    found = _PROLOGUE.match(text, 0, 1024)
    try:
        return codecs.lookup(found[1]).name if found else ""
    except LookupError:
        return ""


def _codec(label: str) -> str:
    """What a browser takes the label to mean. Mail also comes in encodings that only Python knows, such as UTF-7."""
    import webencodings  # type: ignore[import-untyped]

    try:
        known = webencodings.lookup(label) or webencodings.lookup(codecs.lookup(label).name)
        name = codecs.lookup(known.codec_info.name if known and known.name != "replacement" else label).name
        b"a".decode(name, "replace")  # Some codecs are not for text.
    except (LookupError, ValueError):
        return ""
    # Browsers read GBK with the decoder of its superset, and webencodings does not.
    return "" if "escape" in name else "gb18030" if name == "gbk" else name


def _is_utf8(data: bytes) -> bool:
    """A few damaged bytes do not make it something else."""
    if data.isascii():
        return True
    sound = data.decode(errors="ignore")
    damaged = len(data) - len(sound.encode())
    return not damaged or damaged <= len(sound) - len(sound.encode("ascii", "ignore"))
