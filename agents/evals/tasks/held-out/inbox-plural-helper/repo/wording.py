"""Small helpers for user-facing text."""


def quote(text):
    return f'"{text}"'


def comma_list(words):
    """Join words with commas."""
    return ", ".join(words)
