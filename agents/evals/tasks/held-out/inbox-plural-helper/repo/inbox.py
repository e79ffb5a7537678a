"""Text shown above the inbox."""
from wording import quote


def summary(subjects):
    return f"You have {len(subjects)} messages"


def latest(subjects):
    return "Latest: " + quote(subjects[-1])
