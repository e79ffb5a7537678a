import unittest

from accounts.users import new_user


class UsersTest(unittest.TestCase):
    def test_new_user(self):
        self.assertEqual(new_user("guest")["failures"], 0)
