"""Telling a file's encoding. Whichever is chosen, encoding the text again gives the same bytes."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

SAMPLE_BYTES = 65_536
SAMPLE_WORDS = 500

# A byte that is no character is carried as the lone surrogate U+DC00 + byte.
STRAY = re.compile("[\udc00-\udcff]")

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_DECLARATION = re.compile(rb"""(?:coding[:=]|charset[= ])\s*["']?([-\w]+)""", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]{1,40}")
_SHIFT_JIS_PIECE = re.compile(rb"[\x00-\x7f]+|[\x81-\x9f\xe0-\xfc]?.", re.DOTALL)


@dataclass(frozen=True)
class Decoded:
    raw: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""
    # False when the encoding is a guess, and so no basis for writing new characters.
    certain: bool = True


@dataclass(frozen=True)
class _Script:
    encodings: tuple[str, ...]
    # The bytes of a character in everyday use.
    everyday: bytes
    frequent: str


_HAN = "的一是不了在人有我中大上到以要就出也你好可生能而子那得下自之年作用道行所然方多法如同起定分其主理本文件注字符名"
_KANA = "".join(map(chr, range(0x3041, 0x30FD))) + "日本語表示定数設値変名前処理"
_SCRIPTS = (
    _Script(("gbk", "gb18030"), rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]", _HAN + "这个们为来说时数据释测试设置参返回值世界"),
    _Script(("cp932",), rb"[\x81-\x83\x88-\x98].", _KANA),
    _Script(("euc_jp",), rb"[\xa1\xa3-\xa5\xb0-\xcf].", _KANA),
    _Script(
        ("cp949",), rb"[\xa1\xb0-\xc8][\xa1-\xfe]", "이다는의에을를가하고지한로서기사은도리수니합일정값주석안녕세요글"
    ),
    _Script(("cp950",), rb"[\xa1\xa4-\xc6].", _HAN + "這個們為來說時數據釋測試設置參返回值世界"),
)


def decode(data: bytes) -> Decoded | None:
    """None for binary data."""
    mark, encoding = next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8"))
    if encoding != "utf-8" or b"\0" in data:
        return _wide(data[len(mark) :], encoding, mark)
    text = data[len(mark) :].decode(errors="surrogateescape")
    if mark or text.isascii() or not STRAY.search(text):
        return Decoded(text, "utf-8", mark)
    sample = data[:SAMPLE_BYTES]
    if len(_CONTROL.findall(sample)) * 25 > len(sample):
        return None
    foreign = "".join(word[0] for word in islice(_NOT_ASCII.finditer(text), SAMPLE_WORDS))
    if len(STRAY.findall(foreign)) * 2 <= len(foreign) and not _is_surely_multibyte(data):
        return Decoded(text)  # UTF-8 with some damage.
    return _declared(data) or _multibyte(data) or _single_byte(data)


def encode(text: str, encoding: str) -> bytes:
    with suppress(UnicodeEncodeError):
        return text.encode(encoding)
    parts = re.split(f"({STRAY.pattern})", text)
    return b"".join(bytes([ord(part) & 0xFF]) if n % 2 else part.encode(encoding) for n, part in enumerate(parts))


def _wide(data: bytes, encoding: str, mark: bytes) -> Decoded | None:
    if not mark:  # UTF-16 shows itself by a zero in every other byte.
        even, odd = data[:SAMPLE_BYTES:2], data[1:SAMPLE_BYTES:2]
        if len(odd) < 4 or max(even.count(0), odd.count(0)) < 0.7 * len(odd):
            return None
        encoding = "utf-16-le" if odd.count(0) > even.count(0) else "utf-16-be"
    with suppress(UnicodeDecodeError):
        text = data.decode(encoding)
        if "\0" not in text and (mark or not _CONTROL.search(text[:SAMPLE_BYTES].encode())):
            return Decoded(text, encoding, mark)
    return None


def _declared(data: bytes) -> Decoded | None:
    if found := _DECLARATION.search(data, 0, 500):
        with suppress(LookupError, ValueError):
            encoding = codecs.lookup(found[1].decode()).name
            if found[0].decode(encoding) == found[0].decode() and (text := _reversible(data, encoding)):
                return Decoded(text, encoding)
    return None


def _reversible(data: bytes, encoding: str) -> str | None:
    with suppress(UnicodeError):
        if (text := data.decode(encoding)).encode(encoding) == data:
            return text
        if encoding == "cp932":  # It has two codes for some characters.
            pieces = _SHIFT_JIS_PIECE.findall(data)
            texts = {piece: piece.decode(encoding) for piece in set(pieces)}
            texts |= {p: "".join(chr(0xDC00 + b) for b in p) for p, t in texts.items() if t.encode(encoding) != p}
            return "".join(texts[piece] for piece in pieces)
    return None


def _is_surely_multibyte(data: bytes) -> bool:
    found = _multibyte(data)
    return bool(found and found.certain)


def _multibyte(data: bytes) -> Decoded | None:
    readings = []
    for script in _SCRIPTS:
        for encoding in script.encodings:
            if text := _reversible(data, encoding):
                readings.append((_likelihood(text, encoding, script), text, encoding))
                break
    readings.sort(key=lambda reading: -reading[0])
    if not readings or not readings[0][0]:
        return None
    best, text, encoding = readings[0]
    runner_up = readings[1][0] if readings[1:] else 0
    return Decoded(text, encoding, certain=best >= 0.9 and best - runner_up >= 0.15)


def _likelihood(text: str, encoding: str, script: _Script) -> float:
    """About the share of everyday characters plus that of frequent ones; 0 if this is no reading to go by."""
    total = everyday = frequent = split = 0
    for word in islice(_NOT_ASCII.finditer(text), SAMPLE_WORDS):
        total += len(word[0])
        around = text[word.start() - 1 : word.start()] + text[word.end() : word.end() + 1]
        # An accent or a curly quote, with the letter after it, also makes a valid pair.
        if len(word[0]) == 1 and (
            re.search("[A-Za-z]", around) or re.fullmatch(rb"[\x91-\xff][A-Za-z]", encode(word[0], encoding))
        ):
            continue
        for character in word[0]:
            code = encode(character, encoding)
            everyday += bool(re.fullmatch(script.everyday, code, re.DOTALL))
            frequent += character in script.frequent
            split += code[-1] < 0x80
    if everyday >= 0.6 * total > 0:
        return (everyday + frequent) / total
    # Rare characters; but read singly, their second bytes would pass for ASCII.
    return 0.5 * split / total if split * 3 >= total > 0 else 0


def _single_byte(data: bytes) -> Decoded:
    # Western text has an accent here and there. Whole words of high bytes are another alphabet.
    words = [word[0] for word in islice(re.finditer(rb"[\x80-\xff]+", data), SAMPLE_WORDS)]
    western = sum(len(word) for word in words if len(word) > 3) * 2 <= sum(map(len, words))
    if text := _reversible(data, "cp1252"):
        return Decoded(text, "cp1252", certain=western)
    return Decoded(data.decode("latin-1"), "latin-1", certain=False)
