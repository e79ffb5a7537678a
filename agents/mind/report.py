"""The inner state in plain text."""

from ...tools.common.text import counted
from .profile import User
from .state import Mind

NOTE = "Experimental. These feelings are numbers, and nothing here is conscious."


def gauges(mind: Mind, length: int) -> list[str]:
    rows = [f"{name:12}{mind.sparkline(name, length):{length}} {level:.2f}" for name, level in mind.levels.items()]
    phi = "-" if (value := mind.phi) is None else f"{value:.2f}"
    return [*rows, f"{'attention':12}{mind.workspace.attention}", f"{'Φ (proxy)':12}{phi}"]


def report(mind: Mind, kept: User | None) -> str:
    seen = f"from {counted(mind.user.corrections, 'correction')} and {counted(mind.user.denials, 'denial')}, not kept"
    parts = [
        [NOTE],
        gauges(mind, 32),
        [f"{each.seq:>4}  {each.text}" for each in list(mind.thoughts)[-8:]],
        _about(f"You, {seen}", mind.user),
        _about("You, as kept", kept) if kept else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _about(heading: str, user: User) -> list[str]:
    levels = f"expertise {user.expertise:.2f}, impatience {user.impatience:.2f}"
    return [f"{heading}: {levels}", *(f"  - {each}" for each in user.preferences)]
