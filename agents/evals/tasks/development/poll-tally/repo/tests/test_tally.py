import unittest

from poll.tally import count_votes, winner


class PollTallyTest(unittest.TestCase):
    def test_no_ballots(self):
        self.assertEqual(count_votes([]), {})

    def test_counts(self):
        self.assertEqual(count_votes(["tea", "coffee", "tea"]), {"tea": 2, "coffee": 1})
