"""Keeps the HTTP exchanges of a model's adapter, and masks what tells whose they were."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ...tools.common.streams import watch_body
from ..config import Config
from ..providers.catalog import secrets_of
from ..redaction import MASK, MIN_SECRET_LENGTH, Redactor
from .report import Exchange, StepResult

# Of one response. Those of a live check have some tens of thousands.
MAX_RECORDED_BYTES = 2_000_000

# The value of any other header is masked, since each gateway has names of its own for keys and accounts.
_PLAIN_HEADER = re.compile(
    r"accept(-encoding)?|content-(type|length|encoding)|transfer-encoding|connection|date|server|user-agent"
    r"|retry-after(-ms)?|x-should-retry|(x|anthropic)-ratelimit-.*|(anthropic|openai)-(version|beta)"
)
# What these hold is masked wherever else it appears.
_SECRET_HEADER = re.compile(r"authorization|cookie|key|token|secret|organi[sz]ation|org-|project|account|workspace")
# Any other part of a base URL's path may be an account's id or a key.
_PLAIN_SEGMENT = re.compile(r"|v\d\w{0,8}|api|openai|anthropic|ollama|compat|inference|engines|projects|accounts")
_OWNER = r"(?:org|organi[sz]ation|proj|project|acct|account|user|team|workspace|wrkspc|customer)"
# In each, the last group is masked.
_IDENTITIES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<![\w+/-])({_OWNER}[-_])((?=[a-z]{{0,80}}\d)[a-z0-9]{{10,}}|[a-z]{{20,}})",
        rf"""\b((?:{_OWNER}[-_]?(?:id|uuid|number|name)|safety_identifier)\\*["']?\s?[:=]\s?\\*["'])([^"'\\]+)""",
        rf"\b({_OWNER}(?:s|[-_ ]?(?:id|number))?[/:( '`]{{1,3}})(\d{{6,}}|[0-9a-f]{{8}}-[0-9a-f-]{{27}})",
        r"(\bprojects/)([\w-]+)",
        r"(://)([^\s/@\"\\]{1,500})(?=@)",
        r"([?&](?:api[-_]?key|key|token|access_token|sig|signature)=)([^\s&\"\\]+)",
        # A key that the provider quotes by its first and last characters.
        r"(?<![\w*-])()([\w-]{0,40}\*{4,200}\w{2,8})(?![\w*])",
        r"(?<![\w.+\\-])()([\w.+-]{1,64}@[\w-]{1,63}(?:\.[a-z][\w-]{1,62})+)",
    )
)


class ExchangeRecorder:
    def __init__(self, config: Config) -> None:
        self._secrets = {value.strip() for value in secrets_of(config).values()}
        self._responses: list[tuple[Any, bytearray]] = []
        self._base_path = ""

    def watch(self, base_url: str) -> None:
        """Learn what is private in the provider's address."""
        url = urlsplit(base_url)
        self._base_path = url.path.rstrip("/")
        private = [url.username, url.password, *(part for part in url.path.split("/") if not _is_plain(part))]
        self._secrets |= {form for part in private if part for form in (part, unquote(part))}

    async def on_response(self, response: Any) -> None:
        body = bytearray()
        watch_body(response, lambda chunk: body.extend(chunk[: MAX_RECORDED_BYTES - len(body)]))
        self._responses.append((response, body))
        for name, value in (*response.request.headers.multi_items(), *response.headers.multi_items()):
            if _SECRET_HEADER.search(name) and not _PLAIN_HEADER.fullmatch(name):
                is_cookie = name.endswith("cookie")
                self._secrets.add(value.partition(";")[0].partition("=")[2] if is_cookie else value.rpartition(" ")[2])

    def take(self) -> list[Exchange]:
        """The exchanges since the last time. Only their headers are masked yet."""
        taken, self._responses = self._responses, []
        return [self._exchange(response, body) for response, body in taken]

    def masked(self, step: StepResult) -> StepResult:
        """It blocks."""
        redactor, home = Redactor({secret: secret for secret in self._secrets}), f"{Path.home()}/"

        def mask(text: str) -> str:
            text = redactor.without_own_keys(text)
            for pattern in _IDENTITIES:
                text = pattern.sub(rf"\1{MASK}", text)
            return text.replace(home, "~/")

        data = redactor.data(step.model_dump(), mask)
        if step.outcome.cause in ("request", "service"):
            data["outcome"]["detail"] = self._without_short_secrets(data["outcome"]["detail"])
        for exchange in (exchange for exchange in data["exchanges"] if exchange["status"] >= 400):
            exchange["response_lines"] = list(map(self._without_short_secrets, exchange["response_lines"]))
        return StepResult.model_validate(data)

    def _without_short_secrets(self, error: str) -> str:
        """Only an error would quote one, and masking it everywhere would garble ordinary text."""
        for secret in (secret for secret in self._secrets if 0 < len(secret) < MIN_SECRET_LENGTH):
            error = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\w)", MASK, error)
        return error

    def _exchange(self, response: Any, body: bytearray) -> Exchange:
        request, sent = response.request, None
        with suppress(ValueError):
            sent = json.loads(request.content)
        return Exchange(
            method=request.method,
            path=request.url.raw_path.decode().partition("?")[0].removeprefix(self._base_path),
            request_headers=_headers(request.headers),
            request_body=sent,
            status=response.status_code,
            response_headers=_headers(response.headers),
            response_lines=body.decode(errors="replace").split("\n"),
        )


def _is_plain(segment: str) -> bool:
    return _PLAIN_SEGMENT.fullmatch(segment) is not None


def _headers(headers: Any) -> dict[str, str]:
    return {name: value if _PLAIN_HEADER.fullmatch(name) else MASK for name, value in headers.items()}
