import unittest

from prices import discounted, instalments, tax


class Prices(unittest.TestCase):
    def test_tax(self):
        self.assertEqual(tax(999, 19), 190)

    def test_discount(self):
        self.assertEqual(discounted(999, 25), 749)
        self.assertEqual(discounted(1001, 25), 751)

    def test_instalments(self):
        self.assertEqual(sum(instalments(1000, 3)), 1000)
