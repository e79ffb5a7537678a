"""`${NAME}` and `${NAME:-default}` in a server's settings. They are filled in only to connect, and never shown."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

from ..common.errors import ToolError
from ..common.patterns import deferred
from ..common.secret_text import MASK
from ..common.settings import web_address
from .settings import McpSettings

# Masking a shorter value would garble ordinary text.
MIN_SECRET_LENGTH = 8

_VARIABLE = deferred(r"\$\{(?:env:)?(\w+)(?::-([^{}]*))?\}")
_SECRET_NAME = deferred(
    r"key|token|secret|pass|auth(?!or(?!i[sz]))|credential|cookie|(?<![a-z])pat(?![a-z])", re.IGNORECASE
)
_KEY_NAME = deferred(r"(?:key|token|secret|password|authorization)$", re.IGNORECASE)
_RANDOM = deferred(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,500}")
_ASSIGNMENT = deferred(r"([\w-]{1,100})[=:] ?(?:\w+ )?([^\s&=]+)")
_LOGIN = deferred(r"://([^\s/:@]*:([^\s/]+))@")


def filled(settings: McpSettings, environment: Mapping[str, str]) -> McpSettings:
    """Raises ToolError."""

    def value_of(found: re.Match[str]) -> str:
        name, default = found.groups()
        if default is None and name not in environment:
            raise ToolError(f"the variable {name} is not set")
        return environment.get(name) or default or ""

    def fill(text: str) -> str:
        return _VARIABLE.sub(value_of, text)

    changes = {
        **{key: fill(getattr(settings, key)) for key in ("command", "cwd", "client_id", "client_secret")},
        "args": tuple(map(fill, settings.args)),
        "env": {name: fill(value) for name, value in settings.env.items()},
        "headers": {name: fill(value).strip() for name, value in settings.headers.items()},
        "url": settings.url and fill(settings.url).strip(),
    }
    result = settings.model_copy(update=changes)
    if settings.url:
        try:
            web_address(result.url or "")
        except ValueError:
            raise ToolError("its `url`, once filled in, is no http:// or https:// address") from None
    if odd := [name for name, value in result.headers.items() if not (value.isascii() and value.isprintable())]:
        raise ToolError(f"its header {odd[0]} has a line break or a character outside ASCII")
    return result


def variables_of(settings: McpSettings) -> list[str]:
    return list(dict.fromkeys(name for name, _ in _uses(settings)))


def secrets_in(servers: Iterable[McpSettings], environment: Mapping[str, str]) -> dict[str, str]:
    """The values that are credentials, by their variables if they have any. A path or a region must stay readable."""
    secrets: dict[str, str] = {}
    for server in servers:
        for name, place in _uses(server):
            secrets[name] = secrets.get(name) or _secret_in(environment.get(name, "").strip(), f"{name} {place}")
        for label, text in _places(server):
            written = _VARIABLE.sub(lambda found: found[2] or "", text)
            secrets |= {each: each for each in _written_keys(label, written)}
    return {name: secret for name, secret in secrets.items() if secret}


def _written_keys(label: str, text: str) -> Iterator[str]:
    """Those that stand in the settings themselves. A mode may be called "password" too, but a key has digits."""
    for name, value in [(label, text.rpartition(" ")[2]), *_ASSIGNMENT.findall(text)]:
        if (_KEY_NAME.search(name) or _LOGIN.search(value)) and re.search(r"\d", secret := _secret_in(value, name)):
            yield secret


def _secret_in(value: str, purpose: str) -> str:
    if login := _LOGIN.search(value):
        # As in postgres://postgres:postgres@host. Masking that word would rename tools and garble files.
        is_plain_word = login[2].isalpha() and (login[2] == "password" or value.count(login[2]) > 1)
        return login[1] if is_plain_word else login[2]
    # Nor is the address of a service that signs in, or the password of a database on a developer's machine.
    if re.fullmatch(r"https?://[^?@]*|postgres|password", value) and not re.search(r"[\w-]{20}", value):
        return ""
    return value if (_SECRET_NAME.search(purpose) or _RANDOM.fullmatch(value)) and not _is_path(value) else ""


class Mask:
    """Keeps one server's secrets out of whatever it sends back."""

    def __init__(self, settings: McpSettings, environment: Mapping[str, str]) -> None:
        self._variables = {name: environment.get(name, "").strip() for name in variables_of(settings)}
        self._secrets: list[str] = []
        self.add(*secrets_in([settings], environment).values())

    def add(self, *secrets: str | None) -> None:
        usable = (secret for secret in secrets if secret and len(secret) >= MIN_SECRET_LENGTH)
        spellings = (spelt for each in usable for spelt in (each, quote(each, safe=""), json.dumps(each)[1:-1]))
        self._secrets = sorted({*self._secrets, *spellings}, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def failure(self, text: str) -> str:
        """A failure may quote a command line or an address, so here every variable goes back to its name."""
        for name, value in sorted(self._variables.items(), key=lambda each: -len(each[1])):
            if len(value) >= MIN_SECRET_LENGTH:
                text = text.replace(value, f"${{{name}}}")
        return self.text(text)


def _places(settings: McpSettings) -> list[tuple[str, str]]:
    """Each text, with the words that say what it is for: a key, a header's name, or the flag before it."""
    return [
        *(("", text) for text in (settings.command, settings.cwd, settings.url or "", settings.client_id)),
        ("client_secret", settings.client_secret),
        *zip((each if each.startswith("-") else "" for each in ("", *settings.args)), settings.args, strict=False),
        *settings.env.items(),
        *settings.headers.items(),
    ]


def _uses(settings: McpSettings) -> Iterator[tuple[str, str]]:
    """Each variable, with what it is for."""
    for label, text in _places(settings):
        for found in _VARIABLE.finditer(text):
            lead = re.search(r"[\w-]*[=:] ?(?:\w+ )?$", text[max(found.start() - 60, 0) : found.start()])
            is_password = text[found.end() :].startswith("@")
            yield found[1], "password" if is_password else f"{label} {lead[0] if lead else ''}"


def _is_path(value: str) -> bool:
    """As that of a key file. Base64 can begin with a slash too, but has no dot."""
    return value.startswith(("/", "~/", "./")) and ("." in value or not re.search(r"\d", value))
