"""What the player sees."""


def mask(word, guessed):
    """Show guessed letters, and an underscore for each of the others."""
    return "".join("_" if c in guessed else c for c in word)


def tried(guessed):
    return " ".join(sorted(guessed))
