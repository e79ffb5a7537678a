import unittest

from school.grades import grade, passed


class GradesTest(unittest.TestCase):
    def test_top(self):
        self.assertEqual(grade(100), "A")

    def test_zero(self):
        self.assertFalse(passed(0))
