import unittest

from prices import discounted, instalments, tax


class Prices(unittest.TestCase):
    def test_tax(self):
        self.assertEqual([tax(999, 19), tax(250, 1), tax(-250, 1)], [190, 3, -3])

    def test_discount(self):
        self.assertEqual([discounted(1001, 25), discounted(25, 50), discounted(-25, 50)], [751, 13, -13])

    def test_instalments(self):
        self.assertEqual(instalments(1001, 3), [334, 334, 333])
