"""Secrets that are known by their content.

Two rule sets find tokens. Kingfisher's has some five hundred kinds, and passes over what is not random enough. That of
detect-secrets has the commonest, by their shape alone. They load slowly, so only once a text needs them.
"""

import re
import threading
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from .patterns import deferred

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

MASK = "[hidden by Aries]"
# Longer than any private key.
MAX_KEY_CHARACTERS = 20_000

_BY_SHAPE = (
    *("aws.AWSKeyDetector", "azure_storage_key.AzureStorageKeyDetector", "discord.DiscordBotTokenDetector"),
    *("github_token.GitHubTokenDetector", "gitlab_token.GitLabTokenDetector", "npm.NpmDetector"),
    *("openai.OpenAIDetector", "pypi_token.PypiTokenDetector", "sendgrid.SendGridDetector", "slack.SlackDetector"),
    *("square_oauth.SquareOAuthDetector", "stripe.StripeDetector"),
)
# A password such as `postgres`, as examples and test databases have.
_WORD = "[a-z]{1,11}"
# Something random: a long run that is no word, or a password in an address.
_RANDOM = deferred(rf"(?<![A-Za-z0-9])[A-Za-z0-9]{{12,}}|://[^\s/:@]{{0,100}}:(?!{_WORD}@)[^\s/@]{{1,200}}@")
_HEX = deferred(r"[0-9a-f]+")
# A hexadecimal number is a hash, unless something is set to it or it has a prefix.
_ASSIGNED = deferred(r"""(?:[=:>,]["'` ]{0,5}|[a-z0-9][_.-]|[Bb]earer )(?:[0-9a-f]{20}|(?:[0-9a-f]{4,8}-){4}\w)""")

# Neither rule set knows a token of no particular shape, which only its name gives away.
_NAMED_SECRET = re.compile(
    rb"(?i)(?:(?:secret|token|passw(?:or)?d|auth|(?:api|access|private|secret)[_-]?key)(?:_key|_base)*"
    rb"""["']?[ \t]*[:=][ \t]*["']?|bearer )([\w+/~-]{20,500}={0,2})(?![\w+/.(\[])"""
)

_KEY_BEGINS = deferred(r"BEGIN[ A-Z0-9]{0,40} PRIVATE KEY|Private-Lines: ")
_KEY_ENDS = deferred(r"END[ A-Z0-9]{0,40} PRIVATE KEY|Private-MAC: ")
# A key is Base64, whose lines a string may join by `\n`.
_KEY_LINE = deferred(r"(?<!\\)(?=[A-Za-z]*[0-9+/])[A-Za-z0-9+/]{32,}={0,2}")
_LAST_KEY_LINE = deferred(r"(?<!\\)[A-Za-z0-9+/]{2,31}={0,2}(?=(?:\\[nr]|[\s\"',+])+(?:\d+\W+)?-{4,6} ?\Z)")
# One of its lines on its own, as a search or a page of the file shows it.
_STRAY_KEY_LINE = deferred(
    r"(?<![\w+/=\\.-])[+-]?((?:MI[GHI]|MC4C|b3BlbnNzaC1r)[A-Za-z0-9+/]{36,66}|[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?"
    r"|[A-Za-z0-9+/]{16,70}={0,2}(?=\r?\n-----END[ A-Z]{0,40} PRIVATE KEY))(?:\\n[\"'+,; ]*)?\r?$",
    re.MULTILINE,
)
# The private numbers of a JSON Web Key.
_WEB_KEY_PART = deferred(r'("(?:d|p|q|dp|dq|qi|k)": ?")[\w-]{20,}')

_loading = threading.Lock()


def without_private_keys(text: str) -> str:
    """The lines stay as many as they were. It finds a key that has been cut short or numbered, as no rule set does."""
    if len(text) < 40:
        return text
    text = _WEB_KEY_PART.sub(rf"\1{MASK}", text) if '"kty"' in text else text
    pieces, done = [], 0
    for begins in _KEY_BEGINS.finditer(text):
        if begins.end() > done:
            ends = _KEY_ENDS.search(text, begins.end(), begins.end() + MAX_KEY_CHARACTERS)
            end = ends.start() if ends else begins.end() + MAX_KEY_CHARACTERS
            body = _KEY_LINE.sub(MASK, text[begins.end() : end])
            pieces += [text[done : begins.end()], _LAST_KEY_LINE.sub(MASK, body) if MASK in body else body]
            done = end
    return _STRAY_KEY_LINE.sub(_without_stray_line, "".join([*pieces, text[done:]]))


def without_tokens(text: str) -> str:
    """Blocks."""
    if len(text) < 12 or not any(_could_be_token(text, run) for run in _RANDOM.finditer(text)):
        return text
    data, pieces, done = text.encode(), [], 0
    for start, end in sorted(_tokens_in(data)):
        if end > done:
            pieces += [
                data[done:start],
                MASK.encode() * (start >= done),
                b"\n" * data.count(b"\n", max(start, done), end),
            ]
            done = end
    return b"".join([*pieces, data[done:]]).decode(errors="replace")


def _without_stray_line(found: re.Match[str]) -> str:
    line = found[1]
    is_random = all(re.search(each, line) for each in ("[a-z]", "[A-Z]", "[0-9]")) and line.count("/") < 6
    return found[0].replace(line, MASK) if is_random else found[0]


def _is_random(value: bytes) -> bool:
    """Unlike a name or a path, it keeps changing between letters and digits, or between small and capital letters."""
    return len(re.findall(rb"[0-9]+|[a-z]+|[A-Z]+", value)) * 5 >= len(value) * 2 and len(set(value)) >= 10


def _could_be_token(text: str, run: re.Match[str]) -> bool:
    word = run[0]
    if _HEX.fullmatch(word):
        return bool(_ASSIGNED.search(text, max(run.start() - 32, 0), run.end()))
    if word.isalpha():  # A name in the code has a capital now and then, and a random word in every other place.
        return len(word) >= 16 and (sum(map(str.isupper, word)) * 4 > len(word) or (word.islower() and len(word) >= 24))
    return not word.isdigit()


def _tokens_in(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each begins and ends in `data`."""
    with _loading:
        scanner, shapes = _rules()
    for finding in scanner.scan(data):
        start, end = finding.location["start_offset"], finding.location["end_offset"]
        # What is not `visible` is half of a credential: mostly a name, but at times the secret.
        is_secret = finding.visible or re.search(
            r"secret|passphrase|security-token", finding.rule_id.rpartition("/")[2]
        )
        if is_secret and b"PRIVATE KEY" not in data[start:end] and not re.fullmatch(_WORD, finding.secret):
            yield start, end
    yield from (found.span(1) for found in _NAMED_SECRET.finditer(data) if _is_random(found[1]))
    for found in (found for shape in shapes for found in shape.finditer(data)):
        # Some rules have a group for the token, and others for its prefix.
        yield found.span(max((n for n, group in enumerate(found.groups(), 1) if len(group or b"") >= 20), default=0))


@cache
def _rules() -> tuple["Scanner", list[re.Pattern[bytes]]]:
    from kingfisher_sdk import Scanner

    names = (each.split(".") for each in _BY_SHAPE)
    detectors = (getattr(import_module(f"detect_secrets.plugins.{module}"), name) for module, name in names)
    shapes = (shape for each in detectors for shape in each.denylist)
    return Scanner(), [re.compile(shape.pattern.encode(), shape.flags & ~re.UNICODE) for shape in shapes]
