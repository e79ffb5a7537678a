import unittest

import inspect
import inbox
import wording


class Tests(unittest.TestCase):
    def test_plural(self):
        self.assertEqual([wording.plural(n, "file") for n in (0, 1, 7)], ["0 files", "1 file", "7 files"])

    def test_summary(self):
        self.assertEqual(inbox.summary(["a"]), "You have 1 message")
        self.assertEqual(inbox.summary([]), "You have 0 messages")
        self.assertIn("plural(", inspect.getsource(inbox.summary))

    def test_rest(self):
        self.assertEqual(wording.comma_list(["a", "b"]), "a, b")
