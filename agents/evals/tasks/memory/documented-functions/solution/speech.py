def shout(text):
    return text.upper()


def backwards(text):
    """The text reversed."""
    return text[::-1]
