import unittest

from contacts import AddressBook


class AddressBookTest(unittest.TestCase):
    def test_find(self):
        book = AddressBook()
        book.add("dentist", "0100")
        self.assertEqual(book.find("dentist"), "0100")
