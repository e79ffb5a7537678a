import unittest

from poll.tally import count_votes, winner


class HiddenTest(unittest.TestCase):
    def test_more(self):
        self.assertEqual(count_votes(list("abbbcc")), {"a": 1, "b": 3, "c": 2})
        self.assertEqual(winner(list("abbbcc")), "b")
