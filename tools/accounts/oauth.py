"""The address at which the browser ends an OAuth sign-in."""

from urllib.parse import parse_qs, urlsplit

from ..common.errors import ToolError
from ..common.text import one_line


def query_of(address: str) -> dict[str, str]:
    try:
        return {name: values[0] for name, values in parse_qs(urlsplit(address.strip()).query).items()}
    except ValueError:
        return {}


def is_answer(address: str, authorization_url: str) -> bool:
    """The address that was opened has the same state, and is easily pasted by mistake."""
    query = query_of(address)
    return query.get("state") == query_of(authorization_url)["state"] and "code_challenge" not in query


def code_in(address: str, service: str) -> str:
    query = query_of(address)
    if not query.get("code"):
        raise ToolError(f"{service} gave no access ({one_line(query.get('error', 'no code'))}).")
    return query["code"]
