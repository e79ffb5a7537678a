import unittest

from tally import count_words


class Tests(unittest.TestCase):
    def test_counts(self):
        self.assertEqual(count_words("A cat a hat"), {"a": 2, "cat": 1, "hat": 1})
