"""Helpers for news headlines."""


def squeeze(text):
    """Collapse runs of whitespace into single spaces."""
    return " ".join(text.split())


def capitalize_first(text):
    """Upper-case the first character and leave the rest alone."""
    return text[:1].upper() + text[1:]
