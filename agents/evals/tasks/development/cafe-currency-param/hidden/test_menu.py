import unittest

from menu import menu_line


class Tests(unittest.TestCase):
    def test_line(self):
        self.assertEqual(menu_line("Tea", 250), "Tea - $2.50")
