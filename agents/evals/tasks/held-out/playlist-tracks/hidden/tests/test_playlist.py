import unittest

from music.playlist import Playlist


class PlaylistTracksTest(unittest.TestCase):
    def test_duration(self):
        self.assertEqual(Playlist("mix", [("Intro", 60), ("Outro", 90)]).duration(), 150)

    def test_new_is_empty(self):
        Playlist("gym").add("Warm-up", 120)
        self.assertEqual(Playlist("sleep").tracks, [])
