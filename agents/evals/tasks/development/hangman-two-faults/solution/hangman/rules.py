MAX_MISSES = 6


def misses(word, guessed):
    return len(set(guessed) - set(word))


def is_lost(word, guessed):
    """The game is lost once there are MAX_MISSES wrong guesses."""
    return misses(word, guessed) >= MAX_MISSES
