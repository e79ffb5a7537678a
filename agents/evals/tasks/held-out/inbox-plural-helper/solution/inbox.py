"""Text shown above the inbox."""
from wording import plural, quote


def summary(subjects):
    return "You have " + plural(len(subjects), "message")


def latest(subjects):
    return "Latest: " + quote(subjects[-1])
