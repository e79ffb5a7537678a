"""Word frequencies."""


def split_words(text):
    """Return the words of text in lower case."""
    return text.lower().split()


def count_words(text):
    """Return a dict of word -> number of occurrences."""
    counts = {}
    for word in split_words(text):
        counts[word] = counts.get(word, 0) + 1
    return counts
