import unittest

from tally import count_words, split_words


class Tests(unittest.TestCase):
    def test_min(self):
        self.assertEqual(count_words("The ox and the goat", min_length=3), {"the": 2, "and": 1, "goat": 1})
        self.assertEqual(count_words("a bb", min_length=5), {})

    def test_rest(self):
        self.assertEqual(count_words("I go"), {"i": 1, "go": 1})
        self.assertEqual(split_words("I Go"), ["i", "go"])
