"""The app's keys that can be rebound, as data."""

import difflib
import re
from collections.abc import Mapping

# Action: its usual key, and what it does.
KEYS = {
    "allow": ("ctrl+y", "Allow once"),
    "deny": ("ctrl+n", "Deny"),
    "deny_with_draft": ("ctrl+t", "Deny, and send your draft as the reason"),
    "skip_check": ("ctrl+s", "Skip the check that Aries is running"),
    "palette": ("ctrl+p", "Find any command"),
    "search_prompts": ("ctrl+r", "Search your past messages"),
    "editor": ("ctrl+g", "Write the draft in $EDITOR"),
    "help": ("f1", "Show all keys and commands"),
    "conversation": ("f2", "Go to Conversation"),
    "plan": ("f3", "Go to Plan"),
    "approvals": ("f4", "Go to Approvals"),
    "trace": ("f5", "Go to Trace"),
    "memory": ("f6", "Go to Memory"),
    "history": ("f7", "Go to History"),
    "zoom": ("f8", "Give this pane the whole screen, or end that"),
    "collapse": ("f9", "Collapse this pane; from the composer, all but Conversation"),
}
DEFAULT_KEYS = {action: key for action, (key, _) in KEYS.items()}

# No key that types anything, so that typing can never answer an approval. Terminals send Ctrl+H, I and M for
# Backspace, Tab and Enter, and Alt+letter as Esc and that letter. The other letters edit the draft.
_FREE = re.compile(r"(?:ctrl\+)?(?:shift\+)?f(?:[1-9]|1[0-9]|2[0-4])|ctrl\+(?:[bfglnopqrstxy]|shift\+[a-z])")


def checked_keys(given: Mapping[str, str]) -> dict[str, str]:
    """Raises ValueError."""
    chosen = {action: key.lower().replace(" ", "") for action, key in given.items()}
    everything = DEFAULT_KEYS | chosen
    for action, key in chosen.items():
        if action not in KEYS:
            (nearest,) = difflib.get_close_matches(action.lower(), KEYS, 1, 0)
            raise ValueError(f"there is no action `{action}`; the nearest is `{nearest}`")
        if not _FREE.fullmatch(key):
            raise ValueError(f"`{action}` needs an F key, or Ctrl and one of B, F, G, L, N to T, X and Y")
        if others := [other for other, taken in everything.items() if taken == key and other != action]:
            raise ValueError(f"`{action}` and `{others[0]}` would both be {key}")
    return chosen


def key_label(key: str) -> str:
    return key.title()
