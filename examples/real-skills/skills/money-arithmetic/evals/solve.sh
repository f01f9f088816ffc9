#!/bin/sh
cat >prices.py <<'END'
"""Amounts are in cents."""


def tax(amount, percent):
    cents = (abs(amount) * percent + 50) // 100
    return cents if amount >= 0 else -cents


def discounted(amount, percent):
    return tax(amount, 100 - percent)


def instalments(amount, count):
    each, left = divmod(amount, count)
    return [each + (place < left) for place in range(count)]
END
