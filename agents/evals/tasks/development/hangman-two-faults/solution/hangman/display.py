"""What the player sees."""


def mask(word, guessed):
    """Show guessed letters, and an underscore for each of the others."""
    return "".join(c if c in guessed else "_" for c in word)


def tried(guessed):
    return " ".join(sorted(guessed))
