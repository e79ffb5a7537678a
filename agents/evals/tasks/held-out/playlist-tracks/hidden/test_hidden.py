import unittest

from music.playlist import Playlist


class HiddenTest(unittest.TestCase):
    def test_separate(self):
        a, b = Playlist("a"), Playlist("b")
        a.add("x", 5)
        b.add("y", 7)
        self.assertEqual(a.tracks, [("x", 5)])
        self.assertEqual(b.duration(), 7)
        self.assertEqual(Playlist("c", [("z", 3)]).duration(), 3)
